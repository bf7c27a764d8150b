//! A row of a ShareGPT dataset: turns with `from` and `value`, with calls as LLaMA-Factory spells them.
//!
//! ```text
//! {"from":"function_call","value":"{\"name\": \"tide\", \"arguments\": {}}"}    a call, or a list of them
//! {"from":"observation","value":"Low"}                                          its result, or a list of theirs
//! ```

mod read;
mod write;

use super::recognise::{Fit, messages_of};
use super::writing::{Rules, Signer};
use super::{Format, Provider, openai};
use crate::json::tree::Node;

const KEYS: [&str; 3] = ["conversations", "conversation", "messages"];

pub static FORMAT: Format = Format {
    name: "sharegpt",
    key: "x-sharegpt",
    recognises,
    read: read::record,
    write: write::record,
    provider: Some(Provider {
        rules: Rules {
            takes_name: |_| true,
            gathers_results: true,
            ..Rules::LENIENT
        },
        tools: openai::tools,
        signer: |_| Signer::Other,
        has_error_flag: false,
    }),
};

fn recognises(record: Node<'_>) -> Fit {
    match messages_of(record).next() {
        Some(first) if first.has("from") && !first.get("value").is_absent() => Fit::Surely,
        None if matches!(record.get(KEYS[0]), Node::List([])) => Fit::Surely,
        _ => Fit::No,
    }
}
