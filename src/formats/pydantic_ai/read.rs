//! Requests and responses as messages.

use super::{NAME, REDACTED, files};
use crate::error::Result;
use crate::formats::hints::{JOINS, Kept};
use crate::formats::reading::list::Listed;
use crate::formats::reading::turns::Turns;
use crate::formats::reading::{Head, Reading, expect, metadata};
use crate::formats::transcript::{Body, Call, Outcome, Part, Role};
use crate::json::tree::{Node, Pile, object};

pub fn record<'a>(cx: &mut Reading<'a>, record: Node<'a>) -> Result<Head<'a>> {
    let (listed, mut turns) = (Listed::of(cx.arena, record, &["messages"])?, Turns::new(cx));
    listed.each(|source| match expect::text(source, "kind")?.body() {
        "request" => request(cx, source, &mut turns),
        "response" => response(cx, source, &mut turns),
        _ => Err(expect::mismatch_at(source, "kind", "request or response")),
    })?;
    turns.end(cx);
    Ok(listed.head(cx, ""))
}

fn response<'a>(cx: &mut Reading<'a>, source: Node<'a>, turns: &mut Turns<'a>) -> Result<()> {
    let arena = cx.arena;
    let said = object!(arena, "created": source.get("timestamp"), "model": source.get("model_name"), "usage": source.get("usage"), "finish_reason": source.get("finish_reason"));
    turns.begin(
        cx,
        Role::Assistant,
        Kept::read_from(source),
        metadata::of_reply(arena, said),
    );
    expect::each(source.get("parts"), ".parts", |part| {
        let (content, signature) = (part.get("content"), part.get("signature").text());
        let known = match expect::text(part, "part_kind")?.body() {
            "text" => content.text().map(|text| cx.part(Body::Text(text), part)),
            "thinking" if part.get("id").word() == REDACTED && content.is_empty() => {
                signature.map(|token| cx.redacted(token, part))
            }
            "thinking" => content
                .text()
                .map(|text| cx.part(Body::Reasoning { text, signature }, part)),
            "tool-call" => Some(cx.spelled_call(
                part.get("tool_call_id"),
                part.get("tool_name"),
                part.get("args"),
                part,
            )),
            "file" => files::read(cx, content)
                .filter(|file| matches!(file.body, Body::File(_)))
                .map(|mut file| {
                    file.kept.item = part;
                    file
                }),
            _ => None,
        };
        if let Some(known) = known.as_ref().filter(|_| signature.is_some()) {
            known
                .kept
                .set(arena, "by", part.get("provider_name").text());
        }
        turns
            .parts
            .push(known.unwrap_or_else(|| cx.opaque(NAME, part)));
        Ok(())
    })
}

fn request<'a>(cx: &mut Reading<'a>, source: Node<'a>, turns: &mut Turns<'a>) -> Result<()> {
    let (arena, mut is_first) = (cx.arena, true);
    expect::each(source.get("parts"), ".parts", |part| {
        let kind = expect::text(part, "part_kind")?.body();
        let is_result = kind == "tool-return" || kind == "retry-prompt" && part.has("tool_name");
        let call = is_result
            .then(|| {
                cx.calls
                    .answer(part.get("tool_call_id"), part.get("tool_name"))
            })
            .flatten();
        let role = match kind {
            "system-prompt" => Role::System,
            _ if call.is_some() => Role::Tool,
            _ if kind != "user-prompt" && !is_first && turns.role() == Some(Role::System) => {
                Role::System
            }
            _ => Role::User,
        };
        if is_first || turns.role() != Some(role) {
            let kept = Kept::read_from(if is_first { source } else { Node::Absent });
            kept.set(
                arena,
                JOINS,
                (!std::mem::take(&mut is_first)).then_some(true),
            );
            turns.begin(
                cx,
                role,
                kept,
                metadata::of_reply(arena, object!(arena, "created": part.get("timestamp"))),
            );
        }
        match call {
            Some(call) => turns.parts.push(result(cx, call, part)),
            None => prompt(cx, kind, part, &mut turns.parts),
        }
        Ok(())
    })?;
    if is_first {
        turns.begin(cx, Role::User, Kept::read_from(source), Node::Absent);
    }
    Ok(())
}

fn prompt<'a>(cx: &Reading<'a>, kind: &str, source: Node<'a>, parts: &mut Pile<'a, Part<'a>>) {
    let start = parts.len();
    match (kind, source.get("content")) {
        (
            "system-prompt" | "user-prompt" | "retry-prompt" | "retry-feedback" | "tool-return",
            Node::Text(text),
        ) => {
            parts.push(cx.part(Body::Text(text), Node::Absent));
        }
        ("user-prompt", Node::List(items @ [_, ..])) => {
            for &item in items {
                let unknown = || {
                    if item.get("kind").word() == "cache-point" {
                        cx.aside(NAME, item)
                    } else {
                        cx.opaque(NAME, item)
                    }
                };
                parts.push(files::read(cx, item).unwrap_or_else(unknown));
            }
            parts[start].kept.set(cx.arena, "is_list", true);
        }
        ("tool-return" | "speech" | "compaction", _) => return parts.push(cx.opaque(NAME, source)),
        _ => return parts.push(cx.aside(NAME, source)),
    }
    cx.as_one_item(&mut parts[start..], source);
}

fn result<'a>(cx: &Reading<'a>, call: Call<'a>, source: Node<'a>) -> Part<'a> {
    let (arena, content) = (cx.arena, source.get("content"));
    let is_error = source.get("part_kind").word() == "retry-prompt"
        || !matches!(source.get("outcome").word(), "" | "success");
    let all = if content.is_object() {
        arena.copy(&[content])
    } else {
        content.items()
    };
    let items = all
        .iter()
        .any(|item| item.has("media_type"))
        .then(|| arena.collect(all.iter().map_while(|&item| files::read(cx, item))));
    let outcome = match (
        items.filter(|items| items.len() == all.len()),
        content.text(),
    ) {
        (Some(items), _) => Outcome::of_items(items, is_error),
        (_, Some(reason)) if source.get("outcome").word() == "denied" && !reason.is_empty() => {
            Outcome::denied(Some(reason))
        }
        _ => Outcome::of(content, is_error),
    };
    let part = cx.result(call, outcome, source);
    let shape = if outcome.items.is_none() {
        Some("json")
    } else {
        content.is_object().then_some("single")
    };
    part.kept
        .set(arena, "as", shape.filter(|_| content.text().is_none()));
    part
}
