//! A conversation: its own fields, and its messages.

use super::block::Block;
use super::{Fields, Messages};
use crate::json::{Str, compare};
use crate::memory::Allocated;
use crate::schema::Kind;
use std::sync::Arc;

/// How a head ends. The messages go before it.
const END: &[u8] = b"]}";

/// The canonical JSON of a conversation with its messages left out.
#[derive(Clone)]
pub struct Head {
    pub(super) block: Block,
    pub(super) length: usize,
}

impl Head {
    #[inline]
    pub fn fields(&self) -> Fields<'_> {
        Fields::new(Kind::Conversation, &self.block.text()[..self.length])
    }
}

#[derive(Clone)]
pub struct Conversation {
    pub head: Head,
    pub messages: Arc<Messages>,
}

impl Conversation {
    pub fn with_messages(&self, messages: Messages) -> Self {
        Self {
            head: self.head.clone(),
            messages: Arc::new(messages),
        }
    }

    /// Gives its canonical JSON in pieces, to be joined as they are.
    #[inline]
    pub fn write<E>(&self, mut write: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let head = self.head.fields().json();
        write(&head[..head.len() - END.len()])?;
        let mut is_first = true;
        self.messages.try_for_each_piece(|piece| {
            if !std::mem::take(&mut is_first) {
                write(b",")?;
            }
            write(piece)
        })?;
        write(END)
    }

    /// The length of its canonical JSON.
    pub fn size(&self) -> usize {
        self.head.length + self.messages.size() + self.messages.len().saturating_sub(1)
    }

    pub fn id(&self) -> Str<'_> {
        let id = self.head.fields().string("id");
        id.expect("a conversation has an id")
    }

    /// The name in the call that has this id.
    pub fn tool_name(&self, call_id: Str<'_>) -> Option<Str<'_>> {
        let place = self.messages.place_of_call(call_id)?;
        let message = self.messages.get(place.message)?;
        let call = &message.part_entries()[place.part?];
        Some(call.tool_name(message.part_fields(call).json()))
    }

    pub fn equals(&self, other: &Self) -> Allocated<bool> {
        if self.messages.len() != other.messages.len() {
            return Ok(false);
        }
        for (a, b) in self.messages.iter().zip(other.messages.iter()) {
            if !std::ptr::eq(a.json(), b.json()) && !a.fields().equals(b.fields())? {
                return Ok(false);
            }
        }
        self.head.fields().equals(other.head.fields())
    }

    pub fn hash(&self) -> u64 {
        let hashes = self.messages.iter().map(|message| message.fields().hash());
        hashes.fold(self.head.fields().hash(), |sum, hash| {
            compare::mix((sum, hash))
        })
    }
}
