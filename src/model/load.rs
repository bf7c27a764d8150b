//! From JSON text to a conversation, one message at a time.
//!
//! A canonical message is validated where it lies. From the first that is not, each is assembled in
//! a second buffer, in one pass. Only a message that this pass gives up on is respelled first.
//!
//! A validation error waits until the whole text has been read, because a syntax error or a wrong
//! version further on outranks it, and a repeated key may discard it.

use super::build::MessageList;
use super::{Bytes, Conversation, Messages};
use crate::error::{Code, Error, Result};
use crate::json::respell::{self, Reached, separator, skip_space};
use crate::json::syntax::{Broken, Expected, without_mark};
use crate::json::{Type, Value, Writer, describe};
use std::ops::Range;
use std::sync::Arc;

/// Loads a conversation that owns a copy of what it needs of `text`.
pub fn load(text: &[u8]) -> Result<Conversation> {
    Loader::new(Pace::InPlace).load(text)
}

/// Loads a conversation that keeps `input` instead of a copy, if that is mostly canonical messages.
pub fn load_shared(input: Bytes) -> Result<Conversation> {
    let mut loader = Loader::new(Pace::InPlace);
    loader.read(&input)?;
    let is_shared = loader.pace == Pace::InPlace && loader.noted.len() >= input.len() / 2;
    let messages = match is_shared {
        true => loader.messages(Some(input)),
        false => loader.copied_messages(&input),
    };
    loader.finish(messages)
}

/// Gives the verdict of [`load`] while holding nothing but the ids, however `text` is spelled.
pub fn validate(text: &[u8]) -> Result<()> {
    let mut loader = Loader::new(Pace::InPlace);
    loader.ids = Some(Writer::expecting(1024));
    loader.read(text)?;
    let ids = loader.ids.take().map(|ids| Bytes::Owned(ids.into_bytes()));
    let messages = loader.messages(ids);
    loader.finish(messages).map(drop)
}

/// For tests: [`load`] with every message respelled first, and then validated in full.
pub fn load_slowly(text: &[u8]) -> Result<Conversation> {
    Loader::new(Pace::Slow).load(text)
}

/// The quickest way that the next message is tried in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pace {
    InPlace,
    OnePass,
    Slow,
}

struct Loader {
    first_pace: Pace,
    pace: Pace,
    /// The conversation's own members, respelled.
    head: Writer,
    list: MessageList,
    /// The part of the input with the messages that were validated in place.
    noted: Range<usize>,
    /// If only the ids are kept, their text.
    ids: Option<Writer>,
    error: Option<Error>,
}

impl Loader {
    /// A message lies inside the root object and the array.
    const NESTING: usize = 2;

    #[inline]
    fn new(pace: Pace) -> Self {
        Self {
            first_pace: pace,
            pace,
            head: Writer::default(),
            list: MessageList::default(),
            noted: 0..0,
            ids: None,
            error: None,
        }
    }

    fn load(mut self, text: &[u8]) -> Result<Conversation> {
        self.read(text)?;
        let messages = self.copied_messages(text);
        self.finish(messages)
    }

    fn messages(&mut self, text: Option<Bytes>) -> Result<Messages> {
        self.error
            .take()
            .map_or_else(|| self.list.messages(text), Err)
    }

    fn copied_messages(&mut self, text: &[u8]) -> Result<Messages> {
        if self.pace == Pace::InPlace {
            self.list.copy_noted(text, self.noted.clone())?;
        }
        self.messages(None)
    }

    /// A fault of the head outranks one of the messages.
    fn finish(&mut self, messages: Result<Messages>) -> Result<Conversation> {
        let head = Value::trusted(&self.head);
        if head.of_type() != Type::Object {
            let found = describe::value(head);
            return Err(Error::mismatch(
                Code::WrongType,
                "a conversation object",
                &found,
            ));
        }
        Ok(Conversation {
            head: self.list.head(head)?,
            messages: Arc::new(messages?),
        })
    }

    fn read(&mut self, text: &[u8]) -> Result<()> {
        let start = skip_space(text, text.len() - without_mark(text).len());
        let is_object = text.get(start) == Some(&b'{');
        let end = if is_object && text.get(skip_space(text, start + 1)) != Some(&b'}') {
            self.read_members(text, start + 1)
        } else {
            respell::value(text, start, 0, &mut self.head)
        };
        match end.map(|end| skip_space(text, end)) {
            Ok(end) if end == text.len() => Ok(()),
            Ok(extra) => Err(Broken::At(extra, Expected::End).explain(text)),
            Err(broken) => Err(broken.explain(text)),
        }
    }

    fn read_members(&mut self, text: &[u8], mut at: usize) -> Reached {
        self.head.byte(b'{')?;
        loop {
            let key = self.head.len();
            at = skip_space(text, respell::key(text, at, &mut self.head)?);
            if &self.head[key..] == b"\"messages\":" && text.get(at) == Some(&b'[') {
                at = self.read_list(text, at)?;
                self.head.fixed(b"[]")?;
            } else {
                at = respell::value(text, at, 1, &mut self.head)?;
            }
            let more;
            (at, more) = separator(text, at, b'}')?;
            self.head.byte(if more { b',' } else { b'}' })?;
            if !more {
                return Ok(at);
            }
        }
    }

    /// Reads an array of messages, in place of any before it.
    fn read_list(&mut self, text: &[u8], opener: usize) -> Reached {
        let mut at = skip_space(text, opener + 1);
        self.list.clear();
        (self.pace, self.noted, self.error) = (self.first_pace, at..at, None);
        if text.get(at) == Some(&b']') {
            return Ok(at + 1);
        }
        loop {
            let end = self.read_message(text, skip_space(text, at))?;
            let more;
            (at, more) = separator(text, end, b']')?;
            if !more {
                return Ok(at);
            }
        }
    }

    #[inline(always)]
    fn read_message(&mut self, text: &[u8], at: usize) -> Reached {
        if self.pace == Pace::InPlace {
            if let Some(end) = self.list.note_canonical(text, at)? {
                self.noted.end = end;
                if let Some(ids) = &mut self.ids {
                    self.list.reduce_last(Some(text), ids)?;
                }
                return Ok(end);
            }
            self.pace = Pace::OnePass;
            if self.ids.is_none() {
                // Rewriting hardly ever lengthens text, and pages that stay untouched cost nothing.
                self.list.expect(text.len() - self.noted.start + 1024);
                self.list.copy_noted(text, self.noted.clone())?;
            }
        }
        self.rewrite_message(text, at)
    }

    fn rewrite_message(&mut self, text: &[u8], at: usize) -> Reached {
        let quick = match self.pace == Pace::OnePass && self.error.is_none() {
            true => self.list.add_quickly(text, at)?,
            false => None,
        };
        let end = match quick {
            Some(end) => end,
            None => {
                let end = self.list.respell(text, at, Self::NESTING)?;
                self.error = self.error.take().or_else(|| self.list.add_slowly().err());
                end
            }
        };
        if let (Some(ids), None) = (&mut self.ids, &self.error) {
            self.list.reduce_last(None, ids)?;
        }
        Ok(end)
    }
}
