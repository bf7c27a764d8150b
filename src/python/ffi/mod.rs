//! The few things that need CPython's own API.
#![allow(unsafe_code)]

mod leaf;
mod objects;
mod slot;
mod vectorcall;

pub use leaf::{Leaf, Release, make_leaf, new_leaf};
pub use objects::*;
pub use slot::Slot;
pub use vectorcall::{Call, Constructor, set_constructor};
