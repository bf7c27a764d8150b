//! What an operation is, and what it is given.

use crate::error::Result;
use crate::formats::Digest;
use crate::json::tree::Arena;
use crate::model::Conversation;

/// Workers call it side by side, each with the partial result of its own chunk.
pub trait Operation: Send + Sync + 'static {
    type Partial: Default + Send;

    fn needs(&self) -> Needs {
        Needs::Whole
    }

    /// Whether one that needs only [`Needs::Content`] needs this conversation's id after all.
    fn needs_id_of(&self, _: &Conversation) -> bool {
        false
    }

    /// An error makes the record a bad one, and must leave `partial` as it was unless memory ran out.
    fn add(&self, partial: &mut Self::Partial, record: Record<'_>, arena: &mut Arena)
    -> Result<()>;

    /// Roughly how much memory a partial result holds.
    fn weight(partial: &Self::Partial) -> usize;
}

/// How much of a record has to be made, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Needs {
    /// Only whether it is valid.
    Verdict,
    /// The conversation, but not the id that an import would have to work out.
    Content,
    Whole,
    /// One that outlives its chunk.
    ToKeep,
}

#[derive(Clone, Copy)]
pub struct Origin {
    pub source: usize,
    pub line: usize,
    /// Its place among the records of the chunk, from 1.
    pub number: u64,
}

/// A good record that was selected.
pub struct Record<'a> {
    pub conversation: Conversation,
    pub origin: Origin,
    pub format: &'static str,
    /// Of its content, if duplicates are dropped.
    pub digest: Option<Digest>,
    /// As its source has it.
    pub text: &'a [u8],
}
