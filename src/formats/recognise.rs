//! Telling what a record is, from its own keys and those of its messages. Never from text found anywhere.

use super::{FORMATS, Format};
use crate::error::{Code, Error};
use crate::json::tree::{Arena, Node};
use crate::schema::table::MESSAGE_STATUSES;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    No,
    /// As a chat of plain texts is of several formats.
    Could,
    Surely,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// One of ours.
    Snapshot,
    Read(&'static Format),
    /// Of a format that is not read, in words.
    Unread(&'static str),
    Unknown,
}

pub fn identify(arena: &Arena, record: Node<'_>) -> Kind {
    let record = match record.get("messages") {
        Node::Text(json) => arena.with(record, "messages", arena.parse_inside(json)),
        _ => record,
    };
    let fitting = |fit| {
        FORMATS
            .iter()
            .find(|format| (format.recognises)(record) == fit)
    };
    let read = |fit| fitting(fit).map(|format| Kind::Read(format));
    (is_snapshot(record).then_some(Kind::Snapshot))
        .or_else(|| read(Fit::Surely))
        .or_else(|| unread(record).map(Kind::Unread))
        .or_else(|| read(Fit::Could))
        .unwrap_or(Kind::Unknown)
}

/// Whether it was meant as one of ours, though it may be damaged.
fn is_snapshot(record: Node<'_>) -> bool {
    let is_ours = |message: &Node<'_>| {
        MESSAGE_STATUSES.contains(&message.get("status").word())
            && matches!(message.get("parts"), Node::List(parts) if parts.iter().all(|part| part.has("id")))
    };
    match record.has("schemaVersion") {
        true => !has_content(record) && (record.has("id") || !record.has("conversationId")),
        false => matches!(record.get("messages").items(), all @ [_, ..] if all.iter().all(is_ours)),
    }
}

/// Whether its messages are a provider's, which have `content`, and not parts.
pub(super) fn has_content(record: Node<'_>) -> bool {
    let is_providers =
        |message: Node<'_>| !message.has("parts") && !message.get("content").is_absent();
    messages_of(record).any(is_providers)
}

/// Whether an object that `has` these keys is one message of a chat, and not a record of them.
pub fn is_item(has: impl Fn(&str) -> bool) -> bool {
    has("role") && !has("messages")
}

pub(super) fn is_message(value: Node<'_>) -> bool {
    is_item(|key| value.has(key))
}

/// The messages of a record, of a bare list, or of what is one message.
pub(super) fn messages_of<'a>(record: Node<'a>) -> impl Iterator<Item = Node<'a>> + Clone {
    let listed = record.get("messages").or(record).items().iter().copied();
    listed.chain(is_message(record).then_some(record))
}

/// The blocks of their content.
pub(super) fn blocks_of<'a>(record: Node<'a>) -> impl Iterator<Item = Node<'a>> {
    messages_of(record).flat_map(|message| message.get("content").items().iter().copied())
}

fn unread(record: Node<'_>) -> Option<&'static str> {
    let is_list = |key| matches!(record.get(key), Node::List(_));
    let first = messages_of(record).next().unwrap_or_default();
    let parts = || {
        messages_of(record)
            .filter(|m| !m.has("content") || m.has("id"))
            .flat_map(|m| m.get("parts").items())
    };
    let has_type =
        |kinds: &[&str]| blocks_of(record).any(|block| kinds.contains(&block.get("type").word()));
    Some(match () {
        _ if record.get("mapping").is_object() => "a conversation of a ChatGPT export",
        _ if is_list("chat_messages") => "a conversation of a Claude.ai export",
        _ if is_list("conversations") || first.has("from") && first.has("value") => {
            "a ShareGPT row"
        }
        _ if is_list("contents") || is_list("candidates") => "Gemini's format",
        _ if record.has("custom_id") && !record.has("messages") => {
            "a line of a provider's batch file"
        }
        _ if record
            .members()
            .iter()
            .any(|member| member.key.body().starts_with("gen_ai.")) =>
        {
            "an OpenTelemetry span"
        }
        _ if record.get("object").word() == "response"
            || record.has("input") && record.has("model") && !record.has("messages") =>
        {
            "OpenAI's Responses format"
        }
        _ if parts().any(|part| part.has("part_kind")) => "pydantic-ai's format",
        _ if parts().any(|part| part.has("type") && part.has("content")) => {
            "OpenTelemetry's format"
        }
        _ if parts().any(|part| part.has("type")) => "the Vercel AI SDK's UI messages",
        _ if parts().next().is_some() => "Gemini's format",
        _ if has_type(&["tool-call", "tool-result"]) => "the Vercel AI SDK's model messages",
        _ if blocks_of(record).any(|block| block.has("type") && block.has("value")) => {
            "a LLaMA-Factory row"
        }
        _ if blocks_of(record).any(|block| block.has("toolUse") || block.has("toolResult")) => {
            "Bedrock's Converse format"
        }
        _ if first.has("lc")
            || !first.has("role")
                && matches!(first.get("type").word(), "human" | "ai" | "system") =>
        {
            "LangChain's format"
        }
        _ if messages_of(record).any(|item| item.has("call_id") && item.has("type")) => {
            "OpenAI's Responses format"
        }
        _ => return None,
    })
}

impl Kind {
    /// What to do about a record of this kind, as the end of a sentence.
    pub fn advice(self) -> Option<String> {
        Some(match self {
            Self::Snapshot => "a snapshot of ours: load it, or pass --from snapshot".into(),
            Self::Read(Format { name, .. }) => {
                format!(
                    "the {name} format: pass --from {name} (in Python, format=\"{name}\" or formats.{name})"
                )
            }
            Self::Unread(words) => format!("{words}, which is not read"),
            Self::Unknown => return None,
        })
    }

    #[cold]
    pub fn refusal(self, wanted: Option<&Format>) -> Error {
        let reason = match (self.advice(), wanted) {
            (Some(advice), Some(wanted)) => format!(
                "this is not the {} format, but looks like {advice}",
                wanted.name
            ),
            (Some(advice), None) => format!("this looks like {advice}"),
            (None, _) => {
                let names: Vec<_> = FORMATS.iter().map(|format| format.name).collect();
                format!(
                    "this is neither a snapshot nor of a format that is read ({})",
                    names.join(", ")
                )
            }
        };
        Error::new(Code::WrongFormat, reason)
    }
}
