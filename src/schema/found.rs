//! What the validator notes about a record as it passes.

use super::Kind;
use crate::json::compare;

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
    /// The `isError` of a result.
    pub is_error: bool,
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
        }
    }
}
