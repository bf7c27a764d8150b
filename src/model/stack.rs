//! Reading a list of messages through its layers. The newest layer that has a position counts.
//!
//! ```text
//! position   0   1   2   3   4   5
//! layer 2            c'              an edit
//! layer 1        b'          e   f   an edit and two appends, merged
//! layer 0    a   b   c   d           what was loaded
//! the list   a   b'  c'  d   e   f
//! ```

use super::chain::{Link, link_after};
use super::ids::{Name, Place};
use super::layer::{Layer, Memo};
use super::{Message, Reference};
use crate::error::Result;
use crate::json::Str;
use crate::memory::{self, Allocated};
use std::sync::Arc;

/// Oldest first.
#[derive(Clone, Copy)]
pub struct Stack<'a>(pub &'a [Arc<Layer>]);

/// Consecutive messages of the list that are consecutive in one layer too.
pub struct Run<'a> {
    pub messages: &'a [Message],
    pub is_joined: bool,
}

impl<'a> Stack<'a> {
    #[inline(always)]
    pub fn len(self) -> usize {
        self.0.last().map_or(0, |top| top.end())
    }

    #[inline(always)]
    pub fn locate(self, position: usize) -> Option<Memo<'a>> {
        let mut layers = self.0.iter().rev();
        let (layer, slot) = layers.find_map(|layer| Some((layer, layer.slot_of(position)?)))?;
        (slot < layer.messages.len()).then_some(Memo { layer, slot })
    }

    /// The longest run that begins at `position`.
    fn run(self, position: usize) -> Option<Run<'a>> {
        let mut end = usize::MAX;
        for layer in self.0.iter().rev() {
            if let Some(slot) = layer.slot_of(position) {
                let rest = layer.messages.get(slot..).filter(|rest| !rest.is_empty())?;
                let length = if position < layer.start {
                    1
                } else {
                    end - position
                };
                return Some(Run {
                    messages: &rest[..length.min(rest.len())],
                    is_joined: layer.is_joined,
                });
            }
            let next_edit = layer.edits.partition_point(|&edit| edit < position);
            end = layer
                .edits
                .get(next_edit)
                .map_or(end, |&edit| edit.min(end));
        }
        None
    }

    pub fn runs_from(self, mut position: usize) -> impl Iterator<Item = Run<'a>> {
        std::iter::from_fn(move || {
            self.run(position)
                .inspect(|run| position += run.messages.len())
        })
    }

    pub fn iter_from(self, position: usize) -> impl Iterator<Item = &'a Message> {
        self.runs_from(position).flat_map(|run| run.messages)
    }

    /// Whether a layer above the `number`th has replaced the message at `place`.
    fn hides(self, number: usize, place: Place) -> bool {
        (self.0[number + 1..].iter()).any(|layer| layer.edits.binary_search(&place.message).is_ok())
    }

    pub fn find(self, name: Name<'_>) -> Option<Place> {
        let mut layers = self.0.iter().enumerate();
        layers.find_map(|(number, layer)| layer.find(name).filter(|&at| !self.hides(number, at)))
    }

    /// In the order of the text.
    pub fn referring(self, reference: Reference, id: Str<'_>) -> Allocated<Vec<Place>> {
        let mut places = Vec::new();
        for (number, layer) in self.0.iter().enumerate() {
            for place in layer.referring(reference, id)? {
                if !self.hides(number, place) {
                    memory::push(&mut places, place)?;
                }
            }
        }
        places.sort_unstable();
        Ok(places)
    }

    /// The layers from the `number`th up as one, without the messages that they hide from each other.
    pub fn merged_from(self, number: usize) -> Result<Layer> {
        let start = self.0[number].start;
        let edits = self.0[number..].iter().flat_map(|layer| &layer.edits);
        let mut edits = memory::collect(edits.copied().filter(|&position| position < start))?;
        edits.sort_unstable();
        edits.dedup();
        let mut messages = memory::with_capacity(edits.len() + self.len() - start)?;
        let edited = edits.iter().filter_map(|&position| self.locate(position));
        messages.extend(
            edited
                .map(Memo::message)
                .chain(self.iter_from(start))
                .cloned(),
        );
        let (layer, _) = Layer::new(messages, edits, start)?;
        let counts = layer.first() + 1..=layer.end();
        let known = counts.map_while(|count| self.known_link(count));
        layer.chain.extend(layer.end() - layer.first(), 0, known)?;
        Ok(layer)
    }

    /// The layers that make the first `count` messages what they are, and the top one of them.
    fn deciding(self, count: usize) -> Option<(Self, &'a Layer)> {
        let top = self.0.iter().rposition(|layer| layer.first() < count)?;
        Some((Self(&self.0[..=top]), &self.0[top]))
    }

    fn known_link(self, count: usize) -> Option<Link> {
        match self.deciding(count) {
            Some((_, top)) => top.chain.get(count - top.first() - 1),
            None => Some(Link::default()),
        }
    }

    /// The link of the hash chain after the first `count` messages.
    pub fn link(self, count: usize) -> Allocated<Link> {
        let Some((stack, top)) = self.deciding(count) else {
            return Ok(Link::default());
        };
        let (first, known) = (top.first(), top.chain.known());
        if let Some(link) = top.chain.get(count - first - 1) {
            return Ok(link);
        }
        // This recurses once for each layer at most, and once more for a link that is known.
        let mut link = stack.link(first + known)?;
        let unchained = stack.iter_from(first + known).take(count - first - known);
        let links = unchained.map(|message| {
            link = link_after(link, message);
            link
        });
        top.chain.extend(top.end() - first, known, links)?;
        Ok(link)
    }

    /// For how many of the first `count` messages [`Stack::link`] has nothing to hash.
    pub fn chained(self, count: usize) -> usize {
        match self.deciding(count) {
            None => 0,
            Some((stack, top)) => match top.chain.known() {
                0 => stack.chained(top.first()),
                known => count.min(top.first() + known),
            },
        }
    }
}
