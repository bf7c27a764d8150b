//! Any value of a source as a tree that a snapshot can hold, and back. `x-was` marks what was changed:
//!
//! ```text
//! "data:image/png;base64,AAEC"   {"x-was":"data:image/png;base64,","kind":"base64","base64":"AAEC"}
//! {"x-was":1}                    {"x-was":false,"members":[["x-was",1]]}
//! a tree over the limits         {"x-was":null,"json":"[…,{\"x-was\":0}]","data":[a data object]}
//! a copy of a visible text       {"x-was":true,…}, as `echo` says
//! ```
//!
//! Bytes become data objects, and stay outside JSON text, so that `blobs` finds them.

use super::echo::{Finder, Resolver};
use super::{Damaged, residue};
use crate::formats::media;
use crate::json::tree::{Arena, Member, Node, Parser, Pile, Style, Text, object};
use crate::json::{MAX_NESTING, MAX_TREE_DEPTH, MAX_TREE_NODES, number};

pub const MARK: &str = "x-was";

/// Whether it can be a tree, or one of a few members of a tree.
pub fn fits(value: Node<'_>) -> bool {
    fn within(value: Node<'_>, depth: usize, left: &mut usize) -> bool {
        let Some(fewer) = left.checked_sub(1).filter(|_| depth <= MAX_TREE_DEPTH) else {
            return false;
        };
        *left = fewer;
        match value {
            Node::Number(literal) => number::is_json(literal),
            Node::List(items) => items.iter().all(|item| within(*item, depth + 1, left)),
            Node::Object(members) => members.iter().all(|m| within(m.value, depth + 1, left)),
            _ => true,
        }
    }
    const ROOM: usize = 18;
    within(value, 1, &mut (MAX_TREE_NODES - ROOM))
}

pub fn packed<'a>(arena: &'a Arena, value: Node<'a>) -> Node<'a> {
    Packer {
        arena,
        echoes: None,
    }
    .packed(value)
}

/// Packs hints, without the copies of what `echoes` knows.
pub fn packed_hints<'a>(arena: &'a Arena, hints: Node<'a>, echoes: &mut Finder<'a>) -> Node<'a> {
    let echoes = Some(echoes);
    Packer { arena, echoes }.packed(hints)
}

struct Packer<'a, 'f> {
    arena: &'a Arena,
    echoes: Option<&'f mut Finder<'a>>,
}

/// Where a value stands.
#[derive(Clone, Copy, Default)]
struct Place<'a> {
    key: &'a str,
    /// Whether it is a value of the source, and not one of our flags or guards.
    is_quoted: bool,
    /// Whether it is inside the definition of a tool, which repeats no message.
    is_definition: bool,
    is_base64: bool,
}

impl<'a> Packer<'a, '_> {
    fn packed(&mut self, value: Node<'a>) -> Node<'a> {
        let marked = self.marked(value, Place::default());
        if fits(marked) {
            marked
        } else {
            collapsed(self.arena, marked)
        }
    }

    fn marked(&mut self, value: Node<'a>, place: Place<'a>) -> Node<'a> {
        let arena = self.arena;
        if let Some(data) = value
            .text()
            .and_then(|text| data_object(arena, text, place.is_base64))
        {
            return data;
        }
        let echoes = self
            .echoes
            .as_mut()
            .filter(|_| place.is_quoted && !place.is_definition);
        if let Some(echo) = echoes.and_then(|echoes| echoes.find(place.key, value)) {
            let rest = self.marked(echo.get("rest"), Place::default());
            return arena.with(echo, "rest", rest);
        }
        let marked = arena.mapped(value, |key, inner| {
            let inside = match value {
                Node::List(_) => place,
                _ => Place {
                    key,
                    is_quoted: place.is_quoted || matches!(key, residue::ADDED | residue::CHANGED),
                    is_definition: place.is_definition || matches!(key, "tools" | "functions"),
                    is_base64: media::is_base64(key, value, place.key),
                },
            };
            self.marked(inner, inside)
        });
        if value.get(MARK).is_absent() {
            return marked;
        }
        let pair = |member: &Member<'a>| arena.list([member.key.into(), member.value]);
        object!(arena, MARK: false, "members": arena.list(marked.members().iter().map(pair)))
    }
}

fn data_object<'a>(arena: &'a Arena, text: Text<'a>, is_base64: bool) -> Option<Node<'a>> {
    let (prefix, base64) = match media::DataUrl::of(text) {
        Some(url) => (url.prefix, url.base64),
        None if is_base64 && !text.is_empty() && !text.body().contains(':') => {
            (Text::default(), text)
        }
        None => return None,
    };
    Some(object!(arena, MARK: prefix, "kind": "base64", "base64": base64))
}

/// A marked value as JSON text, beside its data objects.
pub fn collapsed<'a>(arena: &'a Arena, marked: Node<'a>) -> Node<'a> {
    fn hoisted<'a>(arena: &'a Arena, value: Node<'a>, data: &mut Pile<'a, Node<'a>>) -> Node<'a> {
        // Each has up to four of a tree's ten thousand values.
        const MOST: usize = 2000;
        let is_flat = || matches!(value.members(), all @ ([_, _] | [_, _, _]) if all.iter().all(|m| m.value.text().is_some()));
        if media::is_data_object(value) && is_flat() && data.len() < MOST {
            data.push(value);
            return object!(arena, MARK: arena.number(data.len() as i64 - 1));
        }
        arena.mapped(value, |_, inner| hoisted(arena, inner, data))
    }
    let mut data = arena.pile();
    let json = arena.json_text(hoisted(arena, marked, &mut data), Style::COMPACT);
    object!(arena, MARK: Node::Null, "json": json, "data": data)
}

/// The value that was packed. Where bytes were stripped or externalized, their URI stands in for them.
pub fn unpacked<'a>(
    arena: &'a Arena,
    value: Node<'a>,
    echoes: &mut Resolver<'a>,
) -> Result<Node<'a>, Damaged> {
    let mut unpacker = Unpacker {
        arena,
        echoes,
        is_damaged: false,
    };
    let value = unpacker.unpacked(value, &mut [], 0);
    if unpacker.is_damaged {
        Err(Damaged)
    } else {
        Ok(value)
    }
}

struct Unpacker<'a, 'r> {
    arena: &'a Arena,
    echoes: &'r mut Resolver<'a>,
    is_damaged: bool,
}

impl<'a> Unpacker<'a, '_> {
    /// Each of `data` is taken when it is used, so that no value can grow by repeating one.
    fn unpacked(&mut self, value: Node<'a>, data: &mut [Node<'a>], depth: usize) -> Node<'a> {
        let unmarked = match value.get(MARK) {
            _ if depth > MAX_NESTING => Err(Damaged),
            Node::Absent => Ok(None),
            mark => self.unmarked(mark, value, data, depth + 1),
        };
        match unmarked {
            Ok(Some(value)) => value,
            Ok(None) => {
                (self.arena).mapped(value, |_, inner| self.unpacked(inner, data, depth + 1))
            }
            Err(Damaged) => {
                self.is_damaged = true;
                Node::Null
            }
        }
    }

    /// `None` for an object that only looks marked.
    #[inline(never)]
    fn unmarked(
        &mut self,
        mark: Node<'a>,
        value: Node<'a>,
        data: &mut [Node<'a>],
        depth: usize,
    ) -> Result<Option<Node<'a>>, Damaged> {
        let arena = self.arena;
        Ok(match (mark, value.get("kind").word()) {
            (Node::Text(prefix), "base64") => {
                (value.get("base64").text()).map(|base64| arena.joined([prefix, base64]).into())
            }
            (Node::Text(_), "url") => value.get("url").text().map(Node::Text),
            (Node::Bool(false), _) if matches!(value.get("members"), Node::List(_)) => {
                let mut members = arena.pile();
                for pair in value.get("members").items() {
                    let &[key, inner] = pair.items() else {
                        return Err(Damaged);
                    };
                    let key = key.text().ok_or(Damaged)?;
                    members.push(Member::new(key, self.unpacked(inner, data, depth)));
                }
                Some(arena.object(&members))
            }
            (Node::Bool(true), _) => {
                let rest = self.unpacked(value.get("rest"), data, depth);
                Some(self.echoes.resolve(value, rest)?)
            }
            (Node::Null, _) if value.has("json") => {
                let json = value.get("json").text().ok_or(Damaged)?;
                let mut own = arena.pile();
                own.extend(
                    self.unpacked(value.get("data"), data, depth)
                        .items()
                        .iter()
                        .copied(),
                );
                match Parser::new(arena).inside(json) {
                    Node::Absent => return Err(Damaged),
                    inner => Some(self.unpacked(inner, &mut own, depth)),
                }
            }
            (Node::Number(index), _) if !data.is_empty() => {
                let slot = index
                    .parse()
                    .ok()
                    .and_then(|index: usize| data.get_mut(index));
                Some(
                    slot.map(std::mem::take)
                        .filter(|taken| !taken.is_absent())
                        .ok_or(Damaged)?,
                )
            }
            _ => None,
        })
    }
}
