//! Takes from a part the other forms of content that an edit has replaced.
//!
//! A call may hold its arguments as text too. And the first release kept a whole copy of arguments or
//! bytes that were spelled oddly, where a recipe is kept now.

use super::ITEM;
use super::residue::{ADDED, CHANGED, INSIDE};
use crate::error::Result;
use crate::formats::FORMATS;
use crate::formats::transcript::RAW_INPUT;
use crate::json::Value;
use crate::json::tree::{Arena, Node, Parser, Style, print};
use crate::model::build::{self, Repeats};
use crate::model::{Fields, Record};
use crate::schema::Shape;

/// The fields of a part that hold content, and the members of a source that can hold it too.
const CONTENT: [&str; 5] = ["text", "arguments", "output", "data", "uri"];
const COPIES: [&str; 12] = [
    "args",
    "content",
    "output",
    "errorText",
    "arguments",
    "rawArguments",
    "input",
    "text",
    "data",
    "file_data",
    "url",
    "image_url",
];

/// The members that spell a part's content out again, in pieces or parsed.
const DESCRIBING: [&str; 6] = [
    "logprobs",
    "partial_json",
    "parsed",
    "parsed_output",
    "parsed_arguments",
    "rawInput",
];

/// Whether [`without_copies`] could take anything from it.
#[inline]
pub fn may_hold_copies(part: Fields<'_>) -> bool {
    let has = |needle: &[u8]| memchr::memmem::find(part.extension_members(), needle).is_some();
    part.kind().shape() == Shape::Part
        && (has(b"\"~\":") || has(b"\"+\":") || has(b"\"rawInput\":"))
}

/// `new`, which was made from `old`, without those copies. A call loses its raw input whenever it
/// `is_given_arguments`, since those of an incomplete call are `{}` before and may be so after.
pub fn without_copies(
    old: Fields<'_>,
    new: Fields<'_>,
    is_given_arguments: bool,
) -> Result<Record> {
    Arena::default().run(|arena| {
        let mut parser = Parser::new(arena);
        let (old, mut part) = (parser.one(old.json())?, parser.one(new.json())?);
        if is_given_arguments && part.get(RAW_INPUT) == old.get(RAW_INPUT) {
            part = arena.with(part, RAW_INPUT, Node::Absent);
        }
        if CONTENT
            .iter()
            .any(|field| old.get(field) != part.get(field))
        {
            for format in FORMATS {
                part = arena.with(part, format.key, forgetting(arena, part.get(format.key)));
            }
        }
        let json = arena.written(|out| print(part, Style::COMPACT, out));
        build::record_from(
            Shape::Part,
            Value::trusted(json.as_bytes()),
            Repeats::LastWins,
        )
    })
}

fn forgetting<'a>(arena: &'a Arena, residue: Node<'a>) -> Node<'a> {
    arena.mapped(residue, |kind, entries| match kind {
        ADDED if entries.is_object() => {
            arena.filtered(entries, |entry| !DESCRIBING.contains(&entry.key.body()))
        }
        ITEM => forgetting(arena, entries),
        CHANGED if entries.is_object() => {
            arena.filtered(entries, |entry| !COPIES.contains(&entry.key.body()))
        }
        INSIDE => arena.mapped(entries, |_, inner| forgetting(arena, inner)),
        _ => entries,
    })
}
