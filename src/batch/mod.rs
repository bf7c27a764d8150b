//! Streaming archives of snapshots through all cores.
//!
//! ```text
//! input      a source is read, decompressed, and cut into chunks of whole records
//! job        on a worker, each record of a chunk is read, filtered, let through the gate and redacted
//! ops        an operation adds it to the chunk's partial result
//! pipeline   hands the results over in input order
//! ```

pub mod compress;
mod gate;
pub mod input;
mod job;
pub mod ops;
mod output;
mod pipeline;

pub use gate::Gate;
pub use job::Plan;
pub use output::{Fault, Output, Summary};
pub use pipeline::{Pipeline, Waited};
