//! Anthropic's messages as ours.

use super::{NAME, blocks};
use crate::error::Result;
use crate::formats::hints::Kept;
use crate::formats::openai;
use crate::formats::reading::{Head, Reading, chat, expect, metadata};
use crate::formats::transcript::{Arguments, Body, Outcome, Part, Role};
use crate::json::tree::Node;

pub fn record<'a>(cx: &mut Reading<'a>, record: Node<'a>) -> Result<Head<'a>> {
    chat::read(cx, record, message)
}

fn message<'a>(cx: &mut Reading<'a>, source: Node<'a>, number: usize) -> Result<()> {
    let (arena, mut role) = (cx.arena, chat::role(cx.arena, source)?);
    if role == Role::Tool || openai::is_own_message(source) {
        return Err(expect::wrong_format("this is one of OpenAI's messages"));
    }
    chat::refuse_words_elsewhere(source)?;
    let (kept, mut parts) = (Kept::read_from(source), arena.pile_for(1));
    match source.get("content") {
        Node::Text(text) => {
            kept.set(arena, "is_text", true);
            parts.push(cx.part(Body::Text(text), Node::Absent));
        }
        content @ Node::List(_) => expect::each(content, ".content", |source| {
            block(cx, source).map(|part| parts.push(part))
        })?,
        _ => {
            return Err(expect::mismatch_at(
                source,
                "content",
                "a string or an array",
            ));
        }
    }
    let is_result = |part: &Part<'a>| matches!(part.body, Body::Result(_));
    if role != Role::User {
        parts
            .iter()
            .filter(|part| is_result(part))
            .for_each(|result| result.kept.set(arena, "stays", true));
    } else if !parts.is_empty() && parts.iter().all(is_result) {
        role = Role::Tool;
    }
    cx.add(number, role, parts, kept).metadata = metadata::of_message(arena, source);
    Ok(())
}

fn block<'a>(cx: &mut Reading<'a>, block: Node<'a>) -> Result<Part<'a>> {
    let known = match expect::text(block, "type")?.body() {
        "tool_use" => Some(call(cx, block)),
        "tool_result" => result(cx, block),
        _ => blocks::read_reasoning(cx, block).or_else(|| blocks::read_content(cx, block)),
    };
    match known {
        Some(part) => Ok(part),
        None if openai::is_own_block(block) => {
            Err(expect::wrong_format("this is one of OpenAI's blocks"))
        }
        None => chat::refuse_dialect(block).map(|()| cx.opaque(NAME, block)),
    }
}

fn call<'a>(cx: &mut Reading<'a>, block: Node<'a>) -> Part<'a> {
    let arguments = cx.arguments(block.get("input").or(Node::EMPTY_OBJECT));
    let part = cx.call(block.get("id"), block.get("name"), arguments, block);
    if let Arguments::Raw(_) = arguments {
        part.kept.set(cx.arena, "is_raw", true);
    }
    part
}

/// `None` if it answers no call.
fn result<'a>(cx: &mut Reading<'a>, block: Node<'a>) -> Option<Part<'a>> {
    let call = cx.calls.answer(block.get("tool_use_id"), Node::Absent)?;
    let is_error = block.get("is_error").is_true() || block.get("status").word() == "failed";
    let content = if block.get("content").is_absent() {
        "".into()
    } else {
        block.get("content")
    };
    let outcome = match content
        .objects()
        .filter(|all| all.iter().all(|item| item.has("type")))
    {
        Some(all) => {
            let item =
                |&item| blocks::read_content(cx, item).unwrap_or_else(|| cx.opaque(NAME, item));
            Outcome::of_items(cx.arena.collect(all.iter().map(item)), is_error)
        }
        None => Outcome::of(content, is_error),
    };
    let part = cx.result(call, outcome, block);
    if outcome.items.is_none() && content.text().is_none() {
        part.kept.set(cx.arena, "as", "json");
    }
    Some(part)
}
