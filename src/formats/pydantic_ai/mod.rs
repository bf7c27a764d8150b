//! pydantic-ai's messages, as its `ModelMessagesTypeAdapter` spells them.
//!
//! ```text
//! request [system-prompt, user-prompt]      response [tool-call]      request [tool-return]
//! system       user (joins)                 assistant                 tool
//! ```
//!
//! A request is split by role. Its first message holds its residue, and the others have the flag `joins`.

mod files;
mod read;
mod write;

use super::recognise::{Fit, has_no_messages, messages_of};
use super::{Format, Provider};
use crate::json::tree::Node;

const NAME: &str = "pydantic_ai";
/// The `id` of thinking whose signature is all that Anthropic shows of it.
const REDACTED: &str = "redacted_thinking";

pub static FORMAT: Format = Format {
    name: NAME,
    key: "x-pydantic_ai",
    recognises,
    read: read::record,
    write: write::record,
    provider: Some(Provider::FRAMEWORK),
};

fn recognises(record: Node<'_>) -> Fit {
    match messages_of(record).next() {
        Some(first)
            if matches!(first.get("kind").word(), "request" | "response") && first.has("parts") =>
        {
            Fit::Surely
        }
        None if has_no_messages(record) => Fit::Could,
        _ => Fit::No,
    }
}
