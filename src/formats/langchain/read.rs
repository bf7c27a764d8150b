//! LangChain's messages as ours.

use super::{NAME, TWIN, blocks, fields_of, role_of};
use crate::error::Result;
use crate::formats::hints::Kept;
use crate::formats::reading::list::Listed;
use crate::formats::reading::{Head, Reading, expect, metadata};
use crate::formats::transcript::{Body, Outcome, Part, Role};
use crate::json::tree::{Map, Node, Pile, object};

pub fn record<'a>(cx: &mut Reading<'a>, record: Node<'a>) -> Result<Head<'a>> {
    let listed = Listed::of(cx.arena, record, &["messages"])?;
    listed.each(|source| message(cx, source))?;
    Ok(listed.head(cx, ""))
}

fn message<'a>(cx: &mut Reading<'a>, source: Node<'a>) -> Result<()> {
    let (arena, (key, fields)) = (cx.arena, fields_of(source));
    let role = role_of(source)
        .ok_or_else(|| expect::mismatch_at(source, "type", "human, ai, system or tool"))?;
    let (kept, mut parts) = (Kept::read_from(source), arena.pile_for(1));
    kept.set(arena, "key", (key != "data").then_some(key));
    let read = match (role == Role::Tool).then(|| result(cx, fields)).flatten() {
        Some(result) => {
            parts.push(result);
            Ok(())
        }
        None => turn(cx, fields, &kept, &mut parts),
    };
    read.map_err(|error| {
        if key == "flat" {
            error
        } else {
            error.within(&format!(".{key}"))
        }
    })?;
    let given = fields.get("response_metadata");
    for part in parts.iter().filter(|part| {
        matches!(
            part.body,
            Body::Reasoning {
                signature: Some(_),
                ..
            } | Body::Redacted(_)
        )
    }) {
        part.kept.set(
            arena,
            "by",
            Node::from(given.get("model_provider").text()).or(part.kept.get("like")),
        );
    }
    let said = object!(arena,
        "model": given.get("model_name").or(given.get("model")),
        "usage": fields.get("usage_metadata"),
        "finish_reason": given.get("finish_reason").or(given.get("stop_reason")),
    );
    let number = cx.messages().len() + 1;
    cx.add(number, role, parts, kept).metadata = metadata::of_reply(arena, said);
    Ok(())
}

fn turn<'a>(
    cx: &mut Reading<'a>,
    fields: Node<'a>,
    kept: &Kept<'a>,
    parts: &mut Pile<'a, Part<'a>>,
) -> Result<()> {
    let (arena, more) = (cx.arena, fields.get("additional_kwargs"));
    let thought = more
        .get("reasoning_content")
        .filled()
        .map(|text| Body::Reasoning {
            text,
            signature: None,
        });
    parts.extend(thought.map(|body| cx.hinted(body, Node::Absent, "slot", "reasoning_content")));
    // A call that is in the content too is one part, at the block's place.
    let listed = fields.get("tool_calls").items().iter().enumerate();
    let mut waiting = Map::default();
    listed
        .filter_map(|(index, call)| Some((call.get("id").text()?, index)))
        .for_each(|(id, index)| _ = waiting.entry(id, || Some(index)));
    let mut next = 0;
    match fields.get("content") {
        Node::Text(text) => {
            parts.extend((!text.is_empty()).then(|| cx.part(Body::Text(text), Node::Absent)))
        }
        content @ Node::List(_) => {
            kept.set(arena, "is_list", true);
            expect::each_item(content, ".content", |block| {
                let is_call = matches!(
                    block.get("type").word(),
                    "tool_use" | "tool_call" | "function_call"
                );
                let id = block
                    .get("call_id")
                    .or(block.get("id"))
                    .text()
                    .filter(|_| is_call);
                let part = match id
                    .and_then(|id| waiting.get_mut(&id)?.take())
                    .filter(|&index| index == next)
                {
                    Some(index) => {
                        let mut part = call(cx, fields.get("tool_calls").items()[index], "");
                        part.kept.set(arena, "like", block.get("type"));
                        (part.kept.item, next) = (block, next + 1);
                        part
                    }
                    None if block.get("type").word() == "reasoning" => {
                        blocks::read(cx, block).unwrap_or_else(|| cx.aside(NAME, block))
                    }
                    None => blocks::read(cx, block).unwrap_or_else(|| cx.opaque(NAME, block)),
                };
                parts.push(part);
                Ok(())
            })?;
        }
        _ => {
            return Err(expect::mismatch_at(
                fields,
                "content",
                "a string or an array",
            ));
        }
    }
    let mut twins = Map::default();
    more.get("tool_calls")
        .items()
        .iter()
        .for_each(|&twin| _ = twins.insert(twin.get("id").text(), twin));
    for (slot, step, skipped) in [
        ("tool_calls", ".tool_calls", next),
        ("invalid_tool_calls", ".invalid_tool_calls", 0),
    ] {
        expect::each(fields.get(slot), step, |_| Ok(()))?;
        for &source in &fields.get(slot).items()[skipped..] {
            let mut part = call(cx, source, if slot == "tool_calls" { "" } else { slot });
            if let Some(&twin) = twins.get(&source.get("id").text()) {
                part.kept.set(arena, "like", TWIN);
                part.kept.item = twin;
            }
            parts.push(part);
        }
    }
    Ok(())
}

fn call<'a>(cx: &mut Reading<'a>, source: Node<'a>, slot: &'static str) -> Part<'a> {
    let part = cx.spelled_call(
        source.get("id"),
        source.get("name"),
        source.get("args").or(Node::EMPTY_OBJECT),
        source,
    );
    part.kept
        .set(cx.arena, "slot", (!slot.is_empty()).then_some(slot));
    part
}

/// `None` for a result that answers no call, which is then an ordinary message.
fn result<'a>(cx: &mut Reading<'a>, fields: Node<'a>) -> Option<Part<'a>> {
    let call = cx
        .calls
        .answer(fields.get("tool_call_id"), fields.get("name"))?;
    let (content, is_error) = (
        fields.get("content"),
        fields.get("status").word() == "error",
    );
    let outcome = match content {
        Node::List(all) => {
            let is_item = |part: &Part<'a>| matches!(part.body, Body::Text(_) | Body::File(_));
            let item = |&block: &Node<'a>| {
                blocks::read(cx, block)
                    .filter(is_item)
                    .unwrap_or_else(|| cx.opaque(NAME, block))
            };
            Outcome::of_items(cx.arena.collect(all.iter().map(item)), is_error)
        }
        _ => Outcome::of(content, is_error),
    };
    Some(cx.result(call, outcome, Node::Absent))
}
