//! The operations. A new one is a file here, and a function in `python/batch` that starts it.

mod counted;
pub mod load;
mod operation;
pub mod rows;
pub mod stats;
pub mod validate;
pub mod write;

pub use counted::{Counted, Plain};
pub use operation::{Needs, Operation, Origin, Record};
