//! The messages of a conversation: an immutable list that upholds the rules across records.
//!
//! It is a few runs of indexed messages, each at least twice as long as the next. An append adds a
//! run and shares the rest, and short runs merge as a binary counter carries, so each message is
//! moved a logarithmic number of times. No list points to its parent, so no drop recurses.

use super::Message;
use super::chain::Link;
use super::ids::{Clash, Key, Namespace, Place, Segment, Use, each_id};
use crate::error::{Code, Error, Result};
use crate::json::{describe, unicode};
use std::sync::{Arc, OnceLock};

/// The first `length` messages of a segment.
#[derive(Clone)]
struct Run {
    segment: Arc<Segment>,
    length: usize,
}

impl Run {
    fn whole(segment: Segment) -> Self {
        Self {
            length: segment.messages.len(),
            segment: Arc::new(segment),
        }
    }

    fn messages(&self) -> &[Message] {
        &self.segment.messages[..self.length]
    }
}

#[derive(Default)]
pub struct Messages {
    runs: Vec<Run>,
    length: usize,
    /// The last runs as one. Merging waits for the next append and is
    /// remembered, so neither replacing the last message nor branching from here repeats it.
    merged_tail: OnceLock<Run>,
}

impl Messages {
    pub fn new(messages: Vec<Message>) -> Result<Self> {
        Self::default().extended(messages)
    }

    pub fn len(&self) -> usize {
        self.length
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn get(&self, mut index: usize) -> Option<&Message> {
        for run in &self.runs {
            match index.checked_sub(run.length) {
                Some(beyond) => index = beyond,
                None => return run.messages().get(index),
            }
        }
        None
    }

    pub fn iter(&self) -> impl Iterator<Item = &Message> {
        self.runs.iter().flat_map(Run::messages)
    }

    /// The JSON of the messages in as few pieces as can be. Commas go between the pieces.
    pub fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        self.runs.iter().flat_map(|run| {
            let (whole, rest) =
                run.messages()
                    .split_at(if run.segment.is_joined { run.length } else { 0 });
            let whole = Some(whole).filter(|whole| !whole.is_empty());
            whole
                .into_iter()
                .chain(rest.chunk_by(Message::adjoins))
                .map(Message::joined)
        })
    }

    /// The index of the message whose id is this canonical string.
    pub fn position(&self, id: &[u8]) -> Option<usize> {
        let place = self.find(Key::new(Namespace::Id, id))?;
        place.part.is_none().then_some(place.message)
    }

    /// The message that holds the tool call whose call id is this canonical string, and its index there.
    pub fn tool_call(&self, call_id: &[u8]) -> Option<(&Message, usize)> {
        let place = self.find(Key::new(Namespace::CallId, call_id))?;
        self.get(place.message).zip(place.part)
    }

    /// The link of the hash chain after the first `count` messages.
    pub fn link(&self, mut count: usize) -> Link {
        self.runs.iter().fold(Link::default(), |before, run| {
            let messages = &run.messages()[..count.min(run.length)];
            count -= messages.len();
            run.segment.chain.after(before, messages)
        })
    }

    /// How many bytes the last link has yet to hash.
    pub fn unchained_size(&self) -> usize {
        let unchained = self
            .runs
            .iter()
            .flat_map(|run| run.messages().iter().skip(run.segment.chain.known()));
        unchained.map(Message::size).sum()
    }

    /// How many messages at the start are the same in both, byte for byte.
    pub fn common_length(&self, other: &Self) -> usize {
        let (mut same, mut limit) = (0, self.length.min(other.length));
        // The first guess is the whole, which is right after an append.
        let mut guess = limit;
        while same < limit {
            if self.link(guess) == other.link(guess) {
                same = guess
            } else {
                limit = guess - 1
            }
            guess = (same + limit).div_ceil(2);
        }
        same
    }

    pub fn appended(&self, messages: Vec<Message>) -> Result<Self> {
        let mut list = self.with_same_runs();
        let count = self.runs_to_merge();
        if count > 1 {
            let tail = list.runs.split_off(self.runs.len() - count);
            let pieces = tail.iter().map(|run| (&*run.segment, run.length));
            let merge = || Run::whole(Segment::merge(pieces));
            list.runs.push(self.merged_tail.get_or_init(merge).clone());
        }
        list.extended(messages)
    }

    /// With `message` in place of the one at `index`.
    pub fn replaced(&self, index: usize, message: Message) -> Result<Self> {
        if index + 1 == self.length {
            let list = self.without_last().extended(vec![message.clone()])?;
            // Earlier messages may refer to a call that the old last one declared.
            let keeps_calls = each_id(self.get(index).unwrap_or(&message), |usage, key, _| {
                let is_call = usage == Use::Declares && key.namespace == Namespace::CallId;
                if is_call {
                    list.find(key).map(drop).ok_or(())
                } else {
                    Ok(())
                }
            });
            if keeps_calls.is_ok() {
                return Ok(list);
            }
        }
        let mut messages: Vec<_> = self.iter().cloned().collect();
        messages[index] = message;
        Self::new(messages)
    }

    fn with_same_runs(&self) -> Self {
        let mut runs = Vec::with_capacity(self.runs.len() + 1);
        runs.extend_from_slice(&self.runs);
        Self {
            runs,
            length: self.length,
            merged_tail: OnceLock::new(),
        }
    }

    fn without_last(&self) -> Self {
        let mut list = self.with_same_runs();
        list.length -= 1;
        if let Some(Run { segment, length }) = list.runs.pop().filter(|run| run.length > 1) {
            let length = length - 1;
            list.runs.push(Run { segment, length });
        }
        list
    }

    fn runs_to_merge(&self) -> usize {
        let mut total = 0;
        let joins = |run: &&Run| {
            let is_short = total == 0 || run.length < 2 * total;
            total += run.length;
            is_short
        };
        self.runs.iter().rev().take_while(joins).count()
    }

    fn find(&self, key: Key<'_>) -> Option<Place> {
        let mut offset = 0;
        for run in &self.runs {
            if let Some(place) = run.segment.find(key).filter(|at| at.message < run.length) {
                return Some(place.after(offset));
            }
            offset += run.length;
        }
        None
    }

    fn extended(mut self, messages: Vec<Message>) -> Result<Self> {
        if messages.is_empty() {
            return Ok(self);
        }
        let offset = self.length;
        let (segment, unresolved) = Segment::new(messages, |mut clash| {
            (clash.first, clash.second) = (clash.first.after(offset), clash.second.after(offset));
            clash.explain(Place::steps)
        })?;
        if !self.is_empty() {
            self.refuse_known_ids(&segment.messages)?;
        }
        self.length += segment.messages.len();
        self.runs.push(Run::whole(segment));
        for place in unresolved {
            self.refuse_unknown_call(place.after(offset))?;
        }
        Ok(self)
    }

    fn refuse_known_ids(&self, messages: &[Message]) -> Result<()> {
        for (message, content) in (self.length..).zip(messages) {
            each_id(content, |usage, key, part| {
                let Some(first) = self.find(key).filter(|_| usage == Use::Declares) else {
                    return Ok(());
                };
                let clash = Clash {
                    namespace: key.namespace,
                    id: key.id.to_vec(),
                    first,
                    second: Place { message, part },
                };
                Err(clash.explain(Place::steps))
            })?;
        }
        Ok(())
    }

    fn refuse_unknown_call(&self, place: Place) -> Result<()> {
        let (Some(message), Some(part)) = (self.get(place.message), place.part) else {
            return Ok(());
        };
        let part = &message.part_entries()[part];
        let call_id = part.call_id.span.of(part.span.of(message.json()));
        if self.find(Key::new(Namespace::CallId, call_id)).is_some() {
            return Ok(());
        }
        let call_id = describe::quote(unicode::body(call_id));
        let reason = format!("no tool_call in the conversation has the callId {call_id}");
        Err(Error::new(Code::UnknownCallId, reason).within(&(place.steps() + ".callId")))
    }
}

/// Refuses a message whose own ids clash, which no conversation could hold.
pub fn refuse_own_clash(message: &Message) -> Result<()> {
    Segment::new(vec![message.clone()], |clash| {
        clash.explain(Place::part_step)
    })
    .map(drop)
}

impl Place {
    fn after(self, messages: usize) -> Self {
        let message = self.message + messages;
        Self { message, ..self }
    }

    pub fn steps(self) -> String {
        format!(".messages[{}]{}", self.message, self.part_step())
    }

    fn part_step(self) -> String {
        (self.part).map_or_else(String::new, |part| format!(".parts[{part}]"))
    }
}

impl Clash {
    #[cold]
    fn explain(self, steps: fn(Place) -> String) -> Error {
        let (code, key) = match self.namespace {
            Namespace::Id => (Code::DuplicateId, "id"),
            Namespace::CallId => (Code::DuplicateCallId, "callId"),
        };
        let (id, first) = (describe::quote(unicode::body(&self.id)), steps(self.first));
        Error::new(
            code,
            format!("the {key} {id} is already used at ${first}.{key}"),
        )
        .within(&format!("{}.{key}", steps(self.second)))
    }
}
