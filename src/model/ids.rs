//! Messages with an index of their ids and call ids.

use super::Message;
use super::chain::Chain;
use crate::error::Error;
use crate::schema::{Id, Kind};
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

/// Messages and parts share one namespace of ids. Tool calls have their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Namespace {
    Id,
    CallId,
}

/// A message, or a part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub message: usize,
    pub part: Option<usize>,
}

/// An id as a canonical string, with its hash.
#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub namespace: Namespace,
    pub id: &'a [u8],
    hash: u32,
}

impl<'a> Key<'a> {
    #[inline]
    pub fn new(namespace: Namespace, id: &'a [u8]) -> Self {
        let hash = Id::hash(id);
        Self {
            namespace,
            id,
            hash,
        }
    }
}

/// What a message does with an id.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Declares,
    RefersTo,
}

/// Calls `visit` with each id in `message` and the part that holds it, until it fails.
#[inline(always)]
pub fn each_id<'a, E>(
    message: &'a Message,
    mut visit: impl FnMut(Use, Key<'a>, Option<usize>) -> Result<(), E>,
) -> Result<(), E> {
    let json = message.json();
    let key = |namespace, id, hash| Key {
        namespace,
        id,
        hash,
    };
    visit(
        Use::Declares,
        key(Namespace::Id, message.id(), message.id_hash()),
        None,
    )?;
    for (index, part) in message.part_entries().iter().enumerate() {
        let json = part.span.of(json);
        let id = key(Namespace::Id, part.id.span.of(json), part.id.hash);
        visit(Use::Declares, id, Some(index))?;
        let usage = match part.kind {
            Kind::ToolCallPart => Use::Declares,
            Kind::ToolResultPart | Kind::ApprovalPart => Use::RefersTo,
            _ => continue,
        };
        let call_id = key(
            Namespace::CallId,
            part.call_id.span.of(json),
            part.call_id.hash,
        );
        visit(usage, call_id, Some(index))?;
    }
    Ok(())
}

/// The ids stay in their messages. With the hash at hand, merging tables never has to read them.
#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    message: u32,
    /// The part's index plus one, or zero for the message itself.
    part: u32,
}

impl Slot {
    fn place(self) -> Place {
        Place {
            message: self.message as usize,
            part: self.part.checked_sub(1).map(|part| part as usize),
        }
    }

    #[inline]
    fn matches(self, key: Key<'_>, messages: &[Message]) -> bool {
        self.hash == key.hash && self.id(key.namespace, messages) == key.id
    }

    fn id(self, namespace: Namespace, messages: &[Message]) -> &[u8] {
        let Place { message, part } = self.place();
        let message = &messages[message];
        let Some(part) = part.map(|index| &message.part_entries()[index]) else {
            return message.id();
        };
        let span = match namespace {
            Namespace::Id => part.id.span,
            Namespace::CallId => part.call_id.span,
        };
        span.of(part.span.of(message.json()))
    }
}

/// The table takes its bucket from the low bits of a hash and its tag from the high ones.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// An id that is declared twice.
pub struct Clash {
    pub namespace: Namespace,
    pub id: Vec<u8>,
    pub first: Place,
    pub second: Place,
}

pub struct Segment {
    pub messages: Vec<Message>,
    /// Whether each message adjoins the next, as after a load. Saving is then one copy.
    pub is_joined: bool,
    pub chain: Chain,
    tables: [HashTable<Slot>; 2],
}

impl Segment {
    /// Indexes `messages`. Also returns the places whose call ids no earlier call declares.
    pub fn new(
        messages: Vec<Message>,
        explain: impl Fn(Clash) -> Error,
    ) -> Result<(Self, Vec<Place>), Error> {
        let parts = || messages.iter().flat_map(Message::part_entries);
        let calls = parts()
            .filter(|part| part.kind == Kind::ToolCallPart)
            .count();
        let mut tables = [HashTable::new(), HashTable::new()];
        for (table, size) in tables
            .iter_mut()
            .zip([messages.len() + parts().count(), calls])
        {
            let reserved = table.try_reserve(size, |slot: &Slot| widen(slot.hash));
            reserved.map_err(|_| Error::out_of_memory())?;
        }
        let mut unresolved = Vec::new();
        for (message, content) in messages.iter().enumerate() {
            each_id(
                content,
                #[inline(always)]
                |usage, key, part| {
                    let table: &mut HashTable<Slot> = &mut tables[key.namespace as usize];
                    let matches = |slot: &Slot| slot.matches(key, &messages);
                    if usage == Use::RefersTo {
                        if table.find(widen(key.hash), matches).is_none() {
                            unresolved.push(Place { message, part });
                        }
                        return Ok(());
                    }
                    match table.entry(widen(key.hash), matches, |slot| widen(slot.hash)) {
                        Entry::Vacant(vacant) => {
                            vacant.insert(Slot {
                                hash: key.hash,
                                message: message as u32,
                                part: part.map_or(0, |part| part as u32 + 1),
                            });
                            Ok(())
                        }
                        Entry::Occupied(first) => Err(explain(Clash {
                            namespace: key.namespace,
                            id: key.id.to_vec(),
                            first: first.get().place(),
                            second: Place { message, part },
                        })),
                    }
                },
            )?;
        }
        Ok((Self::of(messages, tables, Chain::default()), unresolved))
    }

    /// Joins the first so many messages of each segment, whose ids are known to differ.
    pub fn merge<'a>(pieces: impl Iterator<Item = (&'a Self, usize)> + Clone) -> Self {
        let mut messages = Vec::with_capacity(pieces.clone().map(|piece| piece.1).sum());
        let capacity = |table: usize| {
            pieces
                .clone()
                .map(|piece| piece.0.tables[table].len())
                .sum()
        };
        let mut tables = [0, 1].map(|table| HashTable::with_capacity(capacity(table)));
        for (segment, length) in pieces.clone() {
            for (table, slots) in tables.iter_mut().zip(&segment.tables) {
                for &slot in slots.iter().filter(|slot| (slot.message as usize) < length) {
                    let message = slot.message + messages.len() as u32;
                    let moved = Slot { message, ..slot };
                    table.insert_unique(widen(slot.hash), moved, |slot| widen(slot.hash));
                }
            }
            messages.extend_from_slice(&segment.messages[..length]);
        }
        let chain = Chain::joined(pieces.map(|(segment, length)| (&segment.chain, length)));
        Self::of(messages, tables, chain)
    }

    fn of(messages: Vec<Message>, tables: [HashTable<Slot>; 2], chain: Chain) -> Self {
        let is_joined = messages.is_sorted_by(Message::adjoins);
        Self {
            messages,
            is_joined,
            chain,
            tables,
        }
    }

    pub fn find(&self, key: Key<'_>) -> Option<Place> {
        let table = &self.tables[key.namespace as usize];
        let slot = table.find(widen(key.hash), |slot| slot.matches(key, &self.messages));
        slot.map(|slot| slot.place())
    }
}
