//! From the text of a record to its conversation.

use crate::error::{Code, Error, Result};
use crate::formats::{self, Format, Import, Kind};
use crate::json::tree::Arena;
use crate::model::Conversation;

/// What the records are.
#[derive(Clone, Copy, PartialEq)]
pub enum Reads {
    Snapshots,
    Format(&'static Format),
    /// Each says for itself.
    Any,
}

/// Reads the records of one chunk.
pub struct Reader<'a> {
    pub reads: Reads,
    pub arena: &'a mut Arena,
    /// That of the last good record, where `None` is a snapshot. It only says what to try first.
    pub format: Option<&'static Format>,
}

impl Reader<'_> {
    /// `own` is tried on a snapshot, and `imported` is given any other record.
    pub fn read<T>(
        &mut self,
        text: &[u8],
        is_id_unseen: bool,
        own: impl FnOnce() -> Result<T>,
        imported: impl FnOnce(Conversation) -> T,
    ) -> Result<T> {
        let format = match self.reads {
            Reads::Snapshots => return own().map_err(|error| self.with_advice(error, text)),
            Reads::Format(format) => Some(format),
            Reads::Any => match self.format.is_none().then(own) {
                Some(Ok(found)) => return Ok(found),
                _ => None,
            },
        };
        let options = Import {
            format,
            is_id_unseen,
            ..Import::default()
        };
        let conversation;
        (conversation, self.format) = formats::import(self.arena, text, options)?;
        Ok(imported(conversation))
    }

    /// Names the option that would read a record of another format.
    #[cold]
    fn with_advice(&mut self, error: Error, text: &[u8]) -> Error {
        if error.code == Code::OutOfMemory {
            return error;
        }
        let kind = formats::identify_text(self.arena, text)
            .ok()
            .filter(|&kind| kind != Kind::Snapshot);
        match kind.and_then(Kind::advice) {
            Some(advice) => error.noting(&format!("; this looks like {advice}")),
            None => error,
        }
    }
}
