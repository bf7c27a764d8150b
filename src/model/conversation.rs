//! A conversation: its own fields, and its messages.

use super::{Messages, RecordRef};
use crate::error::Result;
use crate::json::compare;
use crate::schema::{Checker, Kind, Repeats, Shape, check_version};

use std::sync::Arc;

/// How a head ends. The messages go before it.
const END: &[u8] = b"]}";

/// The canonical JSON of a conversation with its messages left out.
#[derive(Clone)]
pub struct Head(Arc<[u8]>);

impl Head {
    /// Validates the respelled JSON of a conversation whose messages were left out.
    pub fn new(mut json: Vec<u8>, repeats: Repeats) -> Result<Self> {
        check_version(&json)?;
        Checker::default().settle(Shape::Conversation, &mut json, 0, repeats)?;
        Ok(Self(json.into()))
    }

    pub fn as_ref(&self) -> RecordRef<'_> {
        RecordRef {
            kind: Kind::Conversation,
            json: &self.0,
        }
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

    /// Its canonical JSON, in pieces to be joined as they are.
    pub fn pieces(&self) -> Vec<&[u8]> {
        let mut pieces = Vec::with_capacity(8);
        pieces.push(&self.head.0[..self.head.0.len() - END.len()]);
        for (index, piece) in self.messages.pieces().enumerate() {
            pieces.extend((index > 0).then_some(&b","[..]));
            pieces.push(piece);
        }
        pieces.push(END);
        pieces
    }

    /// The length of its canonical JSON.
    pub fn size(&self) -> usize {
        self.pieces().iter().map(|piece| piece.len()).sum()
    }

    /// The id as a canonical string.
    pub fn id(&self) -> &[u8] {
        let id = self
            .head
            .as_ref()
            .get(const { Kind::Conversation.field("id") });
        id.expect("a conversation has an id")
    }

    pub fn equals(&self, other: &Self) -> bool {
        let mut pairs = self.messages.iter().zip(other.messages.iter());
        self.messages.len() == other.messages.len()
            && self.head.as_ref().equals(other.head.as_ref())
            && pairs.all(|(a, b)| std::ptr::eq(a.json(), b.json()) || a.as_ref().equals(b.as_ref()))
    }

    pub fn hash(&self) -> u64 {
        let hashes = self.messages.iter().map(|message| message.as_ref().hash());
        hashes.fold(self.head.as_ref().hash(), |sum, hash| {
            compare::mix((sum, hash))
        })
    }
}
