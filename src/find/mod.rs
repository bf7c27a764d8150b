//! Finding text in conversations, and conversations in an archive.

mod filter;
mod grep;
mod hosted;
mod pattern;
mod peel;
mod snippet;

pub use filter::Filter;
pub use grep::Grep;
pub use pattern::{BadPattern, OPTIONAL_ESCAPES, Pattern, Screen};
pub use peel::{Escapes, MAX_LAYERS, Peeled};
pub use snippet::Snippet;
