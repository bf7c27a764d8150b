//! Replaces secrets, addresses and a user's own patterns, wherever a snapshot holds words.
//!
//! ```text
//! before   {"id":"p1","type":"text","text":"Mail ana@example.org","metadata":{"ana@example.org":1}}
//! after    {"id":"p1","type":"text","text":"Mail [email]","metadata":{"[email]":1}}
//! ```
//!
//! `rules` says what to look for, `text` finds it in one string, and `walk` knows which strings are words.
//! A message that no rule could match is never parsed.

mod rules;
mod shapes;
mod text;
mod walk;

pub use rules::Kind;

use crate::error::Result;
use crate::find::{BadPattern, Pattern};
use crate::json::Writer;
use crate::json::tree::{Arena, Parser, Style, print};
use crate::memory;
use crate::model::{self, Bytes, Conversation};
use crate::schema::Shape;
use regex::bytes::Regex;
use rules::Rules;
use walk::Walk;

#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// By [`Kind`].
    pub replaced: [u64; Kind::ALL.len()],
    /// The ids, scopes and names of tools that match, and were left.
    pub names_left: u64,
}

impl Counts {
    pub fn add(&mut self, more: Self) {
        (self.replaced.iter_mut().zip(more.replaced)).for_each(|(sum, count)| *sum += count);
        self.names_left += more.names_left;
    }
}

pub struct Redactor {
    rules: Rules,
    /// Finds what may have a match that its JSON does not show: a hint that joins texts, branches, or a file of text.
    opaque: Regex,
}

impl Redactor {
    pub fn new(kinds: &[Kind], patterns: Vec<Pattern>) -> std::result::Result<Self, BadPattern> {
        Ok(Self {
            rules: Rules::new(kinds, patterns)?,
            opaque: Regex::new(
                r#""pieces":\[|"x-branches":|"(?:data:)?(?i-u:text|application|message)/"#,
            )
            .expect("it is valid"),
        })
    }

    /// The new conversation is `None` if nothing matched.
    pub fn redact(
        &self,
        arena: &mut Arena,
        conversation: &Conversation,
    ) -> Result<(Option<Conversation>, Counts)> {
        let pass = |arena: &mut Arena, drops_tokens| {
            arena.run(|arena| self.pass(arena, conversation, drops_tokens))
        };
        let (mut json, mut counts) = pass(arena, false)?;
        if json.as_deref().is_some_and(shapes::may_list_tokens) {
            (json, counts) = pass(arena, true)?;
        }
        let load =
            |json: Writer| model::load_shared(Bytes::Owned(memory::trimmed(json.into_bytes())));
        Ok((json.map(load).transpose()?, counts))
    }

    fn pass<'a>(
        &'a self,
        arena: &'a Arena,
        conversation: &'a Conversation,
        drops_tokens: bool,
    ) -> Result<(Option<Writer>, Counts)> {
        let mut walk = Walk::new(arena, &self.rules, conversation, drops_tokens);
        let mut is_changed = false;
        let mut redacted = |json: &'a [u8], shape| -> Result<&'a [u8]> {
            if !(self.rules.may_match(json)
                || self.opaque.is_match(json)
                || drops_tokens && shapes::may_list_tokens(json))
            {
                return Ok(json);
            }
            let old = Parser::new(arena).one(json)?;
            let new = walk.record(old, shape);
            if new.is(old) {
                return Ok(json);
            }
            is_changed = true;
            Ok(arena
                .written(|out| print(new, Style::COMPACT, out))
                .as_bytes())
        };
        let head = redacted(conversation.head.fields().json(), Shape::Conversation)?;
        let mut messages = arena.pile_for(conversation.messages.len());
        for message in conversation.messages.iter() {
            messages.push(redacted(message.json(), Shape::Message)?);
        }
        if !is_changed {
            return Ok((None, walk.counts));
        }
        // A head ends in its empty list of messages.
        let (start, end) = head.split_at(head.len() - b"]}".len());
        let mut json = Writer::expecting(conversation.size() + 256);
        json.raw(start)?;
        for message in messages.iter() {
            json.item()?.raw(message)?;
        }
        json.raw(end)?;
        Ok((Some(json), walk.counts))
    }
}
