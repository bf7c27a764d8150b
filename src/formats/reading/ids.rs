//! Ids: unique ones for parts and calls, and a conversation's.

use crate::json::tree::{Arena, Map, Node, Numbers, Style, Text, must, print, text};

/// A namespace in which an id is kept if it can be, and otherwise gets a number.
pub struct Ids<'a> {
    arena: &'a Arena,
    separator: &'static str,
    /// With each id, the last number that was tried after it.
    taken: Map<Text<'a>, u32>,
}

impl<'a> Ids<'a> {
    pub fn new(arena: &'a Arena, separator: &'static str) -> Self {
        Self {
            arena,
            separator,
            taken: Map::default(),
        }
    }

    /// Whether it was free.
    pub fn reserve(&mut self, id: Text<'a>) -> bool {
        let count = self.taken.len();
        self.taken.entry(id, || 1);
        self.taken.len() > count
    }

    pub fn take(&mut self, wanted: Text<'a>) -> Text<'a> {
        let mut id = wanted;
        while !self.reserve(id) {
            let number = self.taken.entry(wanted, || 1);
            *number += 1;
            id = text!(self.arena, "{wanted}{}{number}", self.separator);
        }
        id
    }
}

/// A text that is not blank, or an integer, as an id.
pub fn own_id(value: Node<'_>) -> Option<Text<'_>> {
    match value {
        // A spreadsheet or a data frame writes 7 as 7.0.
        Node::Number(literal) => {
            let whole = literal.strip_suffix(".0").unwrap_or(literal);
            whole
                .bytes()
                .all(|byte| byte.is_ascii_digit())
                .then(|| Text::trusted(whole))
        }
        _ => value.name(),
    }
}

const PREFIX: &str = "conv-";
const DIGITS: usize = 24;

/// Stands in for such an id where nobody will see it, and is as long.
pub const UNSEEN_ID: Text<'_> = Text::plain("conv-000000000000000000000000");

/// An id that follows from a record's value, however that is spelled. Stores hold such ids, so the
/// rule may never change: it is twelve bytes of BLAKE2b, of compact JSON with sorted keys and Python's floats.
pub fn content_id<'a>(arena: &'a Arena, record: Node<'_>) -> Text<'a> {
    let style = Style {
        numbers: Numbers::Python,
        is_sorted: true,
        ..Style::COMPACT
    };
    let hash = arena.with_scratch(|json| {
        must(print(record, style, json));
        blake2b_simd::Params::new()
            .hash_length(DIGITS / 2)
            .hash(json)
    });
    text!(arena, "{PREFIX}{}", hash.to_hex())
}

/// Whether it looks like one of those, and so says nothing that the record does not.
pub fn is_content_id(id: Text<'_>) -> bool {
    let digits = id.body().strip_prefix(PREFIX).unwrap_or_default();
    digits.len() == DIGITS && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
}
