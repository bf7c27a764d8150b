//! JSON as a tree in an arena, for code that rearranges it.
//!
//! ```text
//! Arena::default().run(|arena| {
//!     let message = arena.parse(br#"{"role": "user", "content": "Hi"}"#)?;
//!     let block = object!(arena, "type": "text", "text": message.get("content"), "id": message.get("id"));
//!     print(block, Style::COMPACT, &mut out)              {"type":"text","text":"Hi"}
//! })
//! ```
//!
//! A string borrows its canonical spelling from the input, and a number its literal, so neither is
//! ever converted. What is not there is [`Node::Absent`], which an object leaves out.

mod arena;
mod node;
mod parse;
mod print;
mod string;

pub use arena::{Arena, Map, Pile, must};
pub use node::{Keys, Member, Node};
pub use parse::{MAX_RECORD_DEPTH, Parser, too_deep};
pub use print::{Numbers, Spacing, Style, print};
pub use string::Text;

/// An object, without the members that are absent.
macro_rules! object {
    ($arena:expr $(, $key:tt: $value:expr)* $(,)?) => {
        $arena.object(&[$($crate::json::tree::Member::new($key, $value)),*])
    };
}

/// A text from a format string that needs no escape. A [`Text`] may be among its arguments.
macro_rules! text {
    ($arena:expr, $($arguments:tt)*) => {
        $arena.formatted(format_args!($($arguments)*))
    };
}

pub(crate) use {object, text};
