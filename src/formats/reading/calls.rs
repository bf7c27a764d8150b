//! Gives calls unique ids, and finds the call that a result answers.
//!
//! ```text
//! assistant   calls 0:tide, 0:wind       ids "0" and "0~2"
//! tool        id 0, name wind            answers "0~2", by both
//! tool        no id, no name             answers "0", the first that is open
//! ```
//!
//! Of the open calls that fit, those of the latest message count, and of those the first.

use super::{Ids, own_id};
use crate::formats::Format;
use crate::formats::transcript::{Arguments, Body, Call, Part};
use crate::json::tree::{Arena, Map, Node, Pile, Text, text};

/// What a result says of its call: the source's id, and the tool's name.
type Key<'a> = (Option<Text<'a>>, Option<Text<'a>>);

struct Entry<'a> {
    call: Call<'a>,
    source_id: Option<Text<'a>>,
    message: usize,
    is_open: bool,
}

/// The calls of one key, in order.
struct Queue<'a> {
    entries: Pile<'a, usize>,
    /// For each message among them, where its entries begin and the first that may be open.
    groups: Pile<'a, (usize, usize)>,
    latest: usize,
}

pub struct CallBook<'a> {
    arena: &'a Arena,
    ids: Ids<'a>,
    entries: Pile<'a, Entry<'a>>,
    queues: Map<Key<'a>, Queue<'a>>,
    /// How many entries are queued by name too. Most records never need that.
    named: usize,
    /// The calls of the conversation that is added to, by their ids there.
    recalled: Map<Text<'a>, usize>,
}

impl<'a> CallBook<'a> {
    pub fn new(arena: &'a Arena) -> Self {
        Self {
            arena,
            ids: Ids::new(arena, "~"),
            entries: arena.pile(),
            queues: Map::default(),
            named: 0,
            recalled: Map::default(),
        }
    }

    /// Returns the call's unique id.
    pub fn add(&mut self, source_id: Node<'a>, name: Text<'a>, message: usize) -> Text<'a> {
        let source_id = own_id(source_id);
        let id = self.ids.take(
            source_id.unwrap_or_else(|| text!(self.arena, "call-{}", self.entries.len() + 1)),
        );
        self.enter(id, name, source_id, message);
        id
    }

    fn enter(&mut self, id: Text<'a>, name: Text<'a>, source_id: Option<Text<'a>>, message: usize) {
        let arguments = Arguments::Whole(Node::Absent);
        self.entries.push(Entry {
            call: Call {
                id,
                name,
                arguments,
            },
            source_id,
            message,
            is_open: true,
        });
        if source_id.is_some() {
            self.queue((source_id, None), self.entries.len() - 1);
        }
    }

    /// Notes a part of the conversation that is added to, if it is a call.
    pub(super) fn recall(&mut self, part: &Part<'a>, sent_as: &Map<Text<'a>, Text<'a>>) {
        if let Body::Call(call) = part.body {
            let (index, message) = (self.entries.len(), part.at.message.unwrap_or_default());
            let source_id = Format::hints_of(part.kept.wire)
                .get("id")
                .name()
                .unwrap_or(call.id);
            self.ids.reserve(call.id);
            self.recalled.insert(call.id, index);
            self.enter(call.id, call.name, Some(source_id), message as usize);
            // A result may also have our id for it, or the one that an export gave it.
            let sent_id = sent_as.get(&call.id).copied().filter(|&id| id != call.id);
            for alias in [Some(call.id), sent_id]
                .into_iter()
                .flatten()
                .filter(|&alias| alias != source_id)
            {
                self.queue((Some(alias), None), index);
            }
        }
    }

    pub(super) fn recall_result(&mut self, part: &Part<'a>) {
        if let Body::Result(result) = part.body
            && !result.is_preliminary
            && let Some(&index) = self.recalled.get(&result.call_id)
        {
            self.entries[index].is_open = false;
        }
    }

    fn queue(&mut self, key: Key<'a>, index: usize) {
        let queue = self.queues.entry(key, || Queue {
            entries: self.arena.pile(),
            groups: self.arena.pile(),
            latest: index,
        });
        let last = queue.entries.last().map(|&last| self.entries[last].message);
        if last != Some(self.entries[index].message) {
            queue
                .groups
                .push((queue.entries.len(), queue.entries.len()));
        }
        queue.entries.push(index);
        queue.latest = index;
    }

    fn first_open(&mut self, key: Key<'a>) -> Option<usize> {
        while key.0.is_none() | key.1.is_some() && self.named < self.entries.len() {
            let Entry {
                call, source_id, ..
            } = self.entries[self.named];
            self.queue((None, None), self.named);
            self.queue((None, Some(call.name)), self.named);
            self.queue(
                (source_id.or(Some(Text::default())), Some(call.name)),
                self.named,
            );
            self.named += 1;
        }
        let queue = self.queues.get_mut(&key)?;
        loop {
            let (start, next) = queue.groups.last_mut()?;
            match queue.entries.get(*next) {
                Some(&index) if self.entries[index].is_open => return Some(index),
                Some(_) => *next += 1,
                None => {
                    queue.entries.truncate(*start);
                    queue.groups.pop();
                }
            }
        }
    }

    /// The call of a result with this id and name, either of which it may lack.
    pub fn answer(&mut self, id: Node<'a>, name: Node<'a>) -> Option<Call<'a>> {
        let (id, name) = (own_id(id), name.filled());
        let first = self.first_open((id, name.filter(|_| id.is_none())));
        let index = match first {
            Some(index) if name.is_none_or(|name| name == self.entries[index].call.name) => first,
            // The id is a call's of another name, or was answered, or is one that no call gave.
            _ if id.is_some() => (name.and_then(|_| self.first_open((id, name))))
                .or(first)
                .or_else(|| self.queues.get(&(id, None)).map(|queue| queue.latest))
                .or_else(|| name.and_then(|_| self.first_open((Some(Text::default()), name)))),
            _ => None,
        }?;
        self.entries[index].is_open = false;
        Some(self.entries[index].call)
    }

    /// Notes that the call just added came with its result.
    pub fn close_last(&mut self) {
        if let Some(last) = self.entries.last_mut() {
            last.is_open = false;
        }
    }
}
