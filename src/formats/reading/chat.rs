//! The shapes that OpenAI's and Anthropic's records share: messages that have a role and content.

use super::expect::{self, wrong_format};
use super::list::Listed;
use super::{Head, Reading, own_id};
use crate::error::{Code, Error, Result};
use crate::formats::hints::Kept;
use crate::formats::recognise::{LIST_KEYS, has_content, has_parts, is_message};
use crate::formats::transcript::Role;
use crate::json::describe;
use crate::json::tree::{Arena, Node, object};

/// The hint `as` of a conversation whose record was one message, and no list of them.
pub const ONE_MESSAGE: &str = "message";
/// The flag of a message that a provider answered with, which has fields that a request does not take.
pub const IS_REPLY: &str = "is_reply";
/// The flag of the message that the record's `system` became.
pub const IS_PROMPT: &str = "is_prompt";
/// The flag of a conversation whose record was one item of a list, as it is written while it stays one.
pub const IS_ONE: &str = "is_one";
pub const HAS_TITLE: &str = "has_title";

/// Reads a record with `messages`, a bare list of them, or just one. `read` gets each with its number.
/// The record's `system` comes first, as number 0.
pub fn read<'a>(
    cx: &mut Reading<'a>,
    record: Node<'a>,
    read: fn(&mut Reading<'a>, Node<'a>, usize) -> Result<()>,
) -> Result<Head<'a>> {
    let arena = cx.arena;
    if is_message(record) {
        read(cx, record, 1)?;
        return Ok(reply(cx, record, Node::Absent, ONE_MESSAGE));
    }
    let listed = Listed::of(arena, record, &LIST_KEYS[..3])?;
    let (record, messages) = (listed.record, listed.items);
    if record.has("schemaVersion") && !has_content(messages) {
        return Err(wrong_format(
            "this is a snapshot, and not a provider's messages",
        ));
    }
    let system = record.get("system").unless_empty();
    if !system.is_absent() {
        let at_system = |error: Error| {
            Error::new(error.code, &error.reason)
                .within(&error.path[1..].replacen("content", "system", 1))
        };
        read(cx, object!(arena, "role": "system", "content": system), 0).map_err(at_system)?;
        cx.messages()[0].kept.set(arena, IS_PROMPT, true);
    }
    let mut number = 0;
    listed.each(|message| {
        number += 1;
        read(cx, message, number)
    })?;
    Ok(listed.head(cx, "system"))
}

/// The head of a `record` whose one message has been read. `source` is what the writer will be compared with.
pub fn reply<'a>(
    cx: &mut Reading<'a>,
    record: Node<'a>,
    source: Node<'a>,
    shape: &'static str,
) -> Head<'a> {
    cx.mark_replies();
    let kept = Kept::read_from(source);
    kept.set(cx.arena, "as", shape);
    Head {
        id: own_id(record.get("id")),
        whole: record,
        kept,
        ..Head::default()
    }
}

/// The role that chats and datasets mean by a name, in any letter case.
pub fn role_named(name: &str) -> Option<Role> {
    const NAMES: [(Role, &[&str]); 4] = [
        (Role::User, &["user", "human", "prompter", "customer"]),
        (
            Role::Assistant,
            &[
                "assistant",
                "ai",
                "gpt",
                "chatgpt",
                "model",
                "bot",
                "chatbot",
                "agent",
                "bard",
                "bing",
                "function_call",
                "tool_call",
            ],
        ),
        (
            Role::Tool,
            &[
                "tool",
                "function",
                "observation",
                "ipython",
                "function_response",
                "tool_response",
                "tool_result",
                "environment",
            ],
        ),
        (Role::System, &["system", "developer"]),
    ];
    let is_named = |names: &[&str]| {
        names
            .iter()
            .any(|known| known.eq_ignore_ascii_case(name.trim_ascii()))
    };
    NAMES
        .iter()
        .find(|(_, names)| is_named(names))
        .map(|(role, _)| *role)
}

/// A message's role. Whose words these are is never guessed.
pub fn role(arena: &Arena, message: Node<'_>) -> Result<Role> {
    role_in(arena, message, "role")
}

pub fn role_in(arena: &Arena, message: Node<'_>, key: &str) -> Result<Role> {
    let name = expect::text(message, key)?;
    role_named(name.body()).ok_or_else(|| {
        let found = describe::quote(name.quoted(arena));
        Error::mismatch(
            Code::InvalidChoice,
            "a role such as system, user, assistant or tool",
            &found,
        )
        .within(&format!(".{key}"))
    })
}

/// Refuses a message without content that has its words under another key, and would come in empty.
pub fn refuse_words_elsewhere(message: Node<'_>) -> Result<()> {
    if has_parts(message) || !message.get("toolCalls").is_empty() {
        return Err(wrong_format(
            "this message has \"parts\", \"toolCalls\" or \"toolInvocations\", which the format does not have",
        ));
    }
    const KEYS: [&str; 11] = [
        "output",
        "result",
        "parts",
        "text",
        "message",
        "value",
        "body",
        "contents",
        "Content",
        "blocks",
        "utterance",
    ];
    match KEYS.iter().find(|key| !message.get(key).is_empty()) {
        Some(key) if message.get("content").is_empty() => Err(wrong_format(&format!(
            "this message has its words in \"{key}\", and not in \"content\""
        ))),
        _ => Ok(()),
    }
}

/// Refuses a block that a reader does not know, if it holds another dialect's text, call or result.
/// Any other is kept as it is.
pub fn refuse_dialect(block: Node<'_>) -> Result<()> {
    let kind = block.get("type").word();
    let is_of_tool = matches!(
        kind,
        "tool_use"
            | "tool-call"
            | "tool-result"
            | "tool_call"
            | "function_call"
            | "function_call_output"
    );
    let has_words = ["text", "value", "transcript"]
        .iter()
        .any(|key| !block.get(key).is_empty());
    let is_untyped = kind.is_empty() && !block.is_empty();
    match is_of_tool
        || has_words
        || is_untyped
        || kind == "text" && !block.get("content").is_empty()
    {
        true => Err(wrong_format(
            "this block holds a text, a call or a result in a shape that the format does not have",
        )),
        false => Ok(()),
    }
}
