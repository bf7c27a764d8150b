//! Each thread keeps the buffers that building needs, so that a small record costs one allocation.

use super::super::message::Entry;
use crate::json::Writer;
use crate::memory;
use crate::schema::Assembler;
use std::cell::Cell;
use std::ops::{Deref, DerefMut};

#[derive(Default)]
pub struct Buffers {
    pub assembler: Assembler,
    /// For text that has been respelled and is yet to be assembled.
    pub respelled: Writer,
    pub entries: Vec<Pending>,
}

/// As large as a message, so that a long list of the one turns into the other in place.
#[derive(Clone, Copy)]
pub struct Pending {
    pub entry: Entry,
    pub _room_for_block: usize,
}

thread_local!(static SPARE: Cell<Option<Box<Buffers>>> = const { Cell::new(None) });

/// Empty buffers, which go back to the thread when this is dropped.
pub struct Borrowed(Option<Box<Buffers>>);

/// Building may run Python code that builds, which then gets buffers of its own.
#[inline(always)]
pub fn borrow() -> Borrowed {
    let spare = SPARE.try_with(Cell::take).ok().flatten();
    Borrowed(Some(spare.unwrap_or_default()))
}

impl Drop for Borrowed {
    #[inline]
    fn drop(&mut self) {
        self.assembler.reset();
        self.respelled.reset();
        memory::reset(&mut self.entries);
        _ = SPARE.try_with(|spare| spare.set(self.0.take()));
    }
}

impl Deref for Borrowed {
    type Target = Buffers;

    #[inline(always)]
    fn deref(&self) -> &Buffers {
        self.0.as_ref().expect("held until the drop")
    }
}

impl DerefMut for Borrowed {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Buffers {
        self.0.as_mut().expect("held until the drop")
    }
}
