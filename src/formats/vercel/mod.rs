//! The UI messages of the Vercel AI SDK, from version 4 on.
//!
//! ```text
//! parts   step-start   tool-a (output-available)   tool-b (approval-requested)   step-start   text
//! ours    call a, call b, approval b, result a                                   text
//! ```
//!
//! A step's results follow all its calls. A part's hint `slot` names the field of version 4 that it came from.

mod read;
mod tools;
mod write;

use super::recognise::{Fit, messages_of};
use super::writing::{Rules, Signer, Tools};
use super::{Format, Provider};
use crate::json::tree::Node;

const NAME: &str = "vercel";
const STEP_START: &str = "step-start";
/// Version 4 lists a message's calls here, beside its parts or in their place.
const INVOCATIONS: &str = "toolInvocations";
const ATTACHMENTS: &str = "experimental_attachments";

/// Where in `providerMetadata` each provider has the signature of reasoning.
const SIGNATURES: [(&str, &str, Signer); 3] = [
    ("anthropic", "signature", Signer::Anthropic),
    ("google", "thoughtSignature", Signer::Google),
    ("openai", "reasoningEncryptedContent", Signer::OpenAi),
];

pub static FORMAT: Format = Format {
    name: NAME,
    key: "x-vercel",
    recognises,
    read: read::record,
    write: write::record,
    provider: Some(Provider {
        rules: Rules::LENIENT,
        tools: |arena, _| Tools::none(arena),
        signer: Signer::in_hints,
        has_error_flag: true,
    }),
};

/// Whether a message has what only this format has.
pub(super) fn is_own_message(message: Node<'_>) -> bool {
    let is_part = |part: &Node<'_>| part.has("type") && !part.has("content");
    matches!(message.get("parts").items(), parts @ [_, ..] if parts.iter().all(is_part))
        || [INVOCATIONS, ATTACHMENTS]
            .iter()
            .any(|key| !message.get(key).is_empty())
}

fn recognises(record: Node<'_>) -> Fit {
    let is_message = |message: Node<'_>| {
        message.has("role")
            && message
                .get("parts")
                .items()
                .iter()
                .all(|part| part.has("type") && !part.has("content"))
    };
    match () {
        _ if !matches!(record.get("messages").or(record), Node::List(_)) && !record.has("role") => {
            Fit::No
        }
        _ if !messages_of(record).all(is_message) => Fit::No,
        _ if messages_of(record).any(|message| {
            is_own_message(message) || message.has("parts") && message.has("id")
        }) =>
        {
            Fit::Surely
        }
        _ if messages_of(record)
            .all(|message| message.has("parts") || message.get("content").text().is_some()) =>
        {
            Fit::Could
        }
        _ => Fit::No,
    }
}
