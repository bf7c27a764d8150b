//! Running out of memory as an error, where Rust's default is to abort.
//!
//! Two rules do that. An allocation that can pass [`SMALL`] bytes is fallible, through the helpers here
//! or `try_reserve`. A smaller one may be an ordinary one, because the [`reserve`] stands behind it,
//! and code that keeps any number of them calls [`check`] for each.

pub mod reserve;

pub use reserve::check;
use std::collections::TryReserveError;

/// The largest allocation that needs no care.
pub const SMALL: usize = 32 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfMemory;

pub type Allocated<T = ()> = Result<T, OutOfMemory>;

impl From<TryReserveError> for OutOfMemory {
    fn from(_: TryReserveError) -> Self {
        Self
    }
}

impl From<hashbrown::TryReserveError> for OutOfMemory {
    fn from(_: hashbrown::TryReserveError) -> Self {
        Self
    }
}

impl From<OutOfMemory> for std::io::Error {
    fn from(_: OutOfMemory) -> Self {
        std::io::ErrorKind::OutOfMemory.into()
    }
}

#[inline]
pub fn with_capacity<T>(capacity: usize) -> Allocated<Vec<T>> {
    let mut list = Vec::new();
    list.try_reserve_exact(capacity)?;
    Ok(list)
}

/// Fails unless `size` bytes are to be had now. It goes before a library that would abort instead.
#[cold]
pub fn ensure(size: usize) -> Allocated {
    with_capacity::<u8>(size).map(|probe| drop(std::hint::black_box(probe)))
}

#[inline(always)]
pub fn push<T>(list: &mut Vec<T>, item: T) -> Allocated {
    if list.len() == list.capacity() {
        list.try_reserve(1)?;
    }
    list.push(item);
    Ok(())
}

pub fn collect<T>(items: impl IntoIterator<Item = T>) -> Allocated<Vec<T>> {
    let mut items = items.into_iter();
    let mut list = with_capacity(items.size_hint().0)?;
    items.try_for_each(|item| push(&mut list, item))?;
    Ok(list)
}

pub fn concat<T: Copy>(pieces: &[&[T]]) -> Allocated<Vec<T>> {
    let mut joined = with_capacity(pieces.iter().map(|piece| piece.len()).sum())?;
    for piece in pieces {
        joined.extend_from_slice(piece);
    }
    Ok(joined)
}

/// The most that a buffer which waits to be used again may hold on to.
pub const SPARE: usize = 8 * SMALL;

/// Empties a list for another use.
#[inline]
pub fn reset<T>(list: &mut Vec<T>) {
    list.clear();
    if list.capacity() > SPARE / size_of::<T>() {
        *list = Vec::new();
    }
}

/// Gives back spare capacity where there is much of it. Shrinking always would cost a reallocation
/// for every value, and keep the allocator from reusing a large block for the next load.
pub fn trimmed<T>(mut items: Vec<T>) -> Vec<T> {
    if items.capacity() > 2 * items.len() + 64 {
        items.shrink_to_fit();
    }
    items
}
