//! LangChain's messages, as `messages_to_dict`, `dumpd` or `model_dump` spell them.
//!
//! A message's hint `key` says where its fields were: in `kwargs`, or in the message itself if it is
//! `flat`, and otherwise in `data`. A block's hint `like` names the provider whose shape it had.

mod blocks;
mod read;
mod write;

use super::recognise::{Fit, has_no_messages, messages_of};
use super::transcript::Role;
use super::{Format, Provider};
use crate::json::tree::Node;

const NAME: &str = "langchain";

/// The hint `like` of a call that `additional_kwargs` repeats in OpenAI's shape.
const TWIN: &str = "function";

pub static FORMAT: Format = Format {
    name: NAME,
    key: "x-langchain",
    recognises,
    read: read::record,
    write: write::record,
    provider: Some(Provider::FRAMEWORK),
};

/// The key of a message's fields, and those.
fn fields_of(message: Node<'_>) -> (&'static str, Node<'_>) {
    let inner = ["data", "kwargs"]
        .into_iter()
        .map(|key| (key, message.get(key)))
        .find(|(_, fields)| fields.is_object());
    inner.unwrap_or(("flat", message))
}

/// By its type, or by the name of its class.
fn role_of(message: Node<'_>) -> Option<Role> {
    let class = message.get("id").items().last().copied();
    let name = fields_of(message)
        .1
        .get("type")
        .or(class)
        .or(message.get("type"))
        .word();
    Some(
        match name.trim_end_matches("Chunk").trim_end_matches("Message") {
            "human" | "Human" => Role::User,
            "ai" | "AI" => Role::Assistant,
            "system" | "System" => Role::System,
            "tool" | "Tool" | "function" | "Function" => Role::Tool,
            "chat" | "Chat" => {
                return super::reading::chat::role_named(fields_of(message).1.get("role").word());
            }
            _ => return None,
        },
    )
}

fn recognises(record: Node<'_>) -> Fit {
    let is_message = |message: Node<'_>| {
        role_of(message).is_some() && !fields_of(message).1.get("content").is_absent()
    };
    match messages_of(record).next() {
        Some(first)
            if is_message(first) && (!first.has("role") || first.has("additional_kwargs")) =>
        {
            Fit::Surely
        }
        None if has_no_messages(record) => Fit::Could,
        _ => Fit::No,
    }
}
