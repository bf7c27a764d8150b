//! Writing conversations one after another: as JSON Lines, or as Markdown.

use super::{Needs, Operation, Record};
use crate::error::Result;
use crate::formats::{Writes, markdown};
use crate::json::Writer;
use crate::json::tree::Arena;
use crate::memory;
use std::collections::BTreeMap;

pub enum Write {
    Snapshots,
    Format(Writes),
    Markdown,
}

#[derive(Default)]
pub struct Written {
    pub text: Writer,
    pub count: u64,
    /// What the format could not hold, by kind.
    pub losses: BTreeMap<String, u64>,
}

impl Operation for Write {
    type Partial = Written;

    fn needs(&self) -> Needs {
        match self {
            Self::Format(writes) if !writes.format.writes_id() => Needs::Content,
            _ => Needs::Whole,
        }
    }

    fn add(&self, written: &mut Written, record: Record<'_>, arena: &mut Arena) -> Result<()> {
        let (conversation, out) = (&record.conversation, &mut written.text);
        match self {
            Self::Snapshots => conversation.write(|piece| out.raw(piece))?,
            Self::Markdown => markdown::write(arena, conversation, out)?,
            Self::Format(writes) => {
                for loss in writes.write(arena, conversation, out)? {
                    memory::check()?;
                    *written.losses.entry(loss.kind()).or_default() += 1;
                }
            }
        }
        written.count += 1;
        Ok(out.byte(b'\n')?)
    }

    fn weight(written: &Written) -> usize {
        2 * written.text.len() + 512 * written.losses.len()
    }
}
