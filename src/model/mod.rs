//! Validated values: canonical bytes and a small index, shared by reference count.

mod block;
pub mod build;
pub mod calls;
mod chain;
pub mod conventions;
mod conversation;
pub mod edit;
mod fields;
mod ids;
mod layer;
mod load;
mod message;
mod messages;
mod part;
mod record;
mod references;
mod stack;

pub use block::Bytes;
pub use conversation::{Conversation, Head};
pub use fields::Fields;
pub use ids::Place;
pub use layer::Memo;
pub use load::{load, load_shared, load_slowly, validate};
pub use message::Message;
pub use messages::Messages;
pub use part::{Data, Part};
pub use record::Record;
pub use references::Reference;
