//! The text of records that were read together, and the places of their parts.

use crate::json::Writer;
use crate::memory::{self, Allocated, OutOfMemory};
use crate::schema::PartEntry;
use triomphe::ThinArc;

/// Spare bytes after a copy, so that its last strings are read like any others.
pub const READ_AHEAD: usize = 32;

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

/// A copy is one allocation, with its text after the header.
#[derive(Clone)]
pub struct Block(ThinArc<Header, u8>);

struct Header {
    parts: Parts,
    /// The text, if it was taken over rather than copied.
    outside: Option<Box<Bytes>>,
}

/// Most messages have one part, and are copied out without an allocation for it.
#[repr(u32)]
pub enum Parts {
    One(PartEntry),
    Any(Vec<PartEntry>),
}

impl Parts {
    pub const NONE: Self = Self::Any(Vec::new());

    #[inline(always)]
    pub fn copied(parts: &[PartEntry]) -> Allocated<Self> {
        match parts {
            [part] => Ok(Self::One(*part)),
            _ => memory::concat(&[parts]).map(Self::Any),
        }
    }

    /// Copies a short list, which leaves its buffer to be used again.
    #[inline(always)]
    pub fn taken(parts: &mut Vec<PartEntry>) -> Allocated<Self> {
        match size_of_val(&parts[..]) <= memory::SMALL {
            true => Self::copied(parts),
            false => Ok(Self::Any(memory::trimmed(std::mem::take(parts)))),
        }
    }
}

impl Block {
    #[inline(always)]
    pub fn copied(text: &[u8], parts: Parts) -> Allocated<Self> {
        memory::check()?;
        let outside = None;
        let block = ThinArc::try_from_header_and_slice(Header { parts, outside }, text);
        block.map(Self).map_err(|_| OutOfMemory)
    }

    pub fn holding(text: Bytes, parts: Parts) -> Allocated<Self> {
        memory::check()?;
        let outside = Some(Box::new(match text {
            Bytes::Owned(bytes) => Bytes::Owned(memory::trimmed(bytes)),
            shared => shared,
        }));
        Ok(Self(ThinArc::from_header_and_slice(
            Header { parts, outside },
            &[],
        )))
    }

    /// Copies a short text, which leaves its writer to be used again.
    #[inline(always)]
    pub fn taken(text: &mut Writer, parts: Parts) -> Allocated<Self> {
        if text.len() > 2 * memory::SMALL {
            return Self::holding(Bytes::Owned(std::mem::take(text).into_bytes()), parts);
        }
        text.fixed(&[0; READ_AHEAD])?;
        Self::copied(text, parts)
    }

    #[inline(always)]
    pub fn text(&self) -> &[u8] {
        match &self.0.header.header.outside {
            None => &self.0.slice,
            Some(bytes) => bytes,
        }
    }

    #[inline(always)]
    pub fn parts(&self) -> &[PartEntry] {
        match &self.0.header.header.parts {
            Parts::One(part) => std::slice::from_ref(part),
            Parts::Any(parts) => parts,
        }
    }

    /// The same for two blocks only if they are one.
    #[inline(always)]
    pub fn address(&self) -> usize {
        self.0.heap_ptr().addr()
    }
}
