//! What the validator notes about a record as it passes.

use super::{Kind, Rule};
use crate::json::{Str, Value, compare};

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
    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    #[inline(always)]
    pub(super) fn moved(self, distance: usize) -> Self {
        Self {
            start: self.start + distance as u32,
            end: self.end + distance as u32,
        }
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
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
            hash: Self::hash(Str::trusted(&text[start..end])),
        }
    }

    #[inline(always)]
    pub fn hash(id: Str<'_>) -> u32 {
        compare::mix_bytes(id.raw()) as u32
    }

    /// Its text, in the record that holds it.
    #[inline(always)]
    pub fn of(self, record: &[u8]) -> Str<'_> {
        Str::trusted(self.span.of(record))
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
    /// Whether it is an approval that nobody has answered.
    pub is_pending: bool,
}

impl PartEntry {
    /// The name in the JSON of a tool call, where it follows the call id.
    pub fn tool_name<'a>(&self, call: &'a [u8]) -> Str<'a> {
        let prefix = const { Kind::ToolCallPart.field("name") }.prefix;
        let name = &call[self.call_id.span.end as usize + prefix.len()..];
        Str::trusted(Value::trusted(name).raw())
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

impl Default for Checked {
    fn default() -> Self {
        Self::begin(Kind::Conversation, 0)
    }
}

impl Checked {
    /// The entry of a part, placed from `base`.
    #[inline(always)]
    pub fn entry(&self, base: usize) -> PartEntry {
        const PENDING: u8 = Rule::ApprovalStatus.choice("pending");
        PartEntry {
            span: Span::between(base, self.start, self.end),
            id: self.id,
            call_id: self.call_id,
            kind: self.kind,
            is_error: self.is_error,
            is_preliminary: self.is_preliminary,
            is_pending: self.kind == Kind::ApprovalPart && self.status == PENDING,
        }
    }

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
