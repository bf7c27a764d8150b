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
use super::{Damaged, residue};
use crate::formats::transcript::{Arguments, Body, Message, Part};
use crate::json::tree::{Arena, Map, Node, Pile, Text, object};
use crate::json::unicode;

/// From this length a text that comes again is a copy. A shorter one may be chance, such as `auto`.
const DISTINCT: usize = 16;
/// Under these keys a text of any length is a copy.
const REPEATING: [&str; 14] = [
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
    texts: Option<Map<&'a [u8], Pile<'a, Visible<'a>>>>,
    values: u8,
}

impl<'a> Finder<'a> {
    pub fn new(arena: &'a Arena, messages: &'a [Message<'a>]) -> Self {
        Self {
            arena,
            messages,
            subject: None,
            texts: None,
            values: 0,
        }
    }

    /// What to store for `value`, if it repeats anything.
    pub(super) fn find(&mut self, key: &str, value: Node<'a>) -> Option<Node<'a>> {
        match value {
            Node::Text(text) if text.body().len() >= DISTINCT || REPEATING.contains(&key) => {
                self.pieces(text)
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

    fn pieces(&mut self, copy: Text<'a>) -> Option<Node<'a>> {
        let (arena, body) = (self.arena, copy.body());
        let texts = self
            .texts
            .get_or_insert_with(|| index(arena, self.messages));
        let (mut pieces, mut done, mut at) = (arena.pile(), 0, 0);
        let literal = |piece: &'a str| (!piece.is_empty()).then(|| Text::trusted(piece).into());
        // Texts that begin alike could make this quadratic, so the search gives up after so many bytes.
        let mut patience = 64 * body.len();
        while at < body.len() && (at == 0 || body.len() - at >= DISTINCT) {
            let rest = &body.as_bytes()[at..];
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

fn start_of(text: &[u8]) -> &[u8] {
    &text[..text.len().min(DISTINCT)]
}

fn index<'a>(
    arena: &'a Arena,
    messages: &'a [Message<'a>],
) -> Map<&'a [u8], Pile<'a, Visible<'a>>> {
    let mut texts = Map::default();
    for part in messages.iter().flat_map(|message| message.parts) {
        let text = match &part.body {
            Body::Text(text) | Body::Reasoning { text, .. } => text.body(),
            // One that is packed is no string in the snapshot.
            Body::Result(result) if !result.output.word().starts_with("data:") => {
                result.output.word()
            }
            _ => "",
        };
        if let text @ [_, ..] = text.as_bytes() {
            let visible = Visible {
                id: part.id,
                text,
                uses: 0,
            };
            texts.entry(start_of(text), || arena.pile()).push(visible);
        }
    }
    texts
}

/// Gives each echo what its part holds now.
pub struct Resolver<'a> {
    arena: &'a Arena,
    /// As a snapshot has them.
    messages: &'a [Node<'a>],
    parts: Option<Map<Text<'a>, (Node<'a>, u8)>>,
}

impl<'a> Resolver<'a> {
    pub fn new(arena: &'a Arena, messages: &'a [Node<'a>]) -> Self {
        Self {
            arena,
            messages,
            parts: None,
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
        let mut texts = arena.pile();
        for piece in echo.get("pieces").items() {
            texts.extend(match *piece {
                Node::Text(literal) => Some(literal),
                Node::List(&[Node::Text(id)]) => {
                    let part = self.part(id)?;
                    part.get("text").or(part.get("output")).text()
                }
                _ => return Err(Damaged),
            });
        }
        Ok((!texts.is_empty())
            .then(|| arena.joined(texts.iter().copied()))
            .into())
    }

    fn part(&mut self, id: Text<'a>) -> Result<Node<'a>, Damaged> {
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
        let Some((part, uses)) = parts.get_mut(&id) else {
            return Ok(Node::Absent);
        };
        // Its message may name it so often by its text and by its value, and the conversation too.
        *uses += 1;
        if *uses > 4 * MOST_USES {
            Err(Damaged)
        } else {
            Ok(*part)
        }
    }
}
