//! Validates the messages of one conversation, which will share a block with commas between them.

use super::super::block::{Block, Bytes, Parts};
use super::super::message::Entry;
use super::super::{Conversation, Head, Message, Messages};
use super::pool::{self, Borrowed, Buffers, Pending};
use super::{Repeats, head_with, settle};
use crate::error::{Error, Result};
use crate::json::respell::{self, Reached};
use crate::json::{Value, Writer};
use crate::memory::{self, Allocated};
use crate::schema::{Assembled, Assembler, Checked, Failure, Shape, Span};
use std::ops::Range;
use std::sync::Arc;

pub struct MessageList(Borrowed);

impl Default for MessageList {
    fn default() -> Self {
        Self(pool::borrow())
    }
}

impl MessageList {
    /// Appends the message that `write` assembles, and gives the verdict on it.
    #[inline(always)]
    pub fn add<E: Failure + From<Error>>(
        &mut self,
        write: impl FnOnce(&mut Assembler) -> std::result::Result<Assembled, E>,
    ) -> std::result::Result<(), E> {
        let first_part = self.begin()?;
        let assembled = write(&mut self.0.assembler)?;
        if let Err(error) = self.0.assembler.verdict(assembled) {
            return Err(self.placed(error).into());
        }
        Ok(self.note_newest(first_part)?)
    }

    pub fn finish(mut self, head: Head) -> Result<Conversation> {
        let messages = Arc::new(self.messages(None)?);
        Ok(Conversation { head, messages })
    }

    /// The length of the text so far.
    pub fn written(&self) -> usize {
        self.0.assembler.out.len()
    }

    /// Asks for room for `size` bytes of text at once.
    pub fn expect(&mut self, size: usize) {
        self.0.assembler.out.expect(size);
    }

    /// Returns the number of parts so far.
    #[inline(always)]
    fn begin(&mut self) -> Allocated<usize> {
        self.0.assembler.out.byte(b',')?;
        Ok(self.0.assembler.checker.parts.len())
    }

    #[cold]
    fn placed(&self, error: Error) -> Error {
        error.within(&format!(".messages[{}]", self.0.entries.len()))
    }

    #[inline(always)]
    fn note_newest(&mut self, first_part: usize) -> Allocated {
        self.note(&{ *self.0.assembler.found() }, first_part)
    }

    #[inline(always)]
    fn note(&mut self, found: &Checked, first_part: usize) -> Allocated {
        let Buffers {
            assembler, entries, ..
        } = &mut *self.0;
        let pending = Pending {
            entry: Entry::new(found, first_part, assembler.checker.parts.len()),
            _room_for_block: 0,
        };
        memory::push(entries, pending)
    }
}

/// What the loader does besides.
impl MessageList {
    /// Notes the message at `at` where it lies, if it is valid and canonical, and returns its end.
    #[inline(always)]
    pub(in crate::model) fn note_canonical(
        &mut self,
        text: &[u8],
        at: usize,
    ) -> Allocated<Option<usize>> {
        let checker = &mut self.0.assembler.checker;
        let first_part = checker.parts.len();
        let Some(found) = checker.check(Shape::Message, text, at) else {
            return Ok(None);
        };
        self.note(&found, first_part).map(|()| Some(found.end))
    }

    /// Copies the messages that were noted where they lie, which is `range` of `text`.
    pub(in crate::model) fn copy_noted(&mut self, text: &[u8], range: Range<usize>) -> Allocated {
        for pending in &mut self.0.entries {
            pending.entry.start -= range.start;
        }
        self.0.assembler.out.raw(&text[range])
    }

    /// Appends the message at `at` in one pass, and returns its end. `None` leaves it to
    /// [`MessageList::add_slowly`].
    #[inline(always)]
    pub(in crate::model) fn add_quickly(
        &mut self,
        text: &[u8],
        at: usize,
    ) -> Allocated<Option<usize>> {
        let (start, first_part) = (self.written(), self.begin()?);
        let assembler = &mut self.0.assembler;
        if let Some((assembled, end)) = assembler.read_message(text, at)
            && assembled.is_known_valid()
        {
            return self.note_newest(first_part).map(|()| Some(end));
        }
        assembler.out.truncate(start);
        assembler.checker.parts.truncate(first_part);
        Ok(None)
    }

    /// Respells the value at `at`, which lies inside `nesting` containers, and returns its end.
    pub(in crate::model) fn respell(&mut self, text: &[u8], at: usize, nesting: usize) -> Reached {
        self.0.respelled.truncate(0);
        respell::value(text, at, nesting, &mut self.0.respelled)
    }

    /// Appends the message that was just respelled.
    pub(in crate::model) fn add_slowly(&mut self) -> Result<()> {
        let first_part = self.begin()?;
        let Buffers {
            assembler,
            respelled,
            ..
        } = &mut *self.0;
        let verdict = settle(
            assembler,
            Shape::Message,
            Value::trusted(respelled),
            Repeats::LastWins,
        );
        verdict.map_err(|error| self.placed(error))?;
        Ok(self.note_newest(first_part)?)
    }

    /// Moves the ids of the newest message to `ids`, and drops the rest. It lies in `noted`, or else
    /// was appended. It is then fit for the rules across records, and for nothing else.
    #[inline]
    pub(in crate::model) fn reduce_last(
        &mut self,
        noted: Option<&[u8]>,
        ids: &mut Writer,
    ) -> Allocated {
        let Buffers {
            assembler, entries, ..
        } = &mut *self.0;
        let Assembler { out, checker, .. } = assembler;
        let Some(Pending { entry, .. }) = entries.last_mut() else {
            return Ok(());
        };
        let json = &noted.unwrap_or(out)[entry.start..];
        entry.start = ids.len();
        let mut keep = |span: &mut Span, record: &[u8], base: usize| {
            let start = (ids.len() - base) as u32;
            ids.start_of(&record[span.start as usize..], span.len())?;
            let end = (ids.len() - base) as u32;
            *span = Span { start, end };
            Allocated::Ok(())
        };
        keep(&mut entry.id.span, json, entry.start)?;
        entry.length = entry.id.span.end;
        for part in &mut checker.parts[entry.first_part..] {
            let record = &json[part.span.start as usize..];
            let base = entry.start + entry.length as usize;
            keep(&mut part.id.span, record, base)?;
            keep(&mut part.call_id.span, record, base)?;
            part.span = Span {
                start: entry.length,
                end: entry.length + part.call_id.span.end,
            };
            entry.length = part.span.end;
        }
        out.truncate(0);
        Ok(())
    }

    /// Forgets every message.
    pub(in crate::model) fn clear(&mut self) {
        self.0.assembler.reset();
        self.0.entries.clear();
    }

    /// The head in `json`, made with these buffers once they are free.
    pub(in crate::model) fn head(&mut self, json: Value<'_>) -> Result<Head> {
        self.clear();
        head_with(&mut self.0.assembler, json, Repeats::LastWins)
    }

    /// The messages, in `text` or else in what was appended. This applies the rules across records.
    pub(in crate::model) fn messages(&mut self, text: Option<Bytes>) -> Result<Messages> {
        let Buffers {
            assembler, entries, ..
        } = &mut *self.0;
        let parts = Parts::taken(&mut assembler.checker.parts)?;
        let block = match text {
            Some(text) => Block::holding(text, parts)?,
            None => Block::taken(&mut assembler.out, parts)?,
        };
        let message = |Pending { entry, .. }| Message {
            block: block.clone(),
            entry,
        };
        let messages = match size_of_val(&entries[..]) <= memory::SMALL {
            true => entries.iter().copied().map(message).collect(),
            false => memory::trimmed(std::mem::take(entries).into_iter().map(message).collect()),
        };
        Messages::of_one_block(messages)
    }
}
