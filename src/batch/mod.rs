//! Streaming archives of snapshots through all cores.
//!
//! A [`Source`] is read and decompressed, its [`layout`] is recognised, and a splitter cuts it into
//! chunks of whole records. The [`Pipeline`] has a [`Job`] turn each chunk into an [`Output`], and
//! hands those over in input order.

pub mod compress;
mod cut;
mod feed;
mod input;
mod job;
pub mod layout;
mod pipeline;
pub mod rows;
mod source;
mod split;
pub mod stats;

pub use feed::Feed;
pub use input::Reads;
pub use job::{Found, Job, Output, Task};
pub use pipeline::{Pipeline, Waited};
pub use source::{Source, is_plain_lines};
