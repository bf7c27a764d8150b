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

use super::recognise::{Fit, messages_of};
use super::writing::arrange::Rules;
use super::writing::{Signer, Tools};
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
    provider: Some(Provider {
        // Its messages go on to any provider.
        rules: Rules {
            max_id: 40,
            has_strict_ids: true,
            takes_files_in_reply: true,
            ..Rules::LENIENT
        },
        tools: |arena, _| Tools::none(arena),
        signer: Signer::in_hints,
        has_error_flag: true,
    }),
};

fn recognises(record: Node<'_>) -> Fit {
    match messages_of(record).next() {
        Some(first)
            if matches!(first.get("kind").word(), "request" | "response") && first.has("parts") =>
        {
            Fit::Surely
        }
        None if matches!(record.get("messages").or(record), Node::List([])) => Fit::Could,
        _ => Fit::No,
    }
}
