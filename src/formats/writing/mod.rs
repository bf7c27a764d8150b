//! What the writers share: putting back what a source held, mending what a provider would refuse, and
//! reporting what a format cannot hold.
//!
//! A writer also runs during an import, and is then *learning*: [`Writing::settle`] notes how the
//! source differs, and [`Writing::may_mend`] notes a defect where it would otherwise allow its mending.

pub mod arrange;
mod calls;
pub mod chat;
pub mod files;
pub mod fold;
mod loss;
mod names;
pub mod outputs;
mod rules;
mod signer;
mod tools;

pub use calls::{Aliases, Calls, Sent, aliases};
pub use loss::{HAS_ERROR_FLAG, Loss};
pub use rules::Rules;
pub use signer::Signer;
pub use tools::{Tool, Tools};

use super::defect::Defect;
use super::hints::{Damaged, ITEM, Kept, residue};
use super::transcript::{At, Message, Part, Transcript, open};
use super::{Export, Format, media};
use crate::error::{Code, Error, Result};
use crate::json::tree::{Arena, Node, Numbers, Style, Text, must};
use crate::memory;

/// A defect that a message keeps.
pub struct Finding {
    pub format: &'static Format,
    defect: Defect,
    at: At,
}

impl Finding {
    pub fn code(&self) -> &'static str {
        self.defect.name()
    }

    pub fn message_index(&self) -> usize {
        self.at.message.unwrap_or_default() as usize
    }

    pub fn path(&self) -> String {
        self.at.path(|index| index.to_string())
    }

    pub fn words(&self) -> &'static str {
        self.defect.words()
    }
}

#[derive(Default)]
pub struct Report {
    pub losses: Vec<Loss>,
    findings: Vec<Finding>,
    failure: Option<Error>,
}

pub struct Writing<'a> {
    pub arena: &'a Arena,
    pub transcript: &'a Transcript<'a>,
    pub options: Export<'a>,
    is_learning: bool,
    /// The last message whose residue was used.
    settled: Option<At>,
    report: Report,
}

impl<'a> Writing<'a> {
    pub fn new(arena: &'a Arena, transcript: &'a Transcript<'a>, options: Export<'a>) -> Self {
        Self {
            arena,
            transcript,
            options,
            is_learning: false,
            settled: None,
            report: Report::default(),
        }
    }

    pub fn learning(
        arena: &'a Arena,
        format: &'static Format,
        transcript: &'a Transcript<'a>,
    ) -> Self {
        Self {
            is_learning: true,
            ..Self::new(arena, transcript, Export::to(format))
        }
    }

    pub fn finish(self) -> Result<Report> {
        match self.report.failure {
            Some(error) => Err(error),
            None => Ok(self.report),
        }
    }

    pub fn findings(self) -> Vec<Finding> {
        self.report.findings
    }

    /// Makes the export fail.
    pub fn refuse(&mut self, reason: &str) {
        self.report
            .failure
            .get_or_insert_with(|| Error::new(Code::WrongFormat, reason));
    }

    pub fn is_learning(&self) -> bool {
        self.is_learning
    }

    /// The message at or around a place.
    #[inline]
    pub fn message(&self, at: At) -> &'a Message<'a> {
        &self.transcript.messages[at.message.unwrap_or_default() as usize]
    }

    /// Whether a part, or the message that it stands in, came from this format.
    pub fn is_own(&self, part: &Part<'a>) -> bool {
        part.kept.is_own() || self.message(part.at).kept.is_own()
    }

    /// What a record's source held, given what was `written` for it.
    #[inline]
    pub fn settle(&mut self, kept: &Kept<'a>, at: At, written: Node<'a>) -> Node<'a> {
        let (settled, learned) = self.settle_with(kept.hints(), kept.source, at, written);
        kept.add(self.arena, learned);
        settled
    }

    /// The same for the object that this part was the first of.
    pub fn settle_item(&mut self, first: &Part<'a>, written: Node<'a>) -> Node<'a> {
        let (settled, learned) =
            self.settle_with(first.kept.get(ITEM), first.kept.item, first.at, written);
        if !learned.is_empty() {
            first.kept.set(self.arena, ITEM, learned);
        }
        settled
    }

    /// Whether a message's residue is for what is being written of it, which holds for the first thing only.
    pub fn takes_residue(&mut self, message: &Message<'a>) -> bool {
        message.kept.is_own() && self.settled.replace(message.at) != Some(message.at)
    }

    /// The same as [`Writing::settle`] for an object that is no record of ours. Also gives the residue, if that was just learned.
    #[inline]
    pub fn settle_with(
        &mut self,
        residue: Node<'a>,
        source: Node<'a>,
        at: At,
        written: Node<'a>,
    ) -> (Node<'a>, Node<'a>) {
        if !self.is_learning {
            let restored =
                residue::restored(self.arena, written, residue).unwrap_or_else(|Damaged| {
                    self.report.failure.get_or_insert_with(|| open::damaged(at));
                    written
                });
            return (restored, Node::Absent);
        }
        match written.is_object() && source.is_object() {
            true => (source, residue::difference(self.arena, written, source)),
            false => (written, Node::Absent),
        }
    }

    /// Whether to mend this defect. If not, its message had it when it was read.
    pub fn may_mend(&mut self, at: At, defect: Defect) -> bool {
        let keeps = &self.message(at).keeps;
        if self.is_learning {
            keeps.set(keeps.get().with(defect));
            return false;
        }
        if self.options.is_verbatim && self.message(at).kept.is_own() {
            return false;
        }
        let is_kept = keeps.get().has(defect);
        if is_kept {
            let format = self.options.format;
            must(memory::push(
                &mut self.report.findings,
                Finding { format, defect, at },
            ));
        }
        !is_kept
    }

    /// `object` with this member, unless it differs there by a defect that is kept.
    #[inline]
    pub fn insist(
        &mut self,
        object: Node<'a>,
        key: &'static str,
        value: impl Into<Node<'a>>,
        at: At,
        defect: Defect,
    ) -> Node<'a> {
        let value = value.into();
        match object.get(key) == value || !self.may_mend(at, defect) {
            true => object,
            false => self.arena.with(object, key, value),
        }
    }

    /// A value of the part at `at` as JSON text.
    pub fn json_text(&self, at: At, value: Node<'a>, mut style: Style) -> Text<'a> {
        if self.message(at).is_version_1 && !value.has_long_number() {
            style.numbers = Numbers::Python;
        }
        self.arena.json_text(value, style)
    }

    /// The provider's token that redacted reasoning holds.
    pub fn token(&self, part: &Part<'a>, base64: Text<'a>) -> Option<Text<'a>> {
        match Format::hints_of(part.kept.wire)
            .or(part.kept.hints())
            .get("is_text")
            .is_true()
        {
            true => media::decoded_text(self.arena, base64),
            false => Some(base64),
        }
    }
}
