//! The index of the ids that parts refer to. Loading needs none, so it is made on first use.

use super::{Message, Place};
use crate::json::Str;
use crate::memory::{self, Allocated};
use crate::schema::{Id, Kind, PartEntry};

/// An id that any number of parts may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reference {
    /// The call id of a result or an approval.
    CallId,
    ApprovalId,
}

impl Reference {
    fn of<'a>(self, message: &'a Message, part: &PartEntry) -> Option<Str<'a>> {
        match (self, part.kind) {
            (Self::CallId, Kind::ToolResultPart | Kind::ApprovalPart) => {
                Some(part.call_id.of(message.part_fields(part).json()))
            }
            (Self::ApprovalId, Kind::ApprovalPart) => {
                message.part_fields(part).string("approvalId")
            }
            _ => None,
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Slot {
    hash: u32,
    message: u32,
    part: u32,
}

/// Sorted. Its places count from the first of its own messages.
pub struct References(Vec<Slot>);

impl References {
    pub fn new(reference: Reference, messages: &[Message]) -> Allocated<Self> {
        let mut slots = Vec::new();
        for (message, content) in (0..).zip(messages) {
            for (part, entry) in (0..).zip(content.part_entries()) {
                if let Some(hash) = reference.of(content, entry).map(Id::hash) {
                    memory::push(
                        &mut slots,
                        Slot {
                            hash,
                            message,
                            part,
                        },
                    )?;
                }
            }
        }
        slots.sort_unstable();
        Ok(Self(slots))
    }

    /// `reference` and `messages` are those that were indexed.
    pub fn find(
        &self,
        reference: Reference,
        id: Str<'_>,
        messages: &[Message],
    ) -> impl Iterator<Item = Place> {
        let hash = Id::hash(id);
        let from = &self.0[self.0.partition_point(|slot| slot.hash < hash)..];
        (from.iter().take_while(move |slot| slot.hash == hash)).filter_map(move |slot| {
            let (message, part) = (slot.message as usize, slot.part as usize);
            let found = reference.of(&messages[message], &messages[message].part_entries()[part]);
            let part = Some(part);
            (found? == id).then_some(Place { message, part })
        })
    }
}
