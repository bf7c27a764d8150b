//! A part, and the data object in one. Each is a range of a shared block.

use super::Fields;
use super::block::Block;
use crate::json::{Value, scan};
use crate::schema::{Field, Kind, PartEntry};
use std::ops::Range;

#[derive(Clone)]
pub struct Part {
    pub(super) block: Block,
    pub(super) start: usize,
    /// Which of the block's parts it is.
    pub(super) number: usize,
}

impl Part {
    #[inline(always)]
    pub fn kind(&self) -> Kind {
        self.entry().kind
    }

    #[inline(always)]
    pub fn entry(&self) -> &PartEntry {
        &self.block.parts()[self.number]
    }

    /// Its JSON and whatever follows it in its block, which lets vector code read ahead.
    #[inline(always)]
    pub fn with_slack(&self) -> &[u8] {
        &self.block.text()[self.start..]
    }

    #[inline(always)]
    pub fn fields(&self) -> Fields<'_> {
        Fields::new(self.kind(), &self.with_slack()[..self.entry().span.len()])
    }

    /// As [`Fields::get`], but by the index and the table, without reading any key.
    #[inline(always)]
    pub fn get(&self, wanted: &Field) -> Option<Value<'_>> {
        let (text, id) = (self.with_slack(), self.entry().id.span);
        let value_at = |at: usize| Value::trusted(&text[at..]);
        if wanted.key == "id" {
            return Some(value_at(id.start as usize));
        }
        if wanted.key == "type" || self.kind() == Kind::UnknownPart {
            return self.fields().get(wanted);
        }
        let fields = self.kind().fields();
        let mut at = id.end as usize + fields[1].prefix.len() + self.kind().tag().len();
        for field in &fields[2..] {
            let value = match field.rule.is_optional() {
                true => scan::literal(text, at, field.prefix.as_bytes()),
                false => Some(at + field.prefix.len()),
            };
            if field.rule == wanted.rule && field.key == wanted.key {
                return value.map(value_at);
            }
            at = value.map_or(at, |value| value + value_at(value).raw().len());
        }
        None
    }

    /// Its data object, if it has one.
    pub fn data(&self) -> Option<Data> {
        let (part, data) = (self.fields(), self.fields().data()?);
        let start = self.start + data.value().offset_in(part.value());
        Some(Data {
            block: self.block.clone(),
            range: start..start + data.json().len(),
            kind: data.kind(),
        })
    }
}

/// Inline bytes, or a provider's reference.
#[derive(Clone)]
pub struct Data {
    pub(super) block: Block,
    pub(super) range: Range<usize>,
    pub(super) kind: Kind,
}

impl Data {
    #[inline]
    pub fn fields(&self) -> Fields<'_> {
        Fields::new(self.kind, &self.block.text()[self.range.clone()])
    }
}
