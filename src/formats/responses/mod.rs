//! OpenAI's Responses: a request, a reply, or items alone.
//!
//! ```text
//! items      user   reasoning   message   function_call   function_call_output
//! messages   user   assistant [reasoning, text, call]     tool [result]
//! ```
//!
//! An item that holds blocks becomes several parts. A part's hint `slot` names the list that it was in.

mod blocks;
mod read;
mod write;

use super::recognise::{Fit, blocks_of, messages_of};
use super::writing::{Rules, Signer, Tools};
use super::{Format, Provider};
use crate::json::tree::{Arena, Node};

const NAME: &str = "responses";
/// The hint `as` of a conversation that was read from a reply.
const REPLY: &str = "response";
/// The slot of what belongs to a call that OpenAI runs once it is approved.
const MCP: &str = "mcp";

pub static FORMAT: Format = Format {
    name: NAME,
    key: "x-responses",
    recognises,
    read: read::record,
    write: write::record,
    provider: Some(Provider {
        rules: Rules {
            max_id: 64,
            folds_approvals: true,
            ..Rules::LENIENT
        },
        tools,
        signer: |_| Signer::OpenAi,
        has_error_flag: false,
    }),
};

fn is_own_item(item: Node<'_>) -> bool {
    let kind = item.get("type").word();
    let is_of_tool = ["_call", "_call_output"]
        .iter()
        .any(|end| kind.ends_with(end))
        && (item.has("call_id") || item.has("id"));
    !item.has("role")
        && (is_of_tool || kind == "item_reference" || kind == "reasoning" && item.has("summary"))
}

fn is_reply(record: Node<'_>) -> bool {
    !record.has("input") && matches!(record.get("output"), Node::List(_)) && !record.has("messages")
}

fn recognises(record: Node<'_>) -> Fit {
    let is_item = |item: &Node<'_>| item.has("type") || item.has("role") && item.has("content");
    let is_request = match record.get("input") {
        Node::List(items) => items.iter().all(is_item),
        Node::Text(_) => record.has("model") && !record.has("instruction"),
        _ => false,
    };
    let is_own_block = |block: Node<'_>| {
        matches!(
            block.get("type").word(),
            "input_text" | "output_text" | "input_image" | "input_file"
        )
    };
    match () {
        _ if is_reply(record)
            && record
                .get("output")
                .items()
                .iter()
                .all(|item| item.has("type")) =>
        {
            Fit::Surely
        }
        _ if is_request && !record.has("output") && !record.has("messages") => Fit::Surely,
        _ if record.has("output") && !record.has("messages") && !record.has("type") => Fit::No,
        _ if messages_of(record).any(is_own_item) => Fit::Surely,
        _ if !record.has("messages") && blocks_of(record).any(is_own_block) => Fit::Surely,
        _ if !record.has("input")
            && !messages_of(record).all(|item| is_item(&item) && !item.has("data")) =>
        {
            Fit::No
        }
        _ if record.has("input") || messages_of(record).any(|item| item.has("role")) => Fit::Could,
        _ => Fit::No,
    }
}

fn tools<'a>(arena: &'a Arena, beside: Node<'a>) -> Tools<'a> {
    let mut tools = Tools::none(arena);
    tools.add(arena, beside, "tools", "parameters", |tool| {
        (tool.get("type").word() == "function")
            .then_some(tool)
            .into()
    });
    tools
}
