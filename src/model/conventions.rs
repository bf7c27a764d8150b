//! Times, models and usage, for which the format has no fields. A value of another shape is ignored.
//!
//! ```text
//! "metadata":{"createdAt":"2026-05-18T12:00:00Z","model":"small","usage":{"inputTokens":12,"outputTokens":3}}
//! ```

use super::{Conversation, Message};
use crate::json::number::Number;
use crate::json::{Str, Value};
use chrono::{DateTime, Datelike, FixedOffset, Timelike};

/// The extension field in which a backup keeps a thread's scope and time.
pub const STAMP: &str = "x-aiconv-backup";

/// Microseconds since 1970.
pub type Instant = i64;

/// An RFC 3339 time, in the years that Python and .NET can hold.
pub fn parsed_time(text: &str) -> Option<DateTime<FixedOffset>> {
    let time = DateTime::parse_from_rfc3339(text).ok()?;
    let is_held = |year| (1..=9999).contains(&year);
    let is_leap_second = time.nanosecond() >= 1_000_000_000;
    (is_held(time.year()) && is_held(time.to_utc().year()) && !is_leap_second).then_some(time)
}

fn instant(value: Value<'_>) -> Option<Instant> {
    let text = str::from_utf8(value.as_str()?.body()).ok()?;
    Some(parsed_time(text)?.timestamp_micros())
}

/// The tokens of one response. The input counts the cached ones too, and the output the reasoning.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Usage {
    pub input: Option<u64>,
    pub output: Option<u64>,
    pub cached_input: Option<u64>,
    pub reasoning: Option<u64>,
}

impl Usage {
    /// `None` if it has no count.
    fn of(value: Value<'_>) -> Option<Self> {
        let mut usage = Self::default();
        for member in value.members() {
            match member.key.body() {
                b"inputTokens" => usage.input = count(member.value),
                b"outputTokens" => usage.output = count(member.value),
                b"cachedInputTokens" => usage.cached_input = count(member.value),
                b"reasoningTokens" => usage.reasoning = count(member.value),
                _ => {}
            }
        }
        (usage != Self::default()).then_some(usage)
    }
}

/// A whole number that a float holds exactly. A data frame writes 7 as 7.0.
fn count(value: Value<'_>) -> Option<u64> {
    let number = match value.as_number()? {
        Number::Integer(integer) => integer as f64,
        Number::Float(float) => float,
        Number::Big(_) => return None,
    };
    ((0.0..9e15).contains(&number) && number.fract() == 0.0).then_some(number as u64)
}

/// What a message's metadata says of it.
#[derive(Clone, Copy, Default)]
pub struct Said<'a> {
    pub created: Option<Instant>,
    pub model: Option<Str<'a>>,
    pub usage: Option<Usage>,
}

impl<'a> Said<'a> {
    #[inline]
    pub fn of(message: &'a Message) -> Self {
        let mut said = Self::default();
        for member in message.metadata().into_iter().flat_map(Value::members) {
            match member.key.body() {
                b"createdAt" => said.created = instant(member.value),
                b"model" => said.model = member.value.as_str(),
                b"usage" => said.usage = Usage::of(member.value),
                _ => {}
            }
        }
        said
    }
}

/// A conversation's own times.
#[derive(Clone, Copy)]
pub struct Times {
    pub created: Option<Instant>,
    /// In a backup, the store's time.
    pub updated: Option<Instant>,
}

impl Times {
    pub fn of(conversation: &Conversation) -> Self {
        let (mut created, mut updated, mut saved) = (None, None, None);
        for member in conversation.head.fields().value().members() {
            let time = |key| member.value.get(key).and_then(instant);
            if member.key == "metadata" {
                (created, updated) = (time("createdAt"), time("updatedAt"));
            } else if member.key == STAMP {
                saved = time("updatedAt");
            }
        }
        let updated = saved.or(updated);
        Self { created, updated }
    }

    pub fn all(self) -> impl Iterator<Item = Instant> {
        self.created.into_iter().chain(self.updated)
    }
}
