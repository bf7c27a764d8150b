//! The value classes. `types` declares them, and the other modules give them their behaviour.

mod arguments;
mod construct;
mod containers;
mod fields;
mod items;
mod parts;
mod record;
mod repr;
mod sequence;
mod types;

pub use record::{json_of, shape_name};
pub use types::{Conversation, ConversationMessage, ConversationPart, View, view_of};

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    arguments::interned(module.py(), crate::schema::Kind::Conversation);
    module.add_class::<View>()?;
    containers::register(module)?;
    parts::register(module)?;
    sequence::register(module)
}
