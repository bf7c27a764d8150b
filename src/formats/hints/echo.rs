//! Where a source repeats visible content, the hints name its part. So no copy outlives an edit.
//!
//! ```text
//! part m1.1   What is the tide at Skagen?
//! source      "prompt": "Q: What is the tide at Skagen?"     "parsed": {"depth": 3, "unit": null}
//! stored      {"x-was":true,"pieces":["Q: ",["m1.1"]]}       {"x-was":true,"value":"m2.1","rest":{"+":{"unit":null}}}
//! ```
//!
//! The second is the JSON value of a text or of a call's arguments, with the residue that it needs.

use super::pack::MARK;
use super::{Damaged, guard, residue};
use crate::formats::arguments::CUSTOM;
use crate::formats::transcript::{Arguments, Body, Call, Message, Part};
use crate::json::tree::{Arena, Map, Node, Pile, Text, object, text};
use crate::json::unicode;

/// From this length a text that comes again is a copy. A shorter one may be chance, such as `auto`.
const DISTINCT: usize = 16;
/// Under these keys a text of any length is a copy.
const REPEATING: [&str; 18] = [
    "code",
    "final_expression_output",
    "output_text",
    "raw",
    "answer",
    "completion",
    "content",
    "input",
    "instruction",
    "output",
    "prompt",
    "query",
    "question",
    "reasoning",
    "reasoning_content",
    "response",
    "text",
    "transcript",
];
/// How often one part may be named, which bounds how much a small snapshot can expand to.
const MOST_USES: u8 = 32;

const MOST_QUOTED: usize = 16 << 20;

struct Visible<'a> {
    id: Text<'a>,
    text: &'a [u8],
    uses: u8,
}

/// Finds the copies of the parts of some messages.
pub struct Finder<'a> {
    arena: &'a Arena,
    messages: &'a [Message<'a>],
    /// The part whose value a `parsed` field would repeat.
    pub subject: Option<&'a Part<'a>>,
    /// By their first bytes. It is made once a string is met.
    texts: Option<Index<'a>>,
    values: u8,
    /// How many more bytes may be searched for quotations, which bounds what they expand to.
    patience: usize,
}

impl<'a> Finder<'a> {
    pub fn new(arena: &'a Arena, messages: &'a [Message<'a>]) -> Self {
        Self {
            arena,
            messages,
            subject: None,
            texts: None,
            values: 0,
            patience: MOST_QUOTED,
        }
    }

    /// What to store for `value`, if it repeats anything.
    pub(super) fn find(&mut self, key: &str, value: Node<'a>) -> Option<Node<'a>> {
        match value {
            Node::Text(text) if text.body().len() >= DISTINCT || REPEATING.contains(&key) => {
                self.pieces(text).or_else(|| self.stretch(key, text))
            }
            Node::Object(_) | Node::List(_) if key.starts_with("parsed") => self.value(value),
            _ => None,
        }
    }

    fn value(&mut self, copy: Node<'a>) -> Option<Node<'a>> {
        let part = self.subject.filter(|_| self.values < MOST_USES)?;
        self.values += 1;
        let value = match &part.body {
            Body::Text(text) => self.arena.parse_inside(*text),
            Body::Call(call) => match call.arguments {
                Arguments::Whole(arguments) => arguments,
                Arguments::Raw(_) => return None,
            },
            _ => return None,
        };
        let rest = (value == copy || value.is_object() && copy.is_object())
            .then(|| residue::difference(self.arena, value, copy))?;
        Some(object!(self.arena, MARK: true, "value": part.id, "rest": rest.unless_empty()))
    }

    /// A quotation from a text, as a citation has.
    fn stretch(&mut self, key: &str, copy: Text<'a>) -> Option<Node<'a>> {
        let texts = self
            .messages
            .iter()
            .flat_map(|message| message.parts)
            .filter_map(|part| match part.body {
                Body::Text(text) => Some((part.id, text.body())),
                _ => None,
            });
        let is_quotation =
            matches!(key, "text" | "matched_text") && copy.body().len() >= DISTINCT / 2;
        let mut searched = texts
            .take(if is_quotation { 8 } else { 0 })
            .take_while(|(_, text)| {
                self.patience = self.patience.saturating_sub(text.len());
                self.patience > 0
            });
        let (id, start) = searched.find_map(|(id, text)| {
            Some((
                id,
                memchr::memmem::find(text.as_bytes(), copy.body().as_bytes())?,
            ))
        })?;
        let [start, length] =
            [start, copy.body().len()].map(|count| self.arena.number(count as i64));
        Some(
            object!(self.arena, MARK: true, "stretch": self.arena.list([id.into(), start, length, guard::of(self.arena, copy.into()).into()])),
        )
    }

    fn pieces(&mut self, copy: Text<'a>) -> Option<Node<'a>> {
        let (arena, body) = (self.arena, copy.body());
        let Index { texts, starts } = self
            .texts
            .get_or_insert_with(|| index(arena, self.messages));
        let (mut pieces, mut done, mut at) = (arena.pile(), 0, 0);
        let literal = |piece: &'a str| (!piece.is_empty()).then(|| Text::trusted(piece).into());
        // Texts that begin alike could make this quadratic, so the search gives up after so many bytes.
        let mut patience = 64 * body.len();
        while at < body.len() && (at == 0 || body.len() - at >= DISTINCT) {
            let rest = &body.as_bytes()[at..];
            if rest[0] != b'\\' && rest[0].is_ascii() && !starts[usize::from(rest[0])] {
                at += 1;
                continue;
            }
            let mut is_here = |visible: &&mut Visible<'a>| {
                let same = visible
                    .text
                    .iter()
                    .zip(rest)
                    .take(patience)
                    .take_while(|(a, b)| a == b)
                    .count();
                patience = patience.saturating_sub(same.max(1));
                same == visible.text.len() && visible.uses < MOST_USES
            };
            let candidates = texts
                .get_mut(&start_of(rest))
                .into_iter()
                .flat_map(|all| all.iter_mut());
            let found = candidates.take(body.len()).filter(&mut is_here);
            let Some(found) = found.max_by_key(|found| (found.text.len(), MOST_USES - found.uses))
            else {
                at = unicode::point_at(body.as_bytes(), at).1;
                if patience == 0 {
                    break;
                }
                continue;
            };
            found.uses += 1;
            pieces.extend(literal(&body[done..at]));
            pieces.push(arena.list([found.id.into()]));
            at += found.text.len();
            done = at;
        }
        (done > 0).then(|| {
            pieces.extend(literal(&body[done..]));
            object!(arena, MARK: true, "pieces": pieces)
        })
    }
}

struct Index<'a> {
    texts: Map<&'a [u8], Pile<'a, Visible<'a>>>,
    /// Whether one of them begins with each byte.
    starts: [bool; 256],
}

fn start_of(text: &[u8]) -> &[u8] {
    &text[..text.len().min(DISTINCT)]
}

fn index<'a>(arena: &'a Arena, messages: &'a [Message<'a>]) -> Index<'a> {
    let (mut texts, mut starts) = (Map::default(), [false; 256]);
    for part in messages.iter().flat_map(|message| message.parts) {
        let text = match &part.body {
            Body::Text(text) | Body::Reasoning { text, .. } => text.body(),
            // One that is packed is no string in the snapshot.
            Body::Result(result) if !result.output.word().starts_with("data:") => {
                result.output.word()
            }
            Body::Call(Call {
                arguments: Arguments::Whole(arguments),
                ..
            }) if part.kept.word("as") == CUSTOM => arguments.get("input").word(),
            _ => "",
        };
        if let text @ [_, ..] = text.as_bytes() {
            let visible = Visible {
                id: part.id,
                text,
                uses: 0,
            };
            starts[usize::from(text[0])] = true;
            texts.entry(start_of(text), || arena.pile()).push(visible);
        }
    }
    Index { texts, starts }
}

/// Gives each echo what its part holds now.
pub struct Resolver<'a> {
    arena: &'a Arena,
    /// As a snapshot has them.
    messages: &'a [Node<'a>],
    parts: Option<Map<Text<'a>, (Node<'a>, u8)>>,
    /// How many more bytes quotations may expand to.
    quotable: usize,
}

impl<'a> Resolver<'a> {
    pub fn new(arena: &'a Arena, messages: &'a [Node<'a>]) -> Self {
        Self {
            arena,
            messages,
            parts: None,
            quotable: MOST_QUOTED.saturating_mul(messages.len().min(63) + 1),
        }
    }

    /// Absent if all that it repeats is gone.
    pub(super) fn resolve(&mut self, echo: Node<'a>, rest: Node<'a>) -> Result<Node<'a>, Damaged> {
        let arena = self.arena;
        if let Some(id) = echo.get("value").text() {
            let part = self.part(id)?;
            let of_text = part.get("text").text().map(|text| arena.parse_inside(text));
            return residue::restored(arena, part.get("arguments").or(of_text), rest);
        }
        if let &[Node::Text(id), start, length, Node::Text(guard)] = echo.get("stretch").items() {
            let [start, length] = [start, length].map(|count| {
                count
                    .integer()
                    .and_then(|count| usize::try_from(count).ok())
            });
            let (start, length) = start
                .zip(length)
                .filter(|&(_, length)| length <= self.quotable)
                .ok_or(Damaged)?;
            self.quotable -= length;
            let whole = self
                .known(id)
                .map_or("", |(part, _)| part.get("text").word());
            // Only a stretch that was a text of its own has this guard, so none ends inside an escape.
            let quoted = whole
                .get(start..)
                .and_then(|rest| rest.get(..length))
                .and_then(|body| {
                    arena
                        .parse(text!(arena, "\"{body}\"").body().as_bytes())
                        .ok()
                });
            return Ok(quoted
                .filter(|&quoted| guard::of(arena, quoted) == guard)
                .into());
        }
        let mut texts = arena.pile();
        for piece in echo.get("pieces").items() {
            texts.extend(match *piece {
                Node::Text(literal) => Some(literal),
                Node::List(&[Node::Text(id)]) => {
                    let part = self.part(id)?;
                    part.get("text")
                        .or(part.get("output"))
                        .or(part.get("arguments").get("input"))
                        .text()
                }
                _ => return Err(Damaged),
            });
        }
        Ok((!texts.is_empty())
            .then(|| arena.joined(texts.iter().copied()))
            .into())
    }

    fn known(&mut self, id: Text<'a>) -> Option<&mut (Node<'a>, u8)> {
        let parts = self.parts.get_or_insert_with(|| {
            let mut parts = Map::default();
            for part in self
                .messages
                .iter()
                .flat_map(|message| message.get("parts").items())
            {
                parts.insert(part.get("id").text().unwrap_or_default(), (*part, 0));
            }
            parts
        });
        parts.get_mut(&id)
    }

    fn part(&mut self, id: Text<'a>) -> Result<Node<'a>, Damaged> {
        let Some((part, uses)) = self.known(id) else {
            return Ok(Node::Absent);
        };
        // Its message may name it so often by its text and by its value, and the next and the conversation too.
        *uses += 1;
        if *uses > 6 * MOST_USES {
            Err(Damaged)
        } else {
            Ok(*part)
        }
    }
}
