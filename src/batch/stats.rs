//! Counting what conversations hold.

use crate::formats::Format;
use crate::memory::{self, Allocated};
use crate::model::{Conversation, Fields};
use crate::schema::Kind;
use crate::schema::table::{MESSAGE_STATUSES, ROLES};
use hashbrown::HashMap;
use std::cmp::Reverse;
use std::sync::{Mutex, PoisonError};

type Map<K, V> = HashMap<K, V, foldhash::fast::RandomState>;

/// How many of the largest conversations are named.
pub const LARGEST: usize = 10;

pub struct Large {
    pub size: usize,
    pub source: usize,
    pub line: usize,
    pub id: Vec<u8>,
}

/// The largest sizes that any worker has met.
#[derive(Default)]
pub struct Leaders(Mutex<[usize; LARGEST]>);

impl Leaders {
    /// Whether a conversation of this size may be among the largest in the end.
    pub fn admit(&self, size: usize) -> bool {
        let mut sizes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_admitted = size >= sizes[0];
        if is_admitted {
            sizes[0] = size;
            sizes.sort_unstable();
        }
        is_admitted
    }
}

#[derive(Clone, Copy, Default)]
pub struct ToolCounts {
    pub calls: u64,
    /// Calls whose last final result is an error.
    pub errors: u64,
    /// Calls from a format that does not say whether they failed.
    pub unknown: u64,
}

/// Names are canonical strings.
#[derive(Default)]
pub struct Stats {
    pub roles: [u64; ROLES.len()],
    pub statuses: [u64; MESSAGE_STATUSES.len()],
    pub known_parts: [u64; Kind::ALL.len()],
    pub unknown_parts: Map<Vec<u8>, u64>,
    pub tools: Map<Vec<u8>, ToolCounts>,
    pub unanswered_calls: u64,
    pub pending_approvals: u64,
    pub inline_bytes: u64,
    /// How many conversations have each size. This gives exact percentiles, and stays small:
    /// `n` different sizes take `n * n / 2` bytes of input.
    pub sizes: Map<usize, u64>,
    pub largest: Vec<Large>,
}

/// The entry of `name`, which is added if it is new.
fn entry_of<'a, V: Default>(map: &'a mut Map<Vec<u8>, V>, name: &[u8]) -> Allocated<&'a mut V> {
    if !map.contains_key(name) {
        memory::check()?;
        map.try_reserve(1)?;
        map.insert(memory::concat(&[name])?, V::default());
    }
    Ok(map.get_mut(name).expect("it was just added"))
}

impl Stats {
    pub fn add(&mut self, conversation: &Conversation, source: usize, line: usize) -> Allocated {
        let mut calls = Vec::new();
        let mut has_failed = Map::default();
        for message in conversation.messages.iter() {
            self.roles[message.role()] += 1;
            self.statuses[message.status()] += 1;
            let no_error = || {
                Format::of_message(message)
                    .is_none_or(Format::has_error_flag)
                    .then_some(false)
            };
            for entry in message.part_entries() {
                self.known_parts[entry.kind as usize] += 1;
                if entry.kind == Kind::TextPart {
                    continue;
                }
                let part = message.part_fields(entry);
                let call_id = entry.call_id.of(part.json());
                match entry.kind {
                    Kind::ToolCallPart => memory::push(
                        &mut calls,
                        (call_id, entry.tool_name(part.json()), no_error()),
                    )?,
                    Kind::ToolResultPart if entry.is_preliminary => {}
                    Kind::ToolResultPart => {
                        has_failed.try_reserve(1)?;
                        has_failed
                            .insert(call_id, entry.is_error.then_some(true).or_else(no_error));
                    }
                    Kind::ApprovalPart => self.pending_approvals += u64::from(entry.is_pending),
                    _ => self.add_part(part)?,
                }
            }
        }
        for (call_id, name, unanswered) in calls {
            let has_failed = has_failed.get(&call_id);
            let tool = entry_of(&mut self.tools, name.raw())?;
            tool.calls += 1;
            tool.errors += u64::from(has_failed == Some(&Some(true)));
            tool.unknown += u64::from(has_failed.unwrap_or(&unanswered).is_none());
            self.unanswered_calls += u64::from(has_failed.is_none());
        }
        let size = conversation.size();
        self.sizes.try_reserve(1)?;
        *self.sizes.entry(size).or_default() += 1;
        if self
            .largest
            .get(LARGEST - 1)
            .is_none_or(|last| size > last.size)
        {
            let id = memory::concat(&[conversation.id().raw()])?;
            self.rank([Large {
                size,
                source,
                line,
                id,
            }]);
        }
        Ok(())
    }

    fn add_part(&mut self, part: Fields<'_>) -> Allocated {
        match part
            .string("type")
            .filter(|_| part.kind() == Kind::UnknownPart)
        {
            Some(name) => *entry_of(&mut self.unknown_parts, name.raw())? += 1,
            None => self.inline_bytes += part.inline_size().unwrap_or_default() as u64,
        }
        Ok(())
    }

    /// Candidates come in input order, which the sort keeps among equals.
    fn rank(&mut self, candidates: impl IntoIterator<Item = Large>) {
        self.largest.extend(candidates);
        self.largest.sort_by_key(|large| Reverse(large.size));
        self.largest.truncate(LARGEST);
    }

    pub fn merge(&mut self, other: Self) -> Allocated {
        self.unknown_parts.try_reserve(other.unknown_parts.len())?;
        self.tools.try_reserve(other.tools.len())?;
        self.sizes.try_reserve(other.sizes.len())?;
        let add =
            |sums: &mut [u64], more: &[u64]| sums.iter_mut().zip(more).for_each(|(a, b)| *a += b);
        add(&mut self.roles, &other.roles);
        add(&mut self.statuses, &other.statuses);
        add(&mut self.known_parts, &other.known_parts);
        for (name, count) in other.unknown_parts {
            *self.unknown_parts.entry(name).or_default() += count;
        }
        for (name, counts) in other.tools {
            let tool = self.tools.entry(name).or_default();
            tool.calls += counts.calls;
            tool.errors += counts.errors;
            tool.unknown += counts.unknown;
        }
        for (size, count) in other.sizes {
            *self.sizes.entry(size).or_default() += count;
        }
        self.unanswered_calls += other.unanswered_calls;
        self.pending_approvals += other.pending_approvals;
        self.inline_bytes += other.inline_bytes;
        self.rank(other.largest);
        Ok(())
    }

    /// Roughly how much memory it holds.
    pub fn weight(&self) -> usize {
        let names = self.tools.keys().chain(self.unknown_parts.keys());
        let ids = self.largest.iter().map(|large| &large.id);
        32 * self.sizes.len() + names.chain(ids).map(|name| 64 + name.len()).sum::<usize>()
    }
}
