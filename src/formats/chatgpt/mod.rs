//! One conversation of a ChatGPT export.
//!
//! ```text
//! root ─ hidden ─ user ─┬─ assistant (a retry)
//!                       └─ call ─ tool ─ tool ─ assistant (current_node)
//! ours            user     call   result of two items   assistant
//! ```
//!
//! The turns on the way to `current_node` are the messages, each with its key in the hint `node`. The
//! conversation's hint `nodes` lists those keys, and its residue holds the tree and every other node.

mod content;
mod read;
mod write;

use super::recognise::Fit;
use super::writing::{Rules, Signer, Tools};
use super::{Format, Provider};
use crate::json::tree::Node;

const NAME: &str = "chatgpt";

pub static FORMAT: Format = Format {
    name: NAME,
    key: "x-chatgpt",
    recognises,
    read: read::record,
    write: write::record,
    provider: Some(Provider {
        rules: Rules::LENIENT,
        tools: |arena, _| Tools::none(arena),
        signer: |_| Signer::Other,
        has_error_flag: false,
    }),
};

fn recognises(record: Node<'_>) -> Fit {
    let is_node = |node: Node<'_>| {
        ["message", "children", "parent"]
            .iter()
            .any(|key| !node.get(key).is_absent())
    };
    match record.get("mapping") {
        Node::Object(nodes)
            if nodes.first().is_none_or(|first| is_node(first.value))
                && !record.has("messages") =>
        {
            Fit::Surely
        }
        _ => Fit::No,
    }
}
