//! Handing the conversations to the caller.

use super::{Needs, Operation, Origin, Record};
use crate::error::Result;
use crate::json::tree::Arena;
use crate::memory;
use crate::model::Conversation;

pub struct Load {
    /// Whether the caller may yet find a record bad, and want its text for the rejects.
    pub keeps_text: bool,
}

pub struct Loaded {
    pub conversation: Conversation,
    pub origin: Origin,
    pub format: &'static str,
    /// It ends in a line break.
    pub text: Vec<u8>,
}

impl Operation for Load {
    type Partial = Vec<Loaded>;

    fn needs(&self) -> Needs {
        Needs::ToKeep
    }

    fn add(&self, all: &mut Vec<Loaded>, record: Record<'_>, _: &mut Arena) -> Result<()> {
        let Record {
            conversation,
            origin,
            format,
            text,
            ..
        } = record;
        let text = match self.keeps_text {
            true => memory::concat(&[text.strip_suffix(b"\n").unwrap_or(text), b"\n"])?,
            false => Vec::new(),
        };
        Ok(memory::push(
            all,
            Loaded {
                conversation,
                origin,
                format,
                text,
            },
        )?)
    }

    fn weight(all: &Vec<Loaded>) -> usize {
        all.iter()
            .map(|each| 512 + 2 * each.conversation.size() + each.text.len())
            .sum()
    }
}
