//! Reading the fields of one canonical record.

use crate::error::Result;
use crate::json::{compare, scan, unicode, walk};
use crate::schema::{Checker, Field, Kind, PartEntry, Repeats, Shape, base64};
use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::Arc;

/// Immutable bytes: our own, or an input that is shared instead of copied.
pub enum Bytes {
    Owned(Vec<u8>),
    Shared(Box<dyn AsRef<[u8]> + Send + Sync>),
}

impl std::ops::Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Owned(bytes) => bytes,
            Self::Shared(bytes) => (**bytes).as_ref(),
        }
    }
}

/// The text of records that were read together, and the places of their parts.
pub(super) struct Block {
    pub bytes: Bytes,
    pub parts: Parts,
}

/// Most messages have one part, and are copied out without an allocation for it.
pub(super) enum Parts {
    One(PartEntry),
    Any(Vec<PartEntry>),
}

impl From<&[PartEntry]> for Parts {
    #[inline]
    fn from(parts: &[PartEntry]) -> Self {
        match parts {
            [part] => Self::One(*part),
            _ => Self::Any(parts.to_vec()),
        }
    }
}

impl std::ops::Deref for Parts {
    type Target = [PartEntry];

    #[inline]
    fn deref(&self) -> &[PartEntry] {
        match self {
            Self::One(part) => std::slice::from_ref(part),
            Self::Any(parts) => parts,
        }
    }
}

/// A part or a data object.
#[derive(Clone)]
pub struct Record {
    pub(super) block: Arc<Block>,
    pub(super) range: Range<usize>,
    pub(super) kind: Kind,
    /// Where the fields of a known part go on after its `type`, if that was noted.
    pub(super) after_tag: Option<NonZeroU32>,
}

impl Record {
    /// Validates the respelled JSON of a part or a data object.
    pub fn new(shape: Shape, mut json: Vec<u8>) -> Result<Self> {
        let found = Checker::default().settle(shape, &mut json, 0, Repeats::Refuse)?;
        let block = Block {
            bytes: Bytes::Owned(trimmed(json)),
            parts: Parts::Any(Vec::new()),
        };
        Ok(Self {
            block: Arc::new(block),
            range: 0..found.end,
            kind: found.kind,
            after_tag: None,
        })
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    #[inline]
    pub fn as_ref(&self) -> RecordRef<'_> {
        RecordRef {
            kind: self.kind,
            json: &self.block.bytes[self.range.clone()],
        }
    }

    /// As [`RecordRef::find`], but by the table, without reading any key.
    #[inline(always)]
    pub fn find(&self, wanted: &Field) -> Option<usize> {
        let is_common = matches!(wanted.key, "id" | "type");
        let Some(at) = self.after_tag.filter(|_| !is_common) else {
            return self.as_ref().find(wanted);
        };
        let (text, mut at) = (self.text(), at.get() as usize);
        for field in &self.kind.fields()[2..] {
            let value = match field.rule.is_optional() {
                true => scan::literal(text, at, field.prefix.as_bytes()),
                false => Some(at + field.prefix.len()),
            };
            if field.rule == wanted.rule && field.key == wanted.key {
                return value;
            }
            at = value.map_or(at, |value| walk::skip(text, value));
        }
        None
    }

    /// Its JSON and whatever follows it in its block, which lets vector code read ahead.
    #[inline]
    pub fn text(&self) -> &[u8] {
        &self.block.bytes[self.range.start..]
    }

    /// The data object at `at` of this part.
    pub fn data(&self, at: usize) -> Self {
        let data = self.as_ref().data(at);
        let start = self.range.start + at;
        Self {
            block: self.block.clone(),
            range: start..start + data.json.len(),
            kind: data.kind,
            after_tag: None,
        }
    }
}

/// Gives back spare capacity where there is much of it. Shrinking always would cost a reallocation
/// for every value, and keep the allocator from reusing a large block for the next load.
pub(super) fn trimmed<T>(mut items: Vec<T>) -> Vec<T> {
    if items.capacity() > 2 * items.len() + 64 {
        items.shrink_to_fit();
    }
    items
}

/// The canonical JSON of a valid record.
#[derive(Clone, Copy)]
pub struct RecordRef<'a> {
    pub kind: Kind,
    pub json: &'a [u8],
}

impl<'a> RecordRef<'a> {
    /// The offset of a field's value, if it is set.
    #[inline]
    pub fn find(self, field: &Field) -> Option<usize> {
        // Nothing follows a message's parts, so a search for something else need not cross them.
        let is_message = self.kind == Kind::ConversationMessage;
        let is_last = |key: &[u8]| is_message && key == b"parts";
        let wanted = field.key.as_bytes();
        let member = walk::members(self.json, 0).find(|m| m.key == wanted || is_last(m.key))?;
        (member.key == wanted).then_some(member.at)
    }

    /// The JSON of a field's value, if it is set.
    pub fn get(self, field: &Field) -> Option<&'a [u8]> {
        self.find(field).map(|at| walk::value(self.json, at))
    }

    /// The JSON of the field with this wire name, if this kind has one and it is set.
    pub fn get_by_key(self, key: &str) -> Option<&'a [u8]> {
        self.get(&self.kind.fields()[self.kind.position(key.as_bytes())?])
    }

    /// How many bytes a part holds inline, if any.
    pub fn inline_size(self) -> Option<usize> {
        let at = self.find(&self.kind.fields()[self.kind.position(b"data")?])?;
        self.data(at).base64().map(base64::decoded_length)
    }

    /// The extension fields, as members without braces. An unknown part has none.
    pub fn extensions(self) -> &'a [u8] {
        let first = &self.kind.fields()[0];
        match self.find(first).filter(|_| self.kind != Kind::UnknownPart) {
            Some(at) => self
                .json
                .get(1..at - first.prefix.len())
                .unwrap_or_default(),
            None => &[],
        }
    }

    /// The data object at `at` of this part.
    pub fn data(self, at: usize) -> Self {
        let mut data = Self {
            kind: Kind::ConversationFileBytes,
            json: walk::value(self.json, at),
        };
        let tag = data.find(const { Kind::ConversationFileBytes.field("kind") });
        data.kind = (tag.and_then(|at| Kind::of_data(&data.json[at..]))).unwrap_or(data.kind);
        data
    }

    /// The base64 of inline bytes, which is their last field.
    pub fn base64(self) -> Option<&'a [u8]> {
        let is_inline = self.kind == Kind::ConversationFileBytes;
        let at = self.find(const { Kind::ConversationFileBytes.field("bytes") });
        let at = at.filter(|_| is_inline)?;
        Some(unicode::body(&self.json[at..self.json.len() - 1]))
    }

    pub fn equals(self, other: Self) -> bool {
        self.kind == other.kind && compare::equal(self.json, other.json)
    }

    pub fn hash(self) -> u64 {
        compare::hash(self.json)
    }
}
