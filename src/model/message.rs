//! A message: a range of a shared block, and the places of its parts.

use super::block::{Block, Parts, READ_AHEAD};
use super::{Fields, Part};
use crate::json::{Str, Value};
use crate::memory::Allocated;
use crate::schema::table::{MESSAGE_STATUSES, ROLES};
use crate::schema::{Checked, Id, Kind, PartEntry};
use hashbrown::HashMap;

/// From this size a message is not copied out of its block just to be read: the page faults of the
/// copy would cost more than its validation did.
pub const LARGE: usize = 64 << 10;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub start: usize,
    pub first_part: usize,
    pub length: u32,
    pub part_count: u32,
    pub id: Id,
    role: u16,
    status: u16,
}

impl Entry {
    #[inline]
    pub fn new(found: &Checked, first_part: usize, parts_end: usize) -> Self {
        Self {
            start: found.start,
            first_part,
            length: (found.end - found.start) as u32,
            part_count: (parts_end - first_part) as u32,
            id: found.id,
            role: found.role.into(),
            status: found.status.into(),
        }
    }
}

#[derive(Clone)]
pub struct Message {
    pub(super) block: Block,
    pub(super) entry: Entry,
}

impl Message {
    #[inline(always)]
    pub fn json(&self) -> &[u8] {
        &self.with_slack()[..self.size()]
    }

    /// Its JSON and whatever follows it in its block, which lets vector code read ahead.
    #[inline(always)]
    pub fn with_slack(&self) -> &[u8] {
        &self.block.text()[self.entry.start..]
    }

    /// The length of its JSON.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.entry.length as usize
    }

    #[inline]
    pub fn fields(&self) -> Fields<'_> {
        Fields::new(Kind::ConversationMessage, self.json())
    }

    #[inline]
    pub fn id(&self) -> Str<'_> {
        self.entry.id.of(self.with_slack())
    }

    /// The whole of it, with what follows in its block.
    #[inline(always)]
    pub fn value(&self) -> Value<'_> {
        Value::trusted(self.with_slack())
    }

    pub fn id_entry(&self) -> Id {
        self.entry.id
    }

    #[inline(always)]
    pub(super) fn id_value(&self) -> Value<'_> {
        Value::trusted(&self.with_slack()[self.entry.id.span.start as usize..])
    }

    /// The places of the role and the status among their rules' choices.
    pub fn role(&self) -> usize {
        self.entry.role.into()
    }

    pub fn status(&self) -> usize {
        self.entry.status.into()
    }

    /// Its metadata, found by the lengths of the fields before it.
    #[inline]
    pub fn metadata(&self) -> Option<Value<'_>> {
        const BEFORE: usize = r#","role":"","status":"""#.len();
        let words = ROLES[self.role()].len() + MESSAGE_STATUSES[self.status()].len();
        let rest = &self.json()[self.entry.id.span.end as usize + BEFORE + words..];
        let prefix = const { Kind::ConversationMessage.field("metadata") }.prefix;
        rest.strip_prefix(prefix.as_bytes()).map(Value::trusted)
    }

    #[inline(always)]
    pub fn part_entries(&self) -> &[PartEntry] {
        &self.block.parts()[self.entry.first_part..][..self.entry.part_count as usize]
    }

    /// The fields of one of its own [`Message::part_entries`].
    #[inline]
    pub fn part_fields(&self, part: &PartEntry) -> Fields<'_> {
        Fields::new(part.kind, part.span.of(self.with_slack()))
    }

    pub fn parts(&self) -> impl Iterator<Item = Fields<'_>> {
        (self.part_entries().iter()).map(|part| self.part_fields(part))
    }

    #[inline(always)]
    pub fn part(&self, index: usize) -> Option<Part> {
        let entry = self.part_entries().get(index)?;
        Some(Part {
            block: self.block.clone(),
            start: self.entry.start + entry.span.start as usize,
            number: self.entry.first_part + index,
        })
    }

    /// This message, to be kept on its own. If it is a small share of its block it is copied out, so
    /// that it does not keep a whole file in memory.
    #[inline(always)]
    pub fn taken_out(&self) -> Allocated<Self> {
        match self.size() >= LARGE || self.is_much_of_block(self.size()) {
            true => Ok(self.clone()),
            false => self.copied(),
        }
    }

    /// Whether so many bytes of its block are worth keeping the whole for.
    #[inline(always)]
    pub fn is_much_of_block(&self, size: usize) -> bool {
        size >= self.block.text().len() / 4
    }

    #[inline(always)]
    fn copied(&self) -> Allocated<Self> {
        let text = self.with_slack();
        let text = &text[..text.len().min(self.size() + READ_AHEAD)];
        Ok(Self {
            block: Block::copied(text, Parts::copied(self.part_entries())?)?,
            entry: Entry {
                start: 0,
                first_part: 0,
                ..self.entry
            },
        })
    }

    /// Copies out those of `messages` that together are a small share of their block, whatever their
    /// size. A conversation then holds at most four times the text of the messages it was given.
    pub(super) fn release_blocks(messages: &mut [Self]) -> Allocated {
        let mut shares = HashMap::with_hasher(foldhash::fast::RandomState::default());
        let is_alone = |message: &Self| message.is_much_of_block(message.size());
        for message in messages.iter().filter(|message| !is_alone(message)) {
            shares.try_reserve(1)?;
            *shares.entry(message.block.address()).or_insert(0) += message.size();
        }
        if shares.is_empty() {
            return Ok(());
        }
        for message in messages.iter_mut().filter(|message| !is_alone(message)) {
            if !message.is_much_of_block(shares[&message.block.address()]) {
                *message = message.copied()?;
            }
        }
        Ok(())
    }

    /// Whether `next` follows it in the same block, with only a comma between them.
    #[inline]
    pub(super) fn adjoins(&self, next: &Self) -> bool {
        self.block.address() == next.block.address()
            && self.entry.start + self.size() + 1 == next.entry.start
    }

    /// The JSON of messages that each adjoin the next.
    #[inline]
    pub(super) fn joined(messages: &[Self]) -> &[u8] {
        match (messages.first(), messages.last()) {
            (Some(first), Some(last)) => {
                &first.block.text()[first.entry.start..last.entry.start + last.size()]
            }
            _ => &[],
        }
    }
}
