//! OpenAI's chat completions, and the hosts that follow it: a request, a reply, or messages alone.
//!
//! A part's hint `slot` names the field of a message that it came from, and `as` its variant there.

mod blocks;
mod calls;
mod read;
mod write;

use super::hints::residue;
use super::recognise::{Fit, blocks_of, messages_of};
use super::writing::{Signer, Tools};
use super::{Format, Provider};
use crate::json::tree::{Arena, Node};

const NAME: &str = "openai";
/// The fields of a message in which hosts take reasoning back.
pub const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];

pub static FORMAT: Format = Format {
    name: NAME,
    key: "x-openai",
    recognises,
    read: read::record,
    write: write::record,
    provider: Some(Provider {
        tools,
        signer,
        has_error_flag: false,
    }),
};

/// Whether a message has what only this format has.
pub(super) fn is_own_message(message: Node<'_>) -> bool {
    ["tool_calls", "tool_call_id", "function_call"]
        .iter()
        .any(|key| !message.get(key).is_empty())
}

/// The same for a block of content.
pub(super) fn is_own_block(block: Node<'_>) -> bool {
    ["image_url", "input_audio", "file", "refusal"]
        .iter()
        .any(|key| block.get("type").word() == *key && block.has(key))
}

fn recognises(record: Node<'_>) -> Fit {
    let is_chat = |message: Node<'_>| message.has("role");
    let is_reply = record.get("choices").first().get("message").is_object();
    match () {
        _ if is_reply && !record.has("messages") => Fit::Surely,
        _ if !matches!(record.get("messages").or(record), Node::List(_)) && !record.has("role") => {
            Fit::No
        }
        _ if !messages_of(record).all(is_chat) => Fit::No,
        _ if messages_of(record).any(is_own_message) || blocks_of(record).any(is_own_block) => {
            Fit::Surely
        }
        _ => Fit::Could,
    }
}

fn tools<'a>(arena: &'a Arena, beside: Node<'a>) -> Tools<'a> {
    let mut tools = Tools::none(arena);
    tools.add(arena, beside, "tools", "parameters", |tool| {
        match tool.get("type").word() {
            "function" | "" => tool.get("function").or(tool),
            _ => Node::Absent,
        }
    });
    tools.add(arena, beside, "functions", "parameters", |function| {
        function
    });
    tools
}

/// OpenRouter names the signer in `format`, and LiteLLM keeps Claude's blocks as they are.
fn signer(hints: Node<'_>) -> Signer {
    match hints.get(residue::ADDED).get("format").word() {
        _ if hints.get("as").word() == blocks::CLAUDE => Signer::Anthropic,
        format if format.starts_with("anthropic") => Signer::Anthropic,
        "" | "unknown" => Signer::Unknown,
        _ => Signer::Other,
    }
}
