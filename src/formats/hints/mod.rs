//! What an import keeps of its source, in the extension field of its format. This is a stored layout:
//! `docs/import-hints.md` specifies it.
//!
//! ```text
//! source   {"role":"developer","content":"Be brief.","name":"ops"}
//! message  {"x-openai":{"v":2,"~":{"role":["73b6e3b981f4","developer"]},"+":{"name":"ops"}},"role":"system",…}
//! ```
//!
//! A record's hints are a few flags that steer the writer, and a [`residue`] that turns what it wrote
//! into the source. To be stored they are [`pack`]ed, and lose each [`echo`] of a visible text.

pub mod echo;
pub mod forget;
pub mod guard;
mod order;
pub mod pack;
pub mod residue;
mod spelling;

use crate::json::tree::{Arena, Node};
use std::cell::Cell;

/// The layout that is written. Hints that name none have the first.
pub const VERSION: i64 = 2;
pub const VERSION_KEY: &str = "v";
/// Names the defects that a message had in its source.
pub const KEEPS_KEY: &str = "keeps";

/// The flag of a part that stood in one object with the part before it, or of such a message.
pub const JOINS: &str = "joins";
/// The residue of that object, which the first of its parts holds.
pub const ITEM: &str = "item";
/// The flag of a part that was made from what stays in a residue, and so is not written.
pub const IS_DERIVED: &str = "is_derived";
/// The flag of a part with which another call of the model began.
pub const BEGINS_STEP: &str = "begins_step";
/// The guard of the text that a signature was given for.
pub const SIGNS: &str = "signs";

/// Hints whose shape no release wrote.
#[derive(Clone, Copy, Debug)]
pub struct Damaged;

/// What ties a conversation, a message or a part to the format at hand.
#[derive(Clone, Default)]
pub struct Kept<'a> {
    /// The record as a snapshot has it. Absent for one that is being read.
    pub wire: Node<'a>,
    /// What it is being read from. Absent where it has no object of its own there.
    pub source: Node<'a>,
    /// The object around that, if this is the first part that is read from it.
    pub item: Node<'a>,
    /// Absent unless it came from this format. A writer adds the residue while it learns.
    hints: Cell<Node<'a>>,
}

impl<'a> Kept<'a> {
    pub fn stored(wire: Node<'a>, hints: Node<'a>) -> Self {
        Self {
            wire,
            source: Node::Absent,
            item: Node::Absent,
            hints: hints.into(),
        }
    }

    pub fn read_from(source: Node<'a>) -> Self {
        Self {
            wire: Node::Absent,
            source,
            item: Node::Absent,
            hints: Node::EMPTY_OBJECT.into(),
        }
    }

    #[inline]
    pub fn hints(&self) -> Node<'a> {
        self.hints.get()
    }

    /// Whether it came from the format at hand. A part that needs no hints does not say.
    #[inline]
    pub fn is_own(&self) -> bool {
        !self.hints().is_absent()
    }

    #[inline]
    pub fn get(&self, name: &str) -> Node<'a> {
        self.hints().get(name)
    }

    #[inline]
    pub fn is(&self, flag: &str) -> bool {
        self.get(flag).is_true()
    }

    #[inline]
    pub fn word(&self, name: &str) -> &'a str {
        self.get(name).word()
    }

    pub fn set(&self, arena: &'a Arena, name: &'static str, value: impl Into<Node<'a>>) {
        let value = value.into();
        if !value.is_absent() || !self.get(name).is_absent() {
            self.hints.set(arena.with(self.hints(), name, value));
        }
    }

    pub fn add(&self, arena: &'a Arena, more: Node<'a>) {
        if !more.is_empty() {
            self.hints.set(arena.updated(self.hints(), more.members()));
        }
    }
}
