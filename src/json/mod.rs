//! JSON, with no knowledge of the schema.
//!
//! *Canonical* text has no whitespace, one spelling for each string and no repeated key. Numbers
//! keep their literals. [`scan`] accepts canonical text only; [`respell`] and [`dedupe`] turn any
//! other JSON into it; the remaining modules read text that is known to be respelled.

pub mod compare;
pub mod dedupe;
pub mod describe;
pub mod indent;
pub mod literals;
pub mod number;
pub mod respell;
pub mod scan;
pub mod simd;
pub mod string;
pub mod syntax;
pub mod transcode;
pub mod unicode;
pub mod walk;

/// The deepest a value may lie below the root of its tree.
pub const MAX_TREE_DEPTH: usize = 64;
/// The most values in one tree, its root and containers included.
pub const MAX_TREE_NODES: usize = 10_000;
/// The most open containers anywhere in a text, in values that a repeated key discards too.
pub const MAX_NESTING: usize = 1024;
