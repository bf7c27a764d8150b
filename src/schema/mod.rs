//! Schema version 1: what a record must hold, and how it is written.

mod assemble;
pub mod base64;
mod check;
mod draft;
mod fault;
mod found;
mod keys;
mod members;
mod read;
pub mod table;

pub use assemble::{Assembled, Assembler};
pub use check::Checker;
pub use draft::{Draft, Failure, Known, PartList, Unwritten};
pub use fault::{check_version, expectation};
pub use found::{Checked, Id, PartEntry, Span};
pub use keys::Key;
pub use table::{Field, Kind, Rule, Shape};

pub const VERSION: u8 = 1;
