//! A message: a range of a shared block, and the places of its parts.

use super::messages::refuse_own_clash;
use super::record::{Block, Bytes, Parts, Record, RecordRef, trimmed};
use crate::error::Result;
use crate::schema::{Checked, Checker, Id, Kind, PartEntry, Repeats, Shape, Span};
use std::num::NonZeroU32;
use std::sync::Arc;

/// From this size a message is never copied out of its block: the page faults of the copy would
/// cost more than its validation did.
const LARGE: usize = 64 << 10;
/// Spare bytes after a copy, so that its last strings are read like any others.
const READ_AHEAD: usize = 32;

#[derive(Clone, Copy)]
struct Entry {
    start: usize,
    first_part: usize,
    length: u32,
    part_count: u32,
    id: Id,
    role: u8,
    status: u8,
}

#[derive(Clone)]
pub struct Message {
    block: Arc<Block>,
    entry: Entry,
}

impl Message {
    /// Validates the respelled JSON of a message.
    pub fn new(mut json: Vec<u8>) -> Result<Self> {
        let mut checker = Checker::default();
        let found = checker.settle(Shape::Message, &mut json, 0, Repeats::Refuse)?;
        let entry = Entry::new(&found, 0, checker.parts.len());
        let block = Block {
            bytes: Bytes::Owned(trimmed(json)),
            parts: checker.parts[..].into(),
        };
        let message = Self {
            block: Arc::new(block),
            entry,
        };
        refuse_own_clash(&message)?;
        Ok(message)
    }

    #[inline]
    pub fn json(&self) -> &[u8] {
        &self.block.bytes[self.entry.start..self.end()]
    }

    /// Its JSON and whatever follows it in its block, which lets vector code read ahead.
    #[inline]
    pub fn text(&self) -> &[u8] {
        &self.block.bytes[self.entry.start..]
    }

    #[inline]
    fn end(&self) -> usize {
        self.entry.start + self.size()
    }

    /// The length of its JSON.
    #[inline]
    pub fn size(&self) -> usize {
        self.entry.length as usize
    }

    pub fn as_ref(&self) -> RecordRef<'_> {
        RecordRef {
            kind: Kind::ConversationMessage,
            json: self.json(),
        }
    }

    /// The id as a canonical string, quotes included.
    #[inline]
    pub fn id(&self) -> &[u8] {
        self.entry.id.span.of(self.json())
    }

    pub(super) fn id_hash(&self) -> u32 {
        self.entry.id.hash
    }

    /// The places of the role and the status among their rules' choices.
    pub fn role(&self) -> usize {
        self.entry.role.into()
    }

    pub fn status(&self) -> usize {
        self.entry.status.into()
    }

    #[inline]
    pub fn part_entries(&self) -> &[PartEntry] {
        &self.block.parts[self.entry.first_part..][..self.entry.part_count as usize]
    }

    pub fn parts(&self) -> impl Iterator<Item = RecordRef<'_>> {
        let json = self.json();
        self.part_entries().iter().map(move |part| RecordRef {
            kind: part.kind,
            json: part.span.of(json),
        })
    }

    #[inline(always)]
    pub fn part(&self, index: usize) -> Option<Record> {
        let PartEntry { span, kind, id, .. } = *self.part_entries().get(index)?;
        let start = self.entry.start;
        let after_tag = id.span.end + (kind.fields()[1].prefix.len() + kind.tag().len()) as u32;
        Some(Record {
            after_tag: NonZeroU32::new(after_tag).filter(|_| kind != Kind::UnknownPart),
            block: self.block.clone(),
            range: start + span.start as usize..start + span.end as usize,
            kind,
        })
    }

    /// This message, to be kept with others that are `together` bytes in all. If they are a small
    /// share of their block it is copied out, so that they do not keep a whole file in memory.
    #[inline(always)]
    pub fn kept(&self, together: usize) -> Self {
        if self.size() >= LARGE || together >= self.block.bytes.len() / 4 {
            return self.clone();
        }
        let mut bytes = Vec::with_capacity(self.size() + READ_AHEAD);
        bytes.extend_from_slice(self.json());
        bytes.extend_from_slice(&[0; READ_AHEAD]);
        let block = Block {
            bytes: Bytes::Owned(bytes),
            parts: self.part_entries().into(),
        };
        Self {
            block: Arc::new(block),
            entry: Entry {
                start: 0,
                first_part: 0,
                ..self.entry
            },
        }
    }

    /// Whether `next` follows it in the same block, with only a comma between them.
    #[inline]
    pub(super) fn adjoins(&self, next: &Self) -> bool {
        Arc::ptr_eq(&self.block, &next.block) && self.end() + 1 == next.entry.start
    }

    /// The JSON of messages that each adjoin the next.
    #[inline]
    pub(super) fn joined(messages: &[Self]) -> &[u8] {
        match messages {
            [] => &[],
            [only] => only.json(),
            [first, .., last] => &first.block.bytes[first.entry.start..last.end()],
        }
    }
}

impl Entry {
    #[inline]
    fn new(found: &Checked, first_part: usize, parts_end: usize) -> Self {
        Self {
            start: found.start,
            first_part,
            length: (found.end - found.start) as u32,
            part_count: (parts_end - first_part) as u32,
            id: found.id,
            role: found.role,
            status: found.status,
        }
    }
}

/// Validates messages that lie in one text with commas between them, and will share it.
#[derive(Default)]
pub struct MessageBuilder {
    checker: Checker,
    entries: Vec<Pending>,
}

/// As large as a message, so that the one list turns into the other without a second allocation.
struct Pending {
    entry: Entry,
    _room_for_block: usize,
}

impl From<Entry> for Pending {
    fn from(entry: Entry) -> Self {
        Self {
            entry,
            _room_for_block: 0,
        }
    }
}

impl MessageBuilder {
    /// Makes room for the messages of a short conversation, which saves it several reallocations.
    pub fn reserve(&mut self, text_length: usize) {
        let guess = (text_length / 256).min(64);
        self.entries.reserve(guess);
        self.checker.parts.reserve(guess);
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// Adds the message at `at` if it is valid and canonical, and returns its end.
    #[inline]
    pub fn add_canonical(&mut self, text: &[u8], at: usize) -> Option<usize> {
        self.entries.try_reserve(1).ok()?;
        let first_part = self.checker.parts.len();
        let found = self.checker.check(Shape::Message, text, at)?;
        (self.entries).push(Entry::new(&found, first_part, self.checker.parts.len()).into());
        Some(found.end)
    }

    /// Adds the respelled message that fills `text` from `start`, making it canonical in place.
    pub fn add(&mut self, text: &mut Vec<u8>, start: usize, repeats: Repeats) -> Result<()> {
        self.entries.try_reserve(1)?;
        let first_part = self.checker.parts.len();
        let found = (self.checker.settle(Shape::Message, text, start, repeats))
            .map_err(|error| error.within(&format!(".messages[{}]", self.count())))?;
        (self.entries).push(Entry::new(&found, first_part, self.checker.parts.len()).into());
        Ok(())
    }

    /// Records that the newest message was copied to `start` of the text that will be shared.
    pub(super) fn move_last(&mut self, start: usize) {
        if let Some(last) = self.entries.last_mut() {
            last.entry.start = start;
        }
    }

    /// Reduces the newest message, whose text is `json`, to its ids, which are appended to `out`.
    /// It is then fit for the rules across records, and for nothing else.
    #[inline]
    pub(super) fn reduce_last(&mut self, json: &[u8], out: &mut Vec<u8>) {
        let Some(Pending { entry, .. }) = self.entries.last_mut() else {
            return;
        };
        entry.start = out.len();
        let mut keep = |span: &mut Span, record: &[u8], base: usize| {
            let start = (out.len() - base) as u32;
            out.extend_from_slice(span.of(record));
            *span = Span {
                start,
                end: (out.len() - base) as u32,
            };
        };
        keep(&mut entry.id.span, json, entry.start);
        entry.length = entry.id.span.end;
        for part in &mut self.checker.parts[entry.first_part..] {
            let (record, base) = (part.span.of(json), entry.start + entry.length as usize);
            keep(&mut part.id.span, record, base);
            keep(&mut part.call_id.span, record, base);
            part.span = Span {
                start: entry.length,
                end: entry.length + part.call_id.span.end,
            };
            entry.length = part.span.end;
        }
    }

    /// Records that the text that will be shared lacks the first `distance` bytes.
    pub(super) fn move_all_back(&mut self, distance: usize) {
        (self.entries.iter_mut()).for_each(|pending| pending.entry.start -= distance);
    }

    pub fn finish(self, bytes: Bytes) -> Vec<Message> {
        let bytes = match bytes {
            Bytes::Owned(bytes) => Bytes::Owned(trimmed(bytes)),
            shared => shared,
        };
        let parts = Parts::Any(trimmed(self.checker.parts));
        let block = Arc::new(Block { bytes, parts });
        let message = |Pending { entry, .. }| Message {
            block: block.clone(),
            entry,
        };
        trimmed(self.entries.into_iter().map(message).collect())
    }
}
