//! Anthropic's Messages: a request, a reply, or messages alone.

pub(super) mod blocks;
mod read;
mod write;

use super::recognise::{Fit, blocks_of, has_parts, messages_of};
use super::writing::{Rules, Signer, Tools};
use super::{Format, Provider};
use crate::json::tree::{Arena, Node};

const NAME: &str = "anthropic";

pub static FORMAT: Format = Format {
    name: NAME,
    key: "x-anthropic",
    recognises,
    read: read::record,
    write: write::record,
    provider: Some(Provider {
        rules: Rules {
            max_id: 64,
            has_strict_ids: true,
            takes_blank_text: false,
            gathers_results: true,
            ..Rules::LENIENT
        },
        tools,
        signer: |_| Signer::Anthropic,
        has_error_flag: true,
    }),
};

/// Whether a block of content has what only this format has.
pub(super) fn is_own_block(block: Node<'_>) -> bool {
    let kind = block.get("type").word();
    kind.ends_with("tool_use")
        || kind.ends_with("tool_result")
        || matches!(kind, "image" | "document" | "search_result") && block.has("source")
}

fn recognises(record: Node<'_>) -> Fit {
    let is_message =
        |message: Node<'_>| message.has("role") && message.has("content") && !has_parts(message);
    let is_thinking = |block: Node<'_>| {
        block.get("thinking").text().is_some() || block.get("type").word() == "redacted_thinking"
    };
    let has_own_field = !record.get("system").is_empty()
        || ["anthropic_version", "stop_sequences", "stop_reason"]
            .iter()
            .any(|key| record.has(key))
        || record
            .get("tools")
            .items()
            .iter()
            .any(|tool| tool.has("input_schema"));
    match () {
        _ if messages_of(record).next().is_none() && !record.has("messages") => Fit::No,
        _ if !messages_of(record).all(is_message) => Fit::No,
        _ if blocks_of(record).any(|block| is_own_block(block) || is_thinking(block)) => {
            Fit::Surely
        }
        _ if has_own_field
            && blocks_of(record).all(|block| block.has("type") && !block.has("value")) =>
        {
            Fit::Surely
        }
        _ => Fit::Could,
    }
}

/// A tool without a schema is one that Anthropic runs.
fn tools<'a>(arena: &'a Arena, beside: Node<'a>) -> Tools<'a> {
    let mut tools = Tools::none(arena);
    tools.add(arena, beside, "tools", "input_schema", |tool| {
        tool.has("input_schema").then_some(tool).into()
    });
    tools
}
