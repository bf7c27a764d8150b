//! The tests that need only the conversation at hand. All that are set must hold.

use super::{Grep, hosted};
use crate::error::Result;
use crate::json::tree::Arena;
use crate::memory::Allocated;
use crate::model::calls::calls_of;
use crate::model::conventions::{Instant, Said, Times};
use crate::model::{Conversation, Message};
use crate::schema::{Kind, Rule};
use hashbrown::HashSet;
use std::ops::Range;

/// Canonical strings, in their quotes.
type Names = HashSet<Vec<u8>, foldhash::fast::RandomState>;

#[derive(Default)]
pub struct Filter {
    pub ids: Option<Names>,
    pub tools: Option<Names>,
    /// With `tools`, a call of one of those failed. Without, any call or any message did.
    pub has_failed: bool,
    /// One of its times lies here.
    pub period: Option<Range<Instant>>,
    pub grep: Option<Grep>,
    /// The share to keep.
    pub sample: Option<f64>,
}

impl Filter {
    pub fn passes(&self, arena: &mut Arena, conversation: &Conversation) -> Result<bool> {
        Ok(self
            .ids
            .as_ref()
            .is_none_or(|ids| ids.contains(conversation.id().raw()))
            && self
                .period
                .as_ref()
                .is_none_or(|period| is_active(conversation, period))
            && self.has_calls(conversation)?
            && self.has_text(arena, conversation)?
            && self.sample.is_none_or(|share| lot_of(conversation) < share))
    }

    fn has_calls(&self, conversation: &Conversation) -> Allocated<bool> {
        const FAILED: usize = Rule::MessageStatus.choice("failed") as usize;
        let has_failed_message = || {
            conversation
                .messages
                .iter()
                .any(|message| message.status() == FAILED)
        };
        if self.tools.is_none() && (!self.has_failed || has_failed_message()) {
            return Ok(true);
        }
        let is_meant = |tool: &[u8], has_failed: bool| {
            self.tools
                .as_ref()
                .is_none_or(|tools| tools.iter().any(|name| &name[1..name.len() - 1] == tool))
                && (has_failed || !self.has_failed)
        };
        Ok(calls_of(conversation)?
            .iter()
            .any(|call| is_meant(call.tool.body(), call.is_error == Some(true)))
            || hosted::calls_of(conversation)?
                .iter()
                .any(|call| is_meant(call.tool, call.has_failed)))
    }

    fn has_text(&self, arena: &mut Arena, conversation: &Conversation) -> Result<bool> {
        let Some(grep) = &self.grep else {
            return Ok(true);
        };
        for message in conversation.messages.iter() {
            if arena.run(|arena| Ok(grep.find(arena, message)?.is_some()))? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn is_active(conversation: &Conversation, period: &Range<Instant>) -> bool {
    let of_messages = conversation
        .messages
        .iter()
        .filter_map(|message| Said::of(message).created);
    Times::of(conversation)
        .all()
        .chain(of_messages)
        .any(|time| period.contains(&time))
}

/// A number from 0 up to 1 that no spelling changes: the first 48 bits of the BLAKE2b of its id and its texts.
fn lot_of(conversation: &Conversation) -> f64 {
    let mut state = blake2b_simd::State::new();
    let parts = conversation.messages.iter().flat_map(Message::parts);
    let texts = parts
        .filter(|part| part.kind() == Kind::TextPart)
        .filter_map(|part| part.string("text"));
    for string in [conversation.id()].into_iter().chain(texts) {
        state.update(string.raw());
    }
    let bytes = state.finalize().as_array()[..6].to_owned();
    bytes
        .iter()
        .rev()
        .fold(0.0, |lot, &byte| (lot + f64::from(byte)) / 256.0)
}
