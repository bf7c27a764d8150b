//! From JSON text to a conversation, one message at a time.
//!
//! A canonical message is validated where it lies. From the first that is not, messages go to a
//! second buffer. A validation error waits until the whole text has been read, because a syntax
//! error or a wrong version further on outranks it, and a repeated key may discard it.

use super::{Bytes, Conversation, Head, Message, MessageBuilder, Messages};
use crate::error::{Code, Error, Result};
use crate::json::describe;
use crate::json::respell::{self, Step, separator, skip_space};
use crate::json::syntax::{BYTE_ORDER_MARK, Broken, Expected};
use crate::schema::Repeats;
use std::collections::TryReserveError;
use std::ops::Range;
use std::sync::Arc;

/// Loads a conversation that owns a copy of what it needs of `text`.
pub fn load(text: &[u8]) -> Result<Conversation> {
    let (head, list) = read(text, Keep::Messages)?;
    finish(head, list.copied(text)?)
}

/// Gives the verdict of [`load`] while holding nothing but the ids, however `text` is spelled.
pub fn validate(text: &[u8]) -> Result<()> {
    let (_, list) = read(text, Keep::Ids)?;
    Messages::new(list.copied(text)?).map(drop)
}

/// Loads a conversation that keeps `input` instead of a copy, if that is mostly canonical messages.
pub fn load_shared(input: Bytes) -> Result<Conversation> {
    let (head, list) = read(&input, Keep::Messages)?;
    if list.rewritten.is_none() && list.canonical.len() >= input.len() / 2 {
        return finish(head, list.builder.finish(input));
    }
    finish(head, list.copied(&input)?)
}

fn finish(head: Head, messages: Vec<Message>) -> Result<Conversation> {
    let messages = Arc::new(Messages::new(messages)?);
    Ok(Conversation { head, messages })
}

fn read(text: &[u8], keep: Keep) -> Result<(Head, MessageList)> {
    let mut head = Vec::with_capacity(256);
    let mut list = MessageList::new(keep);
    read_root(text, &mut head, &mut list).map_err(|broken| broken.explain(text))?;
    if head[0] != b'{' {
        let found = describe::value(&head, 0);
        return Err(Error::mismatch(
            Code::WrongType,
            "a conversation object",
            &found,
        ));
    }
    let head = Head::new(head, Repeats::LastWins)?;
    list.error.take().map_or(Ok((head, list)), Err)
}

fn read_root(
    text: &[u8],
    head: &mut Vec<u8>,
    list: &mut MessageList,
) -> std::result::Result<(), Broken> {
    let mark = if text.starts_with(BYTE_ORDER_MARK) {
        BYTE_ORDER_MARK.len()
    } else {
        0
    };
    let start = skip_space(text, mark);
    let is_object = text.get(start) == Some(&b'{');
    let end = if is_object && text.get(skip_space(text, start + 1)) != Some(&b'}') {
        read_members(text, start + 1, head, list)?
    } else {
        respell::value(text, start, 0, head)?
    };
    match skip_space(text, end) {
        end if end == text.len() => Ok(()),
        extra => Err(Broken::At(extra, Expected::End)),
    }
}

fn read_members(text: &[u8], mut at: usize, head: &mut Vec<u8>, list: &mut MessageList) -> Step {
    head.push(b'{');
    loop {
        let key = head.len();
        at = skip_space(text, respell::key(text, at, head)?);
        if &head[key..] == b"\"messages\":" && text.get(at) == Some(&b'[') {
            *list = MessageList::new(list.keep);
            at = list.read(text, at)?;
            head.extend_from_slice(b"[]");
        } else {
            at = respell::value(text, at, 1, head)?;
        }
        let more;
        (at, more) = separator(text, at, b'}')?;
        head.push(if more { b',' } else { b'}' });
        if !more {
            return Ok(at);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Keep {
    Messages,
    Ids,
}

struct MessageList {
    keep: Keep,
    builder: MessageBuilder,
    /// The part of the input that holds the messages up to the first one that was rewritten.
    canonical: Range<usize>,
    rewritten: Option<Vec<u8>>,
    error: Option<Error>,
}

impl MessageList {
    /// A message lies inside the root object and the array.
    const NESTING: usize = 2;

    fn new(keep: Keep) -> Self {
        Self {
            keep,
            builder: MessageBuilder::default(),
            canonical: 0..0,
            rewritten: (keep == Keep::Ids).then(|| Vec::with_capacity(1000)),
            error: None,
        }
    }

    fn read(&mut self, text: &[u8], start: usize) -> Step {
        let mut at = skip_space(text, start + 1);
        self.canonical = at..at;
        if text.get(at) == Some(&b']') {
            return Ok(at + 1);
        }
        self.builder.reserve(text.len() - at);
        loop {
            let end = self.read_message(text, skip_space(text, at))?;
            let more;
            (at, more) = separator(text, end, b']')?;
            if !more {
                return Ok(at);
            }
        }
    }

    #[inline]
    fn read_message(&mut self, text: &[u8], at: usize) -> Step {
        if let Some(end) = self.builder.add_canonical(text, at) {
            match &mut self.rewritten {
                None => self.canonical.end = end,
                Some(out) if self.keep == Keep::Ids => {
                    self.builder.reduce_last(&text[at..end], out)
                }
                Some(out) => {
                    out.try_reserve(end - at + 1)?;
                    out.push(b',');
                    self.builder.move_last(out.len());
                    out.extend_from_slice(&text[at..end]);
                }
            }
            return Ok(end);
        }
        self.rewrite_message(text, at)
    }

    fn rewrite_message(&mut self, text: &[u8], at: usize) -> Step {
        let mut out = match self.rewritten.take() {
            Some(out) => out,
            None => {
                // Rewriting hardly ever lengthens text, and pages that stay untouched cost nothing.
                // If that much is not to be had, the buffer grows as far as it must.
                let mut out = Vec::new();
                _ = out.try_reserve_exact(text.len() - self.canonical.start + 256);
                self.copy_canonical(text, out)?
            }
        };
        out.push(b',');
        let start = out.len();
        let end = respell::value(text, at, Self::NESTING, &mut out)?;
        if self.error.is_none() {
            self.error = self.builder.add(&mut out, start, Repeats::LastWins).err();
        }
        if self.error.is_some() {
            out.truncate(start);
        } else if self.keep == Keep::Ids {
            let message = out.split_off(start);
            self.builder.reduce_last(&message, &mut out);
        }
        self.rewritten = Some(out);
        Ok(end)
    }

    fn copy_canonical(
        &mut self,
        text: &[u8],
        mut out: Vec<u8>,
    ) -> std::result::Result<Vec<u8>, TryReserveError> {
        out.try_reserve_exact(self.canonical.len() + 1)?;
        out.extend_from_slice(&text[self.canonical.clone()]);
        self.builder.move_all_back(self.canonical.start);
        Ok(out)
    }

    fn copied(mut self, text: &[u8]) -> Result<Vec<Message>> {
        let bytes = match self.rewritten.take() {
            Some(bytes) => bytes,
            None => self.copy_canonical(text, Vec::new())?,
        };
        Ok(self.builder.finish(Bytes::Owned(bytes)))
    }
}
