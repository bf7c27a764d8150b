//! Gathering parts into messages, where a source's objects are not one message each.

use super::Reading;
use crate::formats::hints::{JOINS, Kept};
use crate::formats::transcript::{Part, Role};
use crate::json::tree::{Node, Pile};

pub struct Turns<'a> {
    /// Of the message that is open.
    pub parts: Pile<'a, Part<'a>>,
    open: Option<(Role, Kept<'a>, Node<'a>)>,
}

impl<'a> Turns<'a> {
    pub fn new(cx: &Reading<'a>) -> Self {
        Self {
            parts: cx.arena.pile(),
            open: None,
        }
    }

    pub fn role(&self) -> Option<Role> {
        self.open.as_ref().map(|(role, ..)| *role)
    }

    /// Ends the open message, and opens another.
    pub fn begin(&mut self, cx: &mut Reading<'a>, role: Role, kept: Kept<'a>, metadata: Node<'a>) {
        self.end(cx);
        self.open = Some((role, kept, metadata));
    }

    pub fn end(&mut self, cx: &mut Reading<'a>) {
        if let Some((role, kept, metadata)) = self.open.take() {
            let (number, parts) = (
                cx.messages().len() + 1,
                std::mem::replace(&mut self.parts, cx.arena.pile()),
            );
            cx.add(number, role, parts, kept).metadata = metadata;
        }
    }
}

impl<'a> Reading<'a> {
    /// Notes that these parts stood together in `item`. The first will hold its residue.
    pub fn as_one_item(&self, parts: &mut [Part<'a>], item: Node<'a>) {
        if let Some((first, others)) = parts.split_first_mut() {
            first.kept.item = item;
            others
                .iter()
                .for_each(|part| part.kept.set(self.arena, JOINS, true));
        }
    }
}
