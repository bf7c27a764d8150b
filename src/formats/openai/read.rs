//! OpenAI's messages as ours.

use super::{NAME, blocks, calls};
use crate::error::Result;
use crate::formats::anthropic;
use crate::formats::hints::{Kept, residue};
use crate::formats::reading::{Head, Reading, chat, expect, metadata};
use crate::formats::transcript::{Body, Outcome, Part, Role};
use crate::formats::writing::HAS_ERROR_FLAG;
use crate::json::tree::{Node, Pile, object};

/// The hint `as` of a conversation that was read from a completion.
pub const COMPLETION: &str = "completion";

pub fn record<'a>(cx: &mut Reading<'a>, record: Node<'a>) -> Result<Head<'a>> {
    if record.has("messages") || !record.has("choices") {
        return chat::read(cx, record, message);
    }
    let (arena, choice) = (cx.arena, record.get("choices").first());
    let read = expect::object(choice.get("message")).and_then(|source| message(cx, source, 1));
    read.map_err(|error| error.within(".choices[0].message"))?;
    let said = arena.with(record, "finish_reason", choice.get("finish_reason"));
    cx.messages()[0].metadata = metadata::of_message(arena, said);

    // The writer is compared with the first choice alone, so that an edit of it leaves the others.
    let others = Node::List(&record.get("choices").items()[1..]);
    let head = chat::reply(
        cx,
        record,
        arena.with(record, "choices", choice),
        COMPLETION,
    );
    head.kept.set(
        arena,
        "more",
        residue::adding(arena, object!(arena, "choices": others.unless_empty())).unless_empty(),
    );
    let choices = [arena.with(choice, "message", Node::Absent)]
        .into_iter()
        .chain(others.items().iter().copied());
    let beside = arena.with(record, "choices", arena.list(choices));
    Ok(Head { beside, ..head })
}

fn message<'a>(cx: &mut Reading<'a>, source: Node<'a>, number: usize) -> Result<()> {
    let (arena, role) = (cx.arena, chat::role(cx.arena, source)?);
    let (kept, mut parts) = (Kept::read_from(source), arena.pile_for(1));
    let is_plain = source.members().len() == 2 && role != Role::Tool;
    if let (true, Node::Text(text)) = (is_plain, source.get("content")) {
        parts.push(cx.part(Body::Text(text), Node::Absent));
    } else {
        chat::refuse_words_elsewhere(source)?;
        match (role == Role::Tool).then(|| result(cx, source)).flatten() {
            Some(result) => parts.push(result),
            None => turn(cx, source, &kept, &mut parts)?,
        }
    }
    cx.add(number, role, parts, kept).metadata = metadata::of_message(arena, source);
    Ok(())
}

fn turn<'a>(
    cx: &mut Reading<'a>,
    source: Node<'a>,
    kept: &Kept<'a>,
    parts: &mut Pile<'a, Part<'a>>,
) -> Result<()> {
    let arena = cx.arena;
    reasoning(cx, source, kept, parts);
    let content = source.get("content");
    match content {
        Node::Text(text) => parts.push(cx.part(Body::Text(text), Node::Absent)),
        Node::Absent | Node::Null | Node::List([]) => {}
        Node::List(_) => {
            kept.set(arena, "is_list", true);
            expect::each_item(content, ".content", |source| {
                block(cx, source).map(|part| parts.push(part))
            })?;
        }
        _ => {
            return Err(expect::mismatch_at(
                source,
                "content",
                "a string or an array",
            ));
        }
    }
    let spoken = source
        .get("audio")
        .get("transcript")
        .filled()
        .filter(|_| content.is_empty() && source.get("refusal").is_empty());
    for (slot, text) in [
        ("refusal", source.get("refusal").filled()),
        ("transcript", spoken),
    ] {
        parts.extend(text.map(|text| cx.hinted(Body::Text(text), Node::Absent, "slot", slot)));
    }
    listed(cx, source, "annotations", blocks::read_annotation, parts);
    // Some hosts fill this field with empty strings where there was no call.
    let legacy = source.get(calls::LEGACY);
    if legacy.get("name").filled().is_some() {
        let call = calls::read_function(cx, legacy.get("name"), legacy.get("arguments"), legacy);
        call.kept.set(arena, "slot", calls::LEGACY);
        parts.push(call);
    }
    expect::each(source.get("tool_calls"), ".tool_calls", |call| {
        calls::read(cx, call).map(|part| parts.push(part))
    })
}

fn block<'a>(cx: &Reading<'a>, block: Node<'a>) -> Result<Part<'a>> {
    match blocks::read(cx, block) {
        Some(part) => Ok(part),
        None if !block.is_object() => Err(expect::mismatch("an object or a string", block)),
        None if anthropic::is_own_block(block) => {
            Err(expect::wrong_format("this is one of Anthropic's blocks"))
        }
        None => chat::refuse_dialect(block).map(|()| cx.opaque(NAME, block)),
    }
}

/// Reads the objects in a field. One that `read` does not know is opaque.
fn listed<'a>(
    cx: &Reading<'a>,
    source: Node<'a>,
    slot: &'static str,
    read: fn(&Reading<'a>, Node<'a>) -> Option<Part<'a>>,
    parts: &mut Pile<'a, Part<'a>>,
) {
    for &item in source.get(slot).objects().unwrap_or_default() {
        let part = read(cx, item).unwrap_or_else(|| cx.opaque(NAME, item));
        part.kept.set(cx.arena, "slot", slot);
        parts.push(part);
    }
}

/// Hosts give reasoning in up to four fields, of which the two that are text may repeat the others.
fn reasoning<'a>(
    cx: &Reading<'a>,
    source: Node<'a>,
    kept: &Kept<'a>,
    parts: &mut Pile<'a, Part<'a>>,
) {
    let arena = cx.arena;
    listed(cx, source, "reasoning_details", blocks::read_detail, parts);
    listed(cx, source, "thinking_blocks", blocks::read_claude, parts);
    for (slot, repeated, flag) in super::write::REPEATS {
        let Some(text) = source.get(slot).filled() else {
            continue;
        };
        if source
            .get(repeated)
            .objects()
            .is_some_and(|all| blocks::thought(arena, all) == text)
        {
            kept.set(arena, flag, true);
        } else if !parts
            .iter()
            .any(|part| matches!(part.body, Body::Reasoning { text: known, .. } if known == text))
        {
            let signature = None;
            parts.push(cx.hinted(
                Body::Reasoning { text, signature },
                Node::Absent,
                "slot",
                slot,
            ));
        }
    }
}

/// Hosts and their SDKs have several names for it.
fn id_of_call(result: Node<'_>) -> Node<'_> {
    let named = [
        "tool_call_id",
        "toolCallId",
        "call_id",
        "tool_use_id",
        "tool_id",
    ]
    .map(|key| result.get(key));
    named
        .into_iter()
        .fold(Node::Absent, Node::or)
        .or(result.get("tool_call_ids").first())
}

/// `None` for a result that answers no call, which is then an ordinary message.
fn result<'a>(cx: &mut Reading<'a>, source: Node<'a>) -> Option<Part<'a>> {
    let (arena, output) = (cx.arena, source.get("content"));
    let call = cx.calls.answer(
        id_of_call(source),
        source.get("name").or(source.get("tool_name")),
    )?;
    let item = |block: Node<'a>| {
        blocks::read(cx, block)
            .filter(|part| block.has("type") && matches!(part.body, Body::Text(_) | Body::File(_)))
    };
    let are_blocks = |all: &&[Node<'a>]| {
        all.iter().all(|block| block.has("type")) && all.iter().any(|&block| item(block).is_some())
    };
    let (outcome, variant) = match output.objects().filter(are_blocks) {
        Some(all) => {
            let items = all
                .iter()
                .map(|&block| item(block).unwrap_or_else(|| cx.opaque(NAME, block)));
            (
                Outcome::of_items(arena.collect(items), false),
                Some("blocks"),
            )
        }
        None => (
            Outcome::of(output, false),
            output.text().is_none().then_some("json"),
        ),
    };
    let tool_name = source.get("name").text();
    let is_error = source.get("is_error").is_true() || source.get("status").word() == "error";
    let part = cx.result(
        call,
        Outcome {
            tool_name,
            is_error,
            kind: if is_error && outcome.items.is_none() {
                Outcome::of(output, true).kind
            } else {
                outcome.kind
            },
            ..outcome
        },
        Node::Absent,
    );
    part.kept.add(
        arena,
        object!(arena, "is_named": tool_name.map(|_| true), "as": variant, HAS_ERROR_FLAG: is_error.then_some(true)),
    );
    Some(part)
}
