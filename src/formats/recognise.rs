//! Telling what a record is, from its own keys and those of its messages. Never from text found anywhere.

use super::envelope::Envelope;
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

/// What a record's format is told by: without its envelope, and with its messages parsed.
pub(super) fn inner<'a>(arena: &'a Arena, record: Node<'a>) -> Node<'a> {
    let record = Envelope::of(record).map_or(record, |envelope| envelope.inner);
    match LIST_KEYS
        .iter()
        .find_map(|&key| Some((key, record.get(key).text()?)))
        .filter(|_| !record.has("input"))
    {
        Some((key, json)) => arena.with(record, key, arena.parse_inside(json)),
        None => record,
    }
}

pub fn identify(arena: &Arena, record: Node<'_>) -> Kind {
    let record = inner(arena, record);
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
    const OF_RECORD: [&str; 10] = [
        "messages",
        "conversations",
        "contents",
        "candidates",
        "choices",
        "mapping",
        "schemaVersion",
        "custom_id",
        "chat_messages",
        "object",
    ];
    let is_like_one = has("role")
        || has("parts")
        || has("lc")
        || has("from") && has("value")
        || has("type")
            && ["content", "data", "call_id", "summary", "status"]
                .iter()
                .any(|key| has(key));
    is_like_one && !OF_RECORD.iter().any(|key| has(key))
}

/// Whether such a message belongs with those beside it. A provider's whole reply is a record of its own.
pub fn is_listed_item(has: impl Fn(&str) -> bool) -> bool {
    is_item(&has) && !(has("stop_reason") && has("usage") && has("model") && has("type"))
}

pub(super) fn is_message(value: Node<'_>) -> bool {
    is_item(|key| value.has(key))
}

/// The keys under which any format may have its messages.
pub(super) const LIST_KEYS: [&str; 4] = ["messages", "conversations", "conversation", "items"];

/// The list of a record's messages, which may be the record itself.
pub(super) fn list_of(record: Node<'_>) -> Node<'_> {
    let mut lists = LIST_KEYS.iter().map(|key| record.get(key));
    lists
        .find(|list| matches!(list, Node::List(_)))
        .unwrap_or(record)
}

/// Whether a message has its content as a UI message or a Gemini content does.
pub(super) fn has_parts(message: Node<'_>) -> bool {
    message.members().len() > 1
        && (!message.get("parts").items().is_empty() || super::vercel::is_own_message(message))
}

/// The messages of a record, of a bare list, or of what is one message.
pub(super) fn messages_of<'a>(record: Node<'a>) -> impl Iterator<Item = Node<'a>> + Clone {
    let listed = list_of(record).items().iter().copied();
    listed.chain(is_message(record).then_some(record))
}

/// Whether it is an empty list of messages, bare or in a record.
pub(super) fn has_no_messages(record: Node<'_>) -> bool {
    matches!(record.get("messages").or(record), Node::List([]))
}

/// The blocks of their content.
pub(super) fn blocks_of<'a>(record: Node<'a>) -> impl Iterator<Item = Node<'a>> {
    messages_of(record).flat_map(|message| message.get("content").items().iter().copied())
}

fn unread(record: Node<'_>) -> Option<&'static str> {
    let is_list = |key| matches!(record.get(key), Node::List(_));
    let parts = || messages_of(record).flat_map(|message| message.get("parts").items());
    let has_type =
        |kinds: &[&str]| blocks_of(record).any(|block| kinds.contains(&block.get("type").word()));
    let is_nested = |key| matches!(record.get(key), Node::List(_) | Node::Object(_));
    let is_other = record.is_object() && !record.has("messages") && !is_message(record);
    Some(match () {
        _ if is_list("chat_messages") => "a conversation of a Claude.ai export",
        _ if is_other && record.has("custom_id") => "a line of a batch file that has no chat in it",
        _ if record.members().iter().any(|member| {
            ["gen_ai.", "pydantic_ai."]
                .iter()
                .any(|start| member.key.body().starts_with(start))
        }) =>
        {
            "an OpenTelemetry span"
        }
        _ if is_other && (is_nested("input") || is_nested("output")) => "a span of a trace",
        _ if is_other && record.has("instruction") => "an Alpaca row",
        _ if is_other
            && ["chosen", "chosen_messages"]
                .iter()
                .any(|key| record.has(key))
            && messages_of(record).next().is_none() =>
        {
            "a row of preferences"
        }
        _ if parts().any(|part| part.has("type") && part.has("content")) => {
            "OpenTelemetry's format"
        }
        _ if has_type(&["tool-call", "tool-result"]) => "the Vercel AI SDK's model messages",
        _ if blocks_of(record).any(|block| block.has("type") && block.has("value")) => {
            "a LLaMA-Factory row of typed values"
        }
        _ if blocks_of(record).any(|block| block.has("toolUse") || block.has("toolResult")) => {
            "Bedrock's Converse format"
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
