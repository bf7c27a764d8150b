//! From a source to records.
//!
//! A [`Source`] is read and decompressed, its layout is recognised, and a [`Splitter`] cuts it into
//! chunks of whole records. A [`Reader`] makes a conversation of each.

mod brackets;
mod cut;
mod decompress;
mod feed;
mod layout;
mod reader;
mod source;
mod split;

pub use decompress::Compression;
pub use feed::Feed;
pub use reader::{Reader, Reads};
pub use source::Source;
pub use split::{Chunk, Content, Piece, Splitter, is_plain_lines};
