//! Contents as messages.

use super::{CALL, Key, NAME, REPLY, RESULT, SYSTEM, is_reply, parts};
use crate::error::Result;
use crate::formats::hints::{Kept, residue};
use crate::formats::reading::chat::{self, IS_PROMPT};
use crate::formats::reading::list::Listed;
use crate::formats::reading::{Head, Reading, expect, own_id};
use crate::formats::transcript::{Body, Outcome, Part, Role};
use crate::json::tree::{Node, Style, object};

pub fn record<'a>(cx: &mut Reading<'a>, record: Node<'a>) -> Result<Head<'a>> {
    if is_reply(record) {
        return reply(cx, record);
    }
    let arena = cx.arena;
    // The SDKs also take one content, or just a text.
    let alone = match record.get("contents") {
        Node::Text(text) => Some((
            "is_text",
            object!(arena, "role": "user", "parts": arena.list([object!(arena, "text": text)])),
        )),
        content => content.is_object().then_some(("is_alone", content)),
    };
    let listed = alone.map_or(record, |(_, content)| {
        arena.with(record, "contents", arena.list([content]))
    });
    let mut listed = Listed::of(arena, listed, &["contents", "history", "messages"])?;
    if let Some((flag, _)) = alone {
        listed.kept.source = record;
        listed.kept.set(arena, flag, true);
    }
    // An SDK's call has it among its options.
    let is_option = SYSTEM.of(record).is_nothing() && !SYSTEM.of(record.get("config")).is_empty();
    let holder = if is_option {
        record.get("config")
    } else {
        record
    };
    listed
        .kept
        .set(arena, "is_option", is_option.then_some(true));
    let key = SYSTEM.spelled(SYSTEM.is_snake_in(holder).is_some());
    match holder.get(key) {
        Node::Text(text) if !text.is_blank() => {
            cx.add_prompt(text).kept.set(arena, "is_text", true)
        }
        system if !system.get("parts").is_empty() => {
            content(cx, system, Role::System).map_err(|error| {
                error.within(&format!("{}.{key}", if is_option { ".config" } else { "" }))
            })?;
            cx.messages()[0].kept.set(arena, IS_PROMPT, true);
        }
        _ => {}
    }
    listed
        .kept
        .set(arena, "is_snake", SYSTEM.is_snake_in(holder));
    listed.each(|source| {
        content(
            cx,
            source,
            if source.get("role").is_empty() {
                Role::User
            } else {
                chat::role(arena, source)?
            },
        )
    })?;
    Ok(listed.head(cx, key))
}

/// The writer is compared with the first candidate alone, so that an edit of it leaves the others.
fn reply<'a>(cx: &mut Reading<'a>, record: Node<'a>) -> Result<Head<'a>> {
    let (arena, all) = (cx.arena, record.get("candidates").items());
    let first = record.get("candidates").first();
    if cx.is_adding() {
        // The SDK's own loop of calls follows the request that it repeats.
        let steps = Key(
            "automaticFunctionCallingHistory",
            "automatic_function_calling_history",
        )
        .of(record)
        .items();
        let is_request = |step: &Node<'_>| {
            step.get("role").word() != "model"
                && !step
                    .get("parts")
                    .items()
                    .iter()
                    .any(|part| RESULT.of(*part).is_object())
        };
        for &step in &steps[steps
            .iter()
            .rposition(is_request)
            .map_or(0, |last| last + 1)..]
        {
            content(
                cx,
                step,
                if step.get("role").word() == "model" {
                    Role::Assistant
                } else {
                    Role::User
                },
            )?;
        }
    }
    if first.get("content").is_object() {
        content(cx, first.get("content"), Role::Assistant)
            .map_err(|error| error.within(".candidates[0].content"))?;
        let chunks = Key("groundingChunks", "grounding_chunks").of(Key(
            "groundingMetadata",
            "grounding_metadata",
        )
        .of(first));
        let pages = chunks.items().iter().map(|chunk| {
            chunk
                .get("web")
                .or(Key("retrievedContext", "retrieved_context").of(*chunk))
        });
        cx.add_sources(pages.map(|page| (page.get("uri"), page.get("title"))));
    }
    let kept = Kept::read_from(if first.is_object() {
        arena.with(record, "candidates", first)
    } else {
        record
    });
    let others = Node::List(
        all.get(1..)
            .filter(|_| first.is_object())
            .unwrap_or_default(),
    );
    kept.set(
        arena,
        "more",
        residue::adding(arena, object!(arena, "candidates": others.unless_empty())).unless_empty(),
    );
    let said = object!(arena,
        "created": Key("createTime", "create_time").of(record),
        "model": Key("modelVersion", "model_version").of(record),
        "usage": Key("usageMetadata", "usage_metadata").of(record),
        "finish_reason": Key("finishReason", "finish_reason").of(first),
    );
    cx.as_reply(&kept, REPLY, said);
    kept.set(arena, "has_candidate", first.is_object().then_some(true));
    let bare = all.iter().enumerate().map(|(index, &each)| {
        if index == 0 {
            arena.with(each, "content", Node::Absent)
        } else {
            each
        }
    });
    let beside = cx.is_adding().then(|| {
        let rest = arena.filtered(record, |member| !member.key.body().starts_with("automatic"));
        arena.with(rest, "candidates", arena.list(bare))
    });
    Ok(Head {
        id: own_id(Key("responseId", "response_id").of(record)),
        whole: record,
        kept,
        beside: beside.into(),
        ..Head::default()
    })
}

fn content<'a>(cx: &mut Reading<'a>, source: Node<'a>, mut role: Role) -> Result<()> {
    let (kept, mut parts, listed) = (
        Kept::read_from(source),
        cx.arena.pile_for(1),
        source.get("parts"),
    );
    if listed.is_empty()
        && ["content", "text"]
            .iter()
            .any(|key| !source.get(key).is_empty())
    {
        return Err(expect::wrong_format(
            "this message has its words outside \"parts\"",
        ));
    }
    if listed.is_object() {
        kept.set(cx.arena, "is_alone", true);
        parts.push(part(cx, listed)?);
    } else {
        expect::each_item(listed, ".parts", |source| {
            part(cx, source).map(|part| parts.push(part))
        })?;
    }
    if role != Role::Assistant && role != Role::System {
        let are_results = !parts.is_empty()
            && parts
                .iter()
                .all(|part| matches!(part.body, Body::Result(_)));
        role = if are_results { Role::Tool } else { Role::User };
    }
    let number = cx.messages().len() + 1;
    cx.add(number, role, parts, kept);
    Ok(())
}

fn part<'a>(cx: &mut Reading<'a>, source: Node<'a>) -> Result<Part<'a>> {
    if source.has("type") || source.has("part_kind") {
        return Err(expect::wrong_format(
            "this part has a type, as Gemini's do not",
        ));
    }
    let (key, known) = match (CALL.of(source), RESULT.of(source)) {
        (call @ Node::Object(_), _) => (
            CALL,
            Some(cx.spelled_call(
                call.get("id"),
                call.get("name"),
                call.get("args").or(Node::EMPTY_OBJECT),
                source,
            )),
        ),
        (_, given @ Node::Object(_)) => (RESULT, result(cx, given, source)),
        _ => {
            return parts::read(cx, source)
                .map_or_else(|| Ok(cx.opaque(NAME, expect::object(source)?)), Ok);
        }
    };
    let Some(part) = known else {
        return Ok(cx.opaque(NAME, source));
    };
    let is_bare = key.of(source).get("id").is_absent().then_some(true);
    part.kept.add(
        cx.arena,
        object!(cx.arena, "is_snake": key.is_snake_in(source), "is_bare": is_bare),
    );
    Ok(part)
}

/// `None` if it answers no call. A response with media is its JSON as a text, and then those.
fn result<'a>(cx: &mut Reading<'a>, given: Node<'a>, source: Node<'a>) -> Option<Part<'a>> {
    let (arena, response) = (cx.arena, given.get("response"));
    let call = cx.calls.answer(given.get("id"), given.get("name"))?;
    let is_error = response.members().len() == 1 && !response.get("error").is_empty();
    let outcome = match given.get("parts").objects() {
        Some(media @ [_, ..]) => {
            let said = cx.part(
                Body::Text(arena.json_text(response, Style::COMPACT)),
                Node::Absent,
            );
            let files = media.iter().map(|&each| {
                parts::read_file(cx, each)
                    .filter(|_| !each.has("thought"))
                    .unwrap_or_else(|| cx.opaque(NAME, each))
            });
            Outcome::of_items(arena.collect([said].into_iter().chain(files)), is_error)
        }
        _ => Outcome::of(response, is_error),
    };
    let part = cx.result(call, outcome, source);
    part.kept.set(
        arena,
        "as",
        if outcome.items.is_some() {
            "items"
        } else {
            "json"
        },
    );
    Some(part)
}
