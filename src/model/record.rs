//! Any one of the four shapes of record.

use super::{Conversation, Data, Fields, Message, Part};
use crate::json::Value;
use crate::memory::Allocated;
use crate::schema::{Field, Kind};

/// The tag is a word of its own, since one that hides in a field makes every move piecemeal.
#[derive(Clone)]
#[repr(usize)]
pub enum Record {
    Conversation(Conversation),
    Message(Message),
    Part(Part),
    Data(Data),
}

impl Record {
    #[inline(always)]
    pub fn kind(&self) -> Kind {
        match self {
            Self::Conversation(_) => Kind::Conversation,
            Self::Message(_) => Kind::ConversationMessage,
            Self::Part(part) => part.kind(),
            Self::Data(data) => data.kind,
        }
    }

    /// Its own fields. A conversation's messages are not among them.
    #[inline]
    pub fn fields(&self) -> Fields<'_> {
        match self {
            Self::Conversation(conversation) => conversation.head.fields(),
            Self::Message(message) => message.fields(),
            Self::Part(part) => part.fields(),
            Self::Data(data) => data.fields(),
        }
    }

    /// A field's value, if it is set.
    #[inline(always)]
    pub fn get(&self, field: &Field) -> Option<Value<'_>> {
        match self {
            Self::Part(part) => part.get(field),
            Self::Message(message) if field.key == "id" => Some(message.id_value()),
            _ => self.fields().get(field),
        }
    }

    pub fn equals(&self, other: &Self) -> Allocated<bool> {
        match (self, other) {
            (Self::Conversation(a), Self::Conversation(b)) => a.equals(b),
            _ => self.fields().equals(other.fields()),
        }
    }

    pub fn hash(&self) -> u64 {
        match self {
            Self::Conversation(conversation) => conversation.hash(),
            _ => self.fields().hash(),
        }
    }
}
