//! From canonical JSON to Python values.

mod encode;
mod strings;
mod trees;

pub use encode::{encode, templates};
pub use strings::{joined_str, str_of};
pub use trees::{frozen, plain};
