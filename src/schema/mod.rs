//! Schema version 1: what a record must hold, and how it is written.

mod arrange;
pub mod base64;
mod check;
mod fault;
mod found;
pub mod table;

pub use check::{Checker, Repeats};
pub use fault::{check_version, expectation};
pub use found::{Checked, Id, PartEntry, Span};
pub use table::{Field, Kind, Rule, Shape};

pub const VERSION: u8 = 1;
