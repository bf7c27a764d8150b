//! Memory that lasts for one record.
//!
//! Building a tree allocates at every step, so a lack of memory is no `Result` here. It unwinds to
//! [`Arena::run`], which makes it one.

use crate::error::{Error, Result};
use crate::json::Writer;
use crate::memory::{self, Allocated, OutOfMemory};
use bumpalo::Bump;
use std::cell::Cell;
use std::hash::Hash;
use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// Takes what an allocation gave, inside [`Arena::run`].
#[inline(always)]
pub fn must<T, E>(allocated: std::result::Result<T, E>) -> T {
    #[cold]
    fn give_up() -> ! {
        resume_unwind(Box::new(OutOfMemory))
    }
    allocated.unwrap_or_else(|_| give_up())
}

#[derive(Default)]
pub struct Arena {
    bump: Bump,
    scratch: Cell<Writer>,
}

impl Arena {
    /// Runs `work` in the emptied arena.
    pub fn run<T>(&mut self, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        self.bump.reset();
        catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|payload| {
            match payload.is::<OutOfMemory>() {
                true => Err(Error::out_of_memory()),
                false => resume_unwind(payload),
            }
        })
    }

    /// How much memory it holds on to.
    pub fn size(&self) -> usize {
        self.bump.allocated_bytes()
    }

    /// `value` is never dropped, so it may own nothing outside the arena.
    #[inline]
    pub fn keep<T>(&self, value: T) -> &T {
        &*must(self.bump.try_alloc(value))
    }

    #[inline]
    pub fn copy<T: Copy>(&self, items: &[T]) -> &[T] {
        &*must(self.bump.try_alloc_slice_copy(items))
    }

    #[inline]
    pub fn pile<T>(&self) -> Pile<'_, T> {
        Pile(bumpalo::collections::Vec::new_in(&self.bump))
    }

    #[inline]
    pub fn pile_for<T>(&self, capacity: usize) -> Pile<'_, T> {
        let mut pile = self.pile();
        must(pile.0.try_reserve_exact(capacity));
        pile
    }

    #[inline]
    pub fn collect<T>(&self, items: impl IntoIterator<Item = T>) -> &[T] {
        let items = items.into_iter();
        let mut pile = self.pile_for(items.size_hint().0);
        pile.extend(items);
        pile.finish()
    }

    /// Lends an empty writer.
    #[inline]
    pub fn with_scratch<T>(&self, work: impl FnOnce(&mut Writer) -> T) -> T {
        let mut out = self.scratch.take();
        out.truncate(0);
        let result = work(&mut out);
        self.scratch.set(out);
        result
    }

    /// The UTF-8 that `write` gives.
    #[inline]
    pub fn written(&self, write: impl FnOnce(&mut Writer) -> Allocated) -> &str {
        self.with_scratch(|out| {
            must(write(out));
            self.copy_str(out)
        })
    }

    #[inline]
    pub(super) fn copy_str(&self, utf8: &[u8]) -> &str {
        let text = simdutf8::basic::from_utf8(utf8).expect("only UTF-8 is written");
        &*must(self.bump.try_alloc_str(text))
    }
}

/// A list that grows in an arena.
pub struct Pile<'a, T>(bumpalo::collections::Vec<'a, T>);

impl<'a, T> Pile<'a, T> {
    #[inline(always)]
    pub fn push(&mut self, item: T) {
        if self.0.len() == self.0.capacity() {
            must(self.0.try_reserve(self.0.len().max(2)));
        }
        self.0.push(item);
    }

    #[inline]
    pub fn extend(&mut self, items: impl IntoIterator<Item = T>) {
        items.into_iter().for_each(|item| self.push(item));
    }

    pub fn pop(&mut self) -> Option<T> {
        self.0.pop()
    }

    #[inline]
    pub fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
    }

    #[inline]
    pub fn finish(self) -> &'a mut [T] {
        self.0.into_bump_slice_mut()
    }
}

impl<T> Deref for Pile<'_, T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for Pile<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

type Table<K, V> = hashbrown::HashMap<K, V, foldhash::fast::RandomState>;

/// A hash map for use inside [`Arena::run`].
pub struct Map<K, V>(Table<K, V>);

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Self(Table::default())
    }
}

impl<K: Hash + Eq, V> Map<K, V> {
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        self.make_room().insert(key, value)
    }

    /// The value of `key`, which `make` gives if it has none.
    pub fn entry(&mut self, key: K, make: impl FnOnce() -> V) -> &mut V {
        self.make_room().entry(key).or_insert_with(make)
    }

    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.0.get_mut(key)
    }

    #[inline]
    fn make_room(&mut self) -> &mut Table<K, V> {
        if self.0.len() == self.0.capacity() {
            must(memory::check());
            must(self.0.try_reserve(self.0.len().max(14)));
        }
        &mut self.0
    }
}

impl<K, V> Deref for Map<K, V> {
    type Target = Table<K, V>;

    fn deref(&self) -> &Table<K, V> {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Code;

    #[test]
    fn a_lack_of_memory_is_an_error_and_the_arena_goes_on() {
        let mut arena = Arena::default();
        let refused = arena.run(|arena| Ok(arena.pile_for::<u8>(isize::MAX as usize / 2).len()));
        assert_eq!(refused.unwrap_err().code, Code::OutOfMemory);
        assert_eq!(arena.run(|arena| Ok(arena.collect(0..9).len())).unwrap(), 9);
    }
}
