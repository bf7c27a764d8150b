//! The index of the ids and call ids that a list of messages declares.

use super::Message;
use crate::error::{Code, Error, Result};
use crate::json::{Str, describe};
use crate::memory::{self, OutOfMemory};
use crate::schema::{Id, Kind};
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

/// Messages and parts share one namespace of ids. Tool calls have their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Namespace {
    Id,
    CallId,
}

/// A message, or a part of it. Places are ordered as they stand in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub message: usize,
    pub part: Option<usize>,
}

impl Place {
    pub fn steps(self) -> String {
        format!(".messages[{}]{}", self.message, self.part_step())
    }

    fn part_step(self) -> String {
        (self.part).map_or_else(String::new, |part| format!(".parts[{part}]"))
    }
}

/// An id with its hash.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub namespace: Namespace,
    pub id: Str<'a>,
    hash: u32,
}

impl<'a> Name<'a> {
    #[inline]
    pub fn new(namespace: Namespace, id: Str<'a>) -> Self {
        let hash = Id::hash(id);
        Self {
            namespace,
            id,
            hash,
        }
    }

    /// The error for declaring it in both places.
    #[cold]
    pub fn clash(self, a: Place, b: Place, steps: fn(Place) -> String) -> Error {
        let (code, key) = match self.namespace {
            Namespace::Id => (Code::DuplicateId, "id"),
            Namespace::CallId => (Code::DuplicateCallId, "callId"),
        };
        let (id, first) = (describe::quote(self.id), steps(a.min(b)));
        let reason = format!("the {key} {id} is already used at ${first}.{key}");
        Error::new(code, reason).within(&format!("{}.{key}", steps(a.max(b))))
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
    mut visit: impl FnMut(Use, Name<'a>, Option<usize>) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let json = message.with_slack();
    let name = |namespace, id: Id, record| Name {
        namespace,
        id: id.of(record),
        hash: id.hash,
    };
    visit(
        Use::Declares,
        name(Namespace::Id, message.entry.id, json),
        None,
    )?;
    for (index, part) in message.part_entries().iter().enumerate() {
        let json = part.span.of(json);
        visit(
            Use::Declares,
            name(Namespace::Id, part.id, json),
            Some(index),
        )?;
        let usage = match part.kind {
            Kind::ToolCallPart => Use::Declares,
            Kind::ToolResultPart | Kind::ApprovalPart => Use::RefersTo,
            _ => continue,
        };
        visit(
            usage,
            name(Namespace::CallId, part.call_id, json),
            Some(index),
        )?;
    }
    Ok(())
}

/// The ids stay in their messages.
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
    fn matches(self, name: Name<'_>, messages: &[Message]) -> bool {
        self.hash == name.hash && self.id(name.namespace, messages) == name.id
    }

    fn id(self, namespace: Namespace, messages: &[Message]) -> Str<'_> {
        let Place { message, part } = self.place();
        let message = &messages[message];
        let Some(part) = part.map(|index| &message.part_entries()[index]) else {
            return message.id();
        };
        let id = match namespace {
            Namespace::Id => part.id,
            Namespace::CallId => part.call_id,
        };
        id.of(part.span.of(message.with_slack()))
    }
}

/// The table takes its bucket from the low bits of a hash and its tag from the high ones.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// Its places count from the first of its own messages.
pub struct Index([HashTable<Slot>; 2]);

impl Index {
    /// Also returns the places whose call ids no earlier call among `messages` declares.
    pub fn new(
        messages: &[Message],
        clash: impl Fn(Name<'_>, Place, Place) -> Error,
    ) -> Result<(Self, Vec<Place>)> {
        let (mut ids, mut calls) = (messages.len(), 0);
        for part in messages.iter().flat_map(Message::part_entries) {
            (ids, calls) = (
                ids + 1,
                calls + usize::from(part.kind == Kind::ToolCallPart),
            );
        }
        let mut tables = [HashTable::new(), HashTable::new()];
        for (table, size) in tables.iter_mut().zip([ids, calls]) {
            let reserved = table.try_reserve(size, |slot: &Slot| widen(slot.hash));
            reserved.map_err(OutOfMemory::from)?;
        }
        let mut unresolved = Vec::new();
        for (message, content) in messages.iter().enumerate() {
            each_id(
                content,
                #[inline(always)]
                |usage, name, part| {
                    let table: &mut HashTable<Slot> = &mut tables[name.namespace as usize];
                    let matches = |slot: &Slot| slot.matches(name, messages);
                    if usage == Use::RefersTo {
                        if table.find(widen(name.hash), matches).is_none() {
                            memory::push(&mut unresolved, Place { message, part })?;
                        }
                        return Ok(());
                    }
                    match table.entry(widen(name.hash), matches, |slot| widen(slot.hash)) {
                        Entry::Vacant(vacant) => {
                            vacant.insert(Slot {
                                hash: name.hash,
                                message: message as u32,
                                part: part.map_or(0, |part| part as u32 + 1),
                            });
                            Ok(())
                        }
                        Entry::Occupied(first) => {
                            Err(clash(name, first.get().place(), Place { message, part }))
                        }
                    }
                },
            )?;
        }
        Ok((Self(tables), unresolved))
    }

    /// `messages` are those that were indexed.
    pub fn find(&self, name: Name<'_>, messages: &[Message]) -> Option<Place> {
        let table = &self.0[name.namespace as usize];
        let slot = table.find(widen(name.hash), |slot| slot.matches(name, messages));
        slot.map(|slot| slot.place())
    }
}

/// Refuses a message whose own ids clash, which no conversation could hold.
#[inline]
pub fn refuse_own_clash(message: &Message) -> Result<()> {
    const FEW: usize = 8;
    let parts = message.part_entries();
    let may_clash = |n: usize| {
        let (part, is_call) = (&parts[n], parts[n].kind == Kind::ToolCallPart);
        part.id.hash == message.entry.id.hash
            || parts[..n].iter().any(|other| {
                other.id.hash == part.id.hash
                    || (is_call && other.call_id.hash == part.call_id.hash)
            })
    };
    if parts.len() <= FEW && !(0..parts.len()).any(may_clash) {
        return Ok(());
    }
    let clash = |name: Name<'_>, a, b| name.clash(a, b, Place::part_step);
    Index::new(std::slice::from_ref(message), clash).map(drop)
}
