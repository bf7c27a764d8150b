//! Validated values: canonical bytes and a small index, shared by reference count.

mod chain;
mod conversation;
mod ids;
mod load;
mod message;
mod messages;
mod record;

pub use conversation::{Conversation, Head};
pub use ids::Place;
pub use load::{load, load_shared, validate};
pub use message::{Message, MessageBuilder};
pub use messages::Messages;
pub use record::{Bytes, Record, RecordRef};
