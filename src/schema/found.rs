//! What the validator notes about a record as it passes.

use super::Kind;
use crate::json::{compare, walk};

/// A range of bytes, counted from the start of the record that holds it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// Offsets past 4 GiB wrap, and the validator then refuses the record.
    #[inline(always)]
    pub(super) fn between(base: usize, start: usize, end: usize) -> Self {
        Self {
            start: (start - base) as u32,
            end: (end - base) as u32,
        }
    }

    #[inline(always)]
    pub fn of(self, record: &[u8]) -> &[u8] {
        &record[self.start as usize..self.end as usize]
    }
}

/// An id with its quotes. It is hashed as it is read, while it is in the processor's cache.
#[derive(Clone, Copy, Debug, Default)]
pub struct Id {
    pub span: Span,
    pub hash: u32,
}

impl Id {
    #[inline(always)]
    pub(super) fn between(text: &[u8], base: usize, start: usize, end: usize) -> Self {
        Self {
            span: Span::between(base, start, end),
            hash: Self::hash(&text[start..end]),
        }
    }

    #[inline(always)]
    pub fn hash(string: &[u8]) -> u32 {
        compare::mix_bytes(string) as u32
    }
}

/// Where a part lies in its message, and what the rules across records need of it.
#[derive(Clone, Copy, Debug)]
pub struct PartEntry {
    pub span: Span,
    /// Within the part.
    pub id: Id,
    /// Likewise the call id, if this kind has one.
    pub call_id: Id,
    pub kind: Kind,
    /// The `isError` and `preliminary` of a result, which follow its output and so are slow to find.
    pub is_error: bool,
    pub is_preliminary: bool,
}

impl PartEntry {
    /// The name in the JSON of a tool call, where it follows the call id.
    pub fn tool_name<'a>(&self, call: &'a [u8]) -> &'a [u8] {
        let prefix = const { Kind::ToolCallPart.field("name") }.prefix;
        walk::value(call, self.call_id.span.end as usize + prefix.len())
    }
}

/// What checking a record found.
#[derive(Clone, Copy, Debug)]
pub struct Checked {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
    pub id: Id,
    pub(super) call_id: Id,
    /// Places in [`Rule::choices`].
    pub role: u8,
    pub status: u8,
    pub(super) has_uri: bool,
    pub(super) has_data: bool,
    pub(super) is_error: bool,
    pub(super) is_preliminary: bool,
}

impl Checked {
    #[inline(always)]
    pub(super) fn begin(kind: Kind, start: usize) -> Self {
        Self {
            kind,
            start,
            end: start,
            id: Id::default(),
            call_id: Id::default(),
            role: 0,
            status: 0,
            has_uri: false,
            has_data: false,
            is_error: false,
            is_preliminary: false,
        }
    }
}
