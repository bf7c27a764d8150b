//! Finding text in conversations, and conversations in an archive.

mod filter;
mod grep;
mod pattern;
mod peel;

pub use filter::Filter;
pub use grep::Grep;
pub use pattern::{BadPattern, Pattern, Screen};
pub use peel::{Escapes, MAX_LAYERS, Peeled};
