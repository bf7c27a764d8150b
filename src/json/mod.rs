//! JSON, with no knowledge of the schema.
//!
//! *Respelled* text has no whitespace and one spelling for each string. *Canonical* text has no
//! repeated key either. Numbers keep their literals.
//!
//! | To | Use |
//! |---|---|
//! | Read anyone's text | [`Document::parse`], then [`Value`] |
//! | Rearrange it | [`tree`] |
//! | Write | [`Writer`] |
//! | Check a tree against its limits, where it lies or while respelling it | [`scan`] |

mod blocks;
pub mod compare;
mod dedupe;
pub mod describe;
pub mod indent;
pub mod literals;
pub mod number;
pub mod patch;
pub mod respell;
pub mod scan;
pub mod sieve;
pub mod simd;
pub mod string;
pub mod syntax;
mod text;
pub mod transcode;
pub mod tree;
pub mod unicode;
mod value;
mod write;

pub use text::Str;
pub use value::{Cursor, Document, Member, Type, Value};
pub use write::Writer;

/// The deepest a value may lie below the root of its tree.
pub const MAX_TREE_DEPTH: usize = 64;
/// The most values in one tree, its root and containers included.
pub const MAX_TREE_NODES: usize = 10_000;
/// The most open containers anywhere in a text, in values that a repeated key discards too.
pub const MAX_NESTING: usize = 1024;

/// `}` for `{`, and `]` for `[`.
#[inline(always)]
pub const fn closer_of(opener: u8) -> u8 {
    opener + 2
}
