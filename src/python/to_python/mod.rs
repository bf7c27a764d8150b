//! From canonical JSON to Python values.

mod encode;
mod nodes;
mod strings;
mod trees;

pub use encode::{encode, templates};
pub use nodes::of_node;
pub use strings::{joined_str, str_of};
pub use trees::{frozen, plain};
