//! A layer: the messages that some appends and edits put on top of a list, with their indexes.
//!
//! A layer always lies on the same messages, so what it works out holds for each list that has it.

use super::Message;
use super::chain::Chain;
use super::ids::{Index, Name, Place};
use super::references::{Reference, References};
use crate::error::Result;
use crate::json::Str;
use crate::memory::{self, Allocated};
use once_cell::race::OnceBox;
use std::any::Any;

pub struct Layer {
    /// First those that replace earlier ones, then those that were appended.
    pub messages: Vec<Message>,
    /// The positions of the former, ascending.
    pub edits: Vec<usize>,
    /// The length of the list below, which is the position of the first that was appended.
    pub start: usize,
    /// Whether each message adjoins the next, as after a load. Saving is then one copy.
    pub is_joined: bool,
    /// The links after each position from [`Layer::first`] on.
    pub chain: Chain,
    index: Index,
    references: [OnceBox<References>; 2],
    memo: OnceBox<Box<dyn Any + Send + Sync>>,
}

impl Layer {
    /// Also returns the places whose call ids no earlier call of its own declares.
    pub fn new(
        messages: Vec<Message>,
        edits: Vec<usize>,
        start: usize,
    ) -> Result<(Self, Vec<Place>)> {
        memory::check()?;
        let placed = |place| placed(&edits, start, place);
        let clash = |name: Name<'_>, a, b| name.clash(placed(a), placed(b), Place::steps);
        let (index, mut unresolved) = Index::new(&messages, clash)?;
        unresolved
            .iter_mut()
            .for_each(|place| *place = placed(*place));
        let layer = Self {
            is_joined: messages.is_sorted_by(Message::adjoins),
            messages,
            edits,
            start,
            chain: Chain::default(),
            index,
            references: Default::default(),
            memo: OnceBox::new(),
        };
        Ok((layer, unresolved))
    }

    /// The first position that it changes.
    pub fn first(&self) -> usize {
        self.edits.first().copied().unwrap_or(self.start)
    }

    /// The length of the list with it on top.
    pub fn end(&self) -> usize {
        self.start + self.messages.len() - self.edits.len()
    }

    /// Which of its messages stands at `position`. Past its end, that is none that it has.
    #[inline(always)]
    pub fn slot_of(&self, position: usize) -> Option<usize> {
        match position.checked_sub(self.start) {
            Some(appended) => Some(appended.saturating_add(self.edits.len())),
            None => self.edits.binary_search(&position).ok(),
        }
    }

    pub fn find(&self, name: Name<'_>) -> Option<Place> {
        let place = self.index.find(name, &self.messages)?;
        Some(placed(&self.edits, self.start, place))
    }

    pub fn referring(
        &self,
        reference: Reference,
        id: Str<'_>,
    ) -> Allocated<impl Iterator<Item = Place>> {
        let index = || References::new(reference, &self.messages).map(Box::new);
        let index = self.references[reference as usize].get_or_try_init(index)?;
        let places = index.find(reference, id, &self.messages);
        Ok(places.map(|place| placed(&self.edits, self.start, place)))
    }
}

/// From a place among a layer's own messages to the place in the list.
fn placed(edits: &[usize], start: usize, place: Place) -> Place {
    let appended = || start + place.message - edits.len();
    let message = edits.get(place.message).copied().unwrap_or_else(appended);
    Place { message, ..place }
}

/// Room for what a caller works out from a message, shared by the versions that share its layer.
#[derive(Clone, Copy)]
pub struct Memo<'a> {
    pub(super) layer: &'a Layer,
    /// The message's number in its table.
    pub slot: usize,
}

impl<'a> Memo<'a> {
    #[inline(always)]
    pub fn message(self) -> &'a Message {
        &self.layer.messages[self.slot]
    }

    /// The table, which `new` makes for so many slots. `None` if it is of another type.
    #[inline(always)]
    pub fn table<T: Any + Send + Sync>(
        self,
        new: impl FnOnce(usize) -> Allocated<T>,
    ) -> Allocated<Option<&'a T>> {
        let boxed = || Allocated::Ok(Box::new(Box::new(new(self.layer.messages.len())?) as Box<_>));
        Ok(self.layer.memo.get_or_try_init(boxed)?.downcast_ref())
    }
}
