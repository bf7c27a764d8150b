//! Schema version 1: what a record must hold, and how it is written.

mod arrange;
pub mod base64;
mod check;
mod fault;
pub mod table;

pub use check::{Checked, Checker, PartEntry, Repeats, Span};
pub use fault::check_version;
pub use table::{Field, Kind, Rule, Shape};

pub const VERSION: u8 = 1;
