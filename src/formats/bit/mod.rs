//! The conversation snapshots of Bit.BlazorUI.AI.
//!
//! A part's hint `slot` names the list of a message that it came from. `has_text` says that the source
//! held a value as text too: we then write one, so an edit replaces both.

mod read;
mod values;
mod work;
mod write;

use super::Format;
use super::recognise::{Fit, has_content};
use crate::json::tree::Node;

const NAME: &str = "bit";

pub static FORMAT: Format = Format {
    name: NAME,
    key: "x-bit",
    recognises,
    read: read::record,
    write: write::record,
    provider: None,
};

fn recognises(record: Node<'_>) -> Fit {
    let has_ids = record
        .get("messages")
        .items()
        .iter()
        .all(|message| message.has("messageId"));
    match record.has("conversationId") && has_ids && !has_content(record) {
        true => Fit::Surely,
        false => Fit::No,
    }
}
