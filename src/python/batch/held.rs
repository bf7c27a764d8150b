//! A value in a Python object that only one thread uses at a time.

use std::sync::{Mutex, PoisonError};

/// PyO3's own borrow check keeps threads apart, so the lock is never taken. It only makes the value `Sync`.
pub struct Held<T>(Mutex<T>);

impl<T> From<T> for Held<T> {
    fn from(value: T) -> Self {
        Self(value.into())
    }
}

impl<T> Held<T> {
    pub fn get(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}
