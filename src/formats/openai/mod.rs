//! OpenAI's chat completions, and the hosts that follow it: a request, a reply, or messages alone.
//!
//! A part's hint `slot` names the field of a message that it came from, and `as` its variant there.

pub(super) mod blocks;
mod calls;
mod read;
mod write;

use super::hints::residue;
use super::recognise::{Fit, blocks_of, has_parts, list_of, messages_of};
use super::writing::{Rules, Signer, Tool, Tools};
use super::{Format, Provider};
use crate::json::tree::{Arena, Node, object};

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
        rules: Rules {
            max_id: 40,
            ..Rules::LENIENT
        },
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
    let is_chat = |message: Node<'_>| message.has("role") && !has_parts(message);
    let is_reply = record.get("choices").first().get("message").is_object();
    match () {
        _ if is_reply && !record.has("messages") => Fit::Surely,
        _ if !matches!(list_of(record), Node::List(_)) && !record.has("role") => Fit::No,
        _ if !messages_of(record).all(is_chat) => Fit::No,
        _ if messages_of(record).any(|message| message.has("additional_kwargs")) => Fit::Could,
        _ if messages_of(record).any(is_own_message) || blocks_of(record).any(is_own_block) => {
            Fit::Surely
        }
        _ => Fit::Could,
    }
}

pub(super) fn function_definition<'a>(arena: &'a Arena, tool: &Tool<'a>) -> Node<'a> {
    let function = object!(arena, "name": tool.name, "description": tool.description, "parameters": tool.parameters);
    object!(arena, "type": "function", "function": function)
}

pub(super) fn tools<'a>(arena: &'a Arena, beside: Node<'a>) -> Tools<'a> {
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
        "" | "unknown" => Signer::Unknown,
        format if Signer::named(format) != Signer::Unknown => Signer::named(format),
        _ => Signer::Other,
    }
}
