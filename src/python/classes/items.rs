//! The views of a conversation's messages and of a message's parts, which are kept once made.
//!
//! A message's view is kept with its layer, so the versions that share the one share the other. It
//! holds a copy of the message and never the layer, so it can outlive the file without pinning it.

use super::types::{Items, Object, RecordSequence, message_view, part_view};
use crate::memory::{self, Allocated};
use crate::model::{Memo, Message, Record};
use crate::python::ffi::{Slot, new_records};
use once_cell::race::OnceBox;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Up to this many parts are a tuple of views, which is the fastest thing to iterate.
const FEW_PARTS: usize = 32;
/// A layer keeps views until their weight reaches this, so one pass over a huge snapshot stays cheap.
const MAX_WEIGHT: usize = 64 << 20;
/// What the views of a message or of a part count for, beside its JSON.
const VIEW_WEIGHT: usize = 128;

struct KeptViews {
    slots: Vec<Slot>,
    weight: AtomicUsize,
}

fn empty_slots(count: usize) -> Allocated<Vec<Slot>> {
    let mut slots = memory::with_capacity(count)?;
    slots.resize_with(count, Slot::default);
    Ok(slots)
}

#[inline(always)]
fn kept_views(memo: Memo<'_>) -> Allocated<&KeptViews> {
    let new = |count| {
        let (slots, weight) = (empty_slots(count)?, AtomicUsize::new(0));
        Ok(KeptViews { slots, weight })
    };
    Ok(memo.table(new)?.expect("only views are kept with a layer"))
}

/// The view of a message of a conversation.
#[inline(always)]
pub fn message<'py>(py: Python<'py>, memo: Memo<'_>) -> Object<'py> {
    let kept = kept_views(memo)?;
    match kept.slots[memo.slot].get(py) {
        Some(view) => Ok(view),
        None => new_message(py, memo, kept),
    }
}

#[inline(never)]
fn new_message<'py>(py: Python<'py>, memo: Memo<'_>, kept: &KeptViews) -> Object<'py> {
    let message = memo.message().taken_out()?;
    let weight = message.size() + VIEW_WEIGHT * (1 + message.part_entries().len());
    let view = message_view(py, message)?;
    // Threads that race here may each add their view, which only moves the limit a little.
    let total = kept.weight.load(Ordering::Relaxed) + weight;
    if total > MAX_WEIGHT {
        return Ok(view);
    }
    kept.weight.store(total, Ordering::Relaxed);
    Ok(kept.slots[memo.slot].fill(view))
}

#[inline]
pub fn parts_of<'py>(py: Python<'py>, message: &Message) -> Object<'py> {
    let count = message.part_entries().len();
    if count > FEW_PARTS {
        return Items::Parts(message.clone(), OnceBox::new()).lazy(py);
    }
    let view = |index| part_view(py, message.part(index).expect("an index below the count"));
    Ok(new_records(py, count, view)?.into_any())
}

impl Items {
    /// A sequence that makes a view only for an item that is taken.
    pub fn lazy(self, py: Python<'_>) -> Object<'_> {
        Ok(Bound::new(py, RecordSequence { items: self })?.into_any())
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Messages(messages) => messages.len(),
            Self::Parts(message, _) => message.part_entries().len(),
        }
    }

    /// The items, which still share their blocks.
    pub fn records(&self) -> impl Iterator<Item = Record> {
        (0..).map_while(|index| match self {
            Self::Messages(messages) => messages.get(index).cloned().map(Record::Message),
            Self::Parts(message, _) => message.part(index).map(Record::Part),
        })
    }

    /// A view of an item, which may be kept for long on its own.
    #[inline(always)]
    pub fn view<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Option<Bound<'py, PyAny>>> {
        match self {
            Self::Messages(messages) => messages
                .memo(index)
                .map(|memo| message(py, memo))
                .transpose(),
            Self::Parts(message, slots) => {
                let slots = slots.get_or_try_init(|| empty_slots(self.len()).map(Box::new))?;
                let (Some(slot), Some(part)) = (slots.get(index), message.part(index)) else {
                    return Ok(None);
                };
                Ok(Some(match slot.get(py) {
                    Some(view) => view,
                    None => slot.fill(part_view(py, part)?),
                }))
            }
        }
    }

    /// The `count` items at the indexes that `nth` gives. Messages that are much of their block
    /// share it, so a conversation that is made from a long slice copies no text.
    pub fn chosen<'py>(
        &self,
        py: Python<'py>,
        count: usize,
        nth: impl Fn(usize) -> usize,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let message = |n| match self {
            Self::Messages(messages) => messages.get(nth(n)),
            Self::Parts(..) => None,
        };
        let together = (0..count).map_while(message).map(Message::size).sum();
        new_records(py, count, |n| match message(n) {
            Some(shared)
                if shared.is_much_of_block(together) && !shared.is_much_of_block(shared.size()) =>
            {
                message_view(py, shared.clone())
            }
            _ => Ok(self.view(py, nth(n))?.expect("an index below the length")),
        })
    }
}
