//! Counting what conversations hold.

use super::counted::{Counted, Each, Map, Name, Plain, counted, entry_of, plain, write_all};
use super::{Needs, Operation, Record};
use crate::error::Result;
use crate::formats::Format;
use crate::json::tree::Arena;
use crate::json::{Value, Writer};
use crate::memory::{self, Allocated};
use crate::model::calls::calls_of;
use crate::model::conventions::{Instant, Said, Times};
use crate::model::{Conversation, Message};
use crate::schema::Kind;
use crate::schema::table::{MESSAGE_STATUSES, ROLES};
use std::cmp::Reverse;
use std::sync::{Mutex, PoisonError};

/// How many of the largest conversations are named.
const LARGEST: usize = 10;
/// Stands for the model of a response that names none.
const UNKNOWN: &[u8] = b"\"unknown\"";

counted! {
    pub struct Stats {
        roles: Each<{ ROLES.len() }>,
        statuses: Each<{ MESSAGE_STATUSES.len() }>,
        known_parts: Each<{ Kind::ALL.len() }>,
        unknown_parts: Map<Name, u64>,
        tools: Map<Name, ToolCounts>,
        tokens: Map<Name, TokenCounts>,
        span: Span,
        unanswered_calls: u64,
        pending_approvals: u64,
        inline_bytes: u64,
        /// How many conversations have each size. This gives exact percentiles, and stays small:
        /// `n` different sizes take `n * n / 2` bytes of input.
        sizes: Map<u64, u64>,
        largest: Largest,
    }
}

counted! {
    struct ToolCounts {
        calls: u64,
        /// Calls whose last final result is an error.
        errors: u64,
        /// Calls from a format that does not say whether they failed.
        unknown: u64,
    }
}

counted! {
    struct TokenCounts {
        responses: u64,
        input_tokens: u64,
        output_tokens: u64,
        cached_input_tokens: u64,
        reasoning_tokens: u64,
    }
}

plain! {
    /// It is empty while its end lies before its start.
    struct Span {
        earliest: Instant,
        latest: Instant,
    }
}

impl Default for Span {
    fn default() -> Self {
        Self {
            earliest: Instant::MAX,
            latest: Instant::MIN + 1,
        }
    }
}

impl Span {
    fn add(&mut self, time: Instant) {
        (self.earliest, self.latest) = (self.earliest.min(time), self.latest.max(time));
    }
}

impl Counted for Span {
    fn merge(&mut self, later: Self) -> Allocated {
        (self.earliest, self.latest) = (
            self.earliest.min(later.earliest),
            self.latest.max(later.latest),
        );
        Ok(())
    }
}

plain! {
    struct Large {
        size: u64,
        id: Name,
        source: u64,
        line: u64,
    }
}

#[derive(Default)]
struct Largest(Vec<Large>);

impl Plain for Largest {
    fn write(&self, out: &mut Writer) -> Allocated {
        write_all(&self.0, out)
    }

    fn read(json: Value<'_>) -> Option<Self> {
        json.elements()
            .take(LARGEST)
            .map(Large::read)
            .collect::<Option<_>>()
            .map(Self)
    }
}

impl Counted for Largest {
    /// The sort keeps the input order among equals.
    fn merge(&mut self, later: Self) -> Allocated {
        self.0.extend(later.0);
        self.0.sort_by_key(|large| Reverse(large.size));
        self.0.truncate(LARGEST);
        Ok(())
    }
}

#[derive(Default)]
pub struct Count {
    /// The largest sizes that any worker has met.
    leaders: Mutex<[usize; LARGEST]>,
}

impl Operation for Count {
    type Partial = Stats;

    fn needs(&self) -> Needs {
        Needs::Content
    }

    /// It does if the conversation may be among the largest in the end.
    fn needs_id_of(&self, conversation: &Conversation) -> bool {
        let mut sizes = self.leaders.lock().unwrap_or_else(PoisonError::into_inner);
        let is_leading = conversation.size() >= sizes[0];
        if is_leading {
            sizes[0] = conversation.size();
            sizes.sort_unstable();
        }
        is_leading
    }

    fn add(&self, stats: &mut Stats, record: Record<'_>, _: &mut Arena) -> Result<()> {
        let Record {
            conversation,
            origin,
            ..
        } = record;
        Times::of(&conversation)
            .all()
            .for_each(|time| stats.span.add(time));
        let calls = stats.known_parts.0[Kind::ToolCallPart as usize];
        for message in conversation.messages.iter() {
            stats.add_message(message)?;
        }
        if stats.known_parts.0[Kind::ToolCallPart as usize] > calls {
            stats.add_calls(&conversation)?;
        }
        let size = conversation.size() as u64;
        stats
            .sizes
            .try_reserve(1)
            .map_err(memory::OutOfMemory::from)?;
        *stats.sizes.entry(size).or_default() += 1;
        if stats
            .largest
            .0
            .get(LARGEST - 1)
            .is_none_or(|last| size > last.size)
        {
            let id = memory::concat(&[conversation.id().raw()])?;
            let (source, line) = (origin.source as u64, origin.line as u64);
            stats.largest.merge(Largest(vec![Large {
                size,
                id,
                source,
                line,
            }]))?;
        }
        Ok(())
    }

    fn weight(stats: &Stats) -> usize {
        let names = (stats.tools.keys())
            .chain(stats.unknown_parts.keys())
            .chain(stats.tokens.keys());
        let ids = stats.largest.0.iter().map(|large| &large.id);
        32 * stats.sizes.len() + names.chain(ids).map(|name| 96 + name.len()).sum::<usize>()
    }
}

impl Stats {
    fn add_message(&mut self, message: &Message) -> Allocated {
        self.roles.0[message.role()] += 1;
        self.statuses.0[message.status()] += 1;
        let said = Said::of(message);
        said.created
            .into_iter()
            .for_each(|time| self.span.add(time));
        if let Some(usage) = said.usage {
            entry_of(
                &mut self.tokens,
                said.model.map_or(UNKNOWN, |model| model.raw()),
            )?
            .merge(TokenCounts {
                responses: 1,
                input_tokens: usage.input.unwrap_or_default(),
                output_tokens: usage.output.unwrap_or_default(),
                cached_input_tokens: usage.cached_input.unwrap_or_default(),
                reasoning_tokens: usage.reasoning.unwrap_or_default(),
            })?;
        }
        for entry in message.part_entries() {
            self.known_parts.0[entry.kind as usize] += 1;
            let part = || message.part_fields(entry);
            match entry.kind {
                Kind::TextPart | Kind::ToolCallPart | Kind::ToolResultPart => {}
                Kind::ApprovalPart => self.pending_approvals += u64::from(entry.is_pending),
                Kind::UnknownPart => {
                    let name = part().string("type").map_or(UNKNOWN, |name| name.raw());
                    *entry_of(&mut self.unknown_parts, name)? += 1;
                }
                _ => self.inline_bytes += part().inline_size().unwrap_or_default() as u64,
            }
        }
        Ok(())
    }

    fn add_calls(&mut self, conversation: &Conversation) -> Allocated {
        // A message's calls come in a row, and its hints may be long.
        let mut last: Option<(&Message, bool)> = None;
        for call in calls_of(conversation)? {
            let known = last.filter(|(message, _)| std::ptr::eq(*message, call.message));
            let has_flag = || Format::of_message(call.message).is_none_or(Format::has_error_flag);
            let (_, has_flag) = *last.insert(known.unwrap_or_else(|| (call.message, has_flag())));
            let is_error = call.is_error == Some(true);
            let tool = entry_of(&mut self.tools, call.tool.raw())?;
            tool.calls += 1;
            tool.errors += u64::from(is_error);
            tool.unknown += u64::from(!is_error && !has_flag);
            self.unanswered_calls += u64::from(call.is_error.is_none());
        }
        Ok(())
    }

    /// Places the counts of a shard in its run.
    pub fn shift(&mut self, sources: u64, lines: u64) {
        for large in &mut self.largest.0 {
            (large.source, large.line) = (large.source + sources, large.line + lines);
        }
    }
}
