//! UI messages as ours.

use super::{ATTACHMENTS, INVOCATIONS, NAME, SIGNATURES, STEP_START, tools};
use crate::error::Result;
use crate::formats::hints::{BEGINS_STEP, Kept, pack};
use crate::formats::reading::list::Listed;
use crate::formats::reading::{Head, Reading, chat, expect, metadata};
use crate::formats::transcript::{
    Approval, Arguments, Body, Call, Decision, File, FileKind, Part, Role, Source,
};
use crate::json::tree::{Node, Pile, text};

pub fn record<'a>(cx: &mut Reading<'a>, record: Node<'a>) -> Result<Head<'a>> {
    let listed = Listed::of(cx.arena, record, &["messages"])?;
    listed.each(|source| message(cx, source))?;
    Ok(listed.head(cx, ""))
}

fn message<'a>(cx: &mut Reading<'a>, source: Node<'a>) -> Result<()> {
    let (arena, role) = (cx.arena, chat::role(cx.arena, source)?);
    let (kept, mut parts) = (Kept::read_from(source), arena.pile());
    if role == Role::Tool
        || source.get("parts").is_empty() && !source.get("content").items().is_empty()
        || !source.get("tool_calls").is_empty()
    {
        return Err(expect::wrong_format(
            "this is a model's message, and no UI message",
        ));
    }
    // Version 4 repeats the words of its parts in these fields, or has them only there.
    let lacks = |kind| {
        !source
            .get("parts")
            .items()
            .iter()
            .any(|part| part.get("type").word() == kind)
    };
    let thought = source
        .get("reasoning")
        .filled()
        .filter(|_| lacks("reasoning"));
    parts.extend(thought.map(|text| {
        cx.hinted(
            Body::Reasoning {
                text,
                signature: None,
            },
            Node::Absent,
            "slot",
            "reasoning",
        )
    }));
    if source.has("parts") {
        steps(cx, source.get("parts"), &mut parts)?;
        let has_invocations = source
            .get("parts")
            .items()
            .iter()
            .any(|part| part.has("toolInvocation"));
        kept.set(
            arena,
            "repeats_calls",
            (has_invocations && source.has(INVOCATIONS)).then_some(true),
        );
    } else {
        without_parts(cx, source, &mut parts)?;
        kept.set(arena, "is_flat", true);
    }
    let words = source.get("content").filled().filter(|_| lacks("text"));
    parts.extend(words.map(|text| cx.hinted(Body::Text(text), Node::Absent, "slot", "content")));
    for &attachment in source.get(ATTACHMENTS).objects().unwrap_or_default() {
        let body = file(cx, attachment, "contentType", "name");
        let part = body.map_or_else(
            || cx.opaque(NAME, attachment),
            |body| cx.part(body, attachment),
        );
        part.kept.set(arena, "slot", ATTACHMENTS);
        parts.push(part);
    }
    let is_waiting = |part: &Part<'a>| {
        matches!(
            part.body,
            Body::Approval(Approval {
                decision: Decision::Pending,
                ..
            })
        )
    };
    let is_partial = |part: &Part<'a>| {
        matches!(
            part.body,
            Body::Call(Call {
                arguments: Arguments::Raw(_),
                ..
            })
        ) && part.kept.source.get("state").word() == "input-streaming"
    };
    let status = match () {
        _ if parts
            .iter()
            .any(|part| part.kept.is("is_streaming") || is_partial(part)) =>
        {
            "streaming"
        }
        _ if parts.iter().any(is_waiting) => "pending_approval",
        _ => "complete",
    };
    let number = cx.all_messages().len() + 1;
    let id = cx
        .ids
        .take(source.get("id").name().unwrap_or(text!(arena, "m{number}")));
    for (index, part) in parts.iter_mut().enumerate() {
        part.id = cx.ids.take(text!(arena, "{id}.{}", index + 1));
    }
    let own = Some(source.get("metadata")).filter(|own| own.is_object() && pack::fits(*own));
    let message = cx.add_named(id, role, parts, kept);
    message.status = status;
    message.metadata = arena.updated(
        metadata::of_message(arena, source),
        Node::from(own).members(),
    );
    Ok(())
}

fn steps<'a>(cx: &mut Reading<'a>, listed: Node<'a>, parts: &mut Pile<'a, Part<'a>>) -> Result<()> {
    let (mut results, mut start) = (cx.arena.pile(), None);
    expect::each(listed, ".parts", |source| {
        let kind = expect::text(source, "type")?.body();
        if kind == STEP_START {
            parts.extend(
                std::iter::from_fn(|| results.pop())
                    .collect::<Vec<_>>()
                    .into_iter()
                    .rev(),
            );
            parts.extend(start.take().map(|start| cx.aside(NAME, start)));
            if source.members().len() == 1 {
                start = Some(source);
                return Ok(());
            }
        }
        let first = parts.len();
        match tools::read(cx, source, false, parts) {
            Ok(result) => results.extend(result),
            Err(()) => parts.push(part(cx, kind, source)?),
        }
        parts[first]
            .kept
            .set(cx.arena, BEGINS_STEP, start.take().map(|_| true));
        Ok(())
    })?;
    parts.extend(results.iter().cloned());
    parts.extend(start.map(|start| cx.aside(NAME, start)));
    Ok(())
}

/// A message of version 4 may have just its calls and its text.
fn without_parts<'a>(
    cx: &mut Reading<'a>,
    source: Node<'a>,
    parts: &mut Pile<'a, Part<'a>>,
) -> Result<()> {
    expect::text(source, "content")?;
    let mut results = cx.arena.pile();
    expect::each(source.get(INVOCATIONS), ".toolInvocations", |each| {
        let result = tools::read(cx, each, true, parts);
        result
            .map(|result| results.extend(result))
            .map_err(|()| expect::mismatch("a call with its id, name and state", each))
    })?;
    parts.extend(results.iter().cloned());
    Ok(())
}

fn part<'a>(cx: &Reading<'a>, kind: &str, source: Node<'a>) -> Result<Part<'a>> {
    let [url, id, title] = ["url", "sourceId", "title"].map(|key| source.get(key).name());
    let body = match kind {
        "text" => source.get("text").text().map(Body::Text),
        "reasoning" => return Ok(reasoning(cx, source).unwrap_or_else(|| cx.aside(NAME, source))),
        "file" if source.has("url") => file(cx, source, "mediaType", "filename"),
        "source-url" if url.is_some() => Some(Body::Source(Source {
            uri: url,
            id,
            title,
        })),
        "source-document" if title.is_some() => Some(Body::Source(Source {
            uri: None,
            id,
            title,
        })),
        _ if kind.starts_with("data-")
            || matches!(
                kind,
                STEP_START | "custom" | "source" | "source-url" | "source-document"
            ) =>
        {
            return Ok(cx.aside(NAME, source));
        }
        _ => None,
    };
    match body {
        Some(body) => Ok(cx.hinted(
            body,
            source,
            "is_streaming",
            (source.get("state").word() == "streaming" && kind == "text").then_some(true),
        )),
        None if source.has("content") => Err(expect::wrong_format(
            "this part has its words in \"content\"",
        )),
        None => Ok(cx.opaque(NAME, source)),
    }
}

fn reasoning<'a>(cx: &Reading<'a>, source: Node<'a>) -> Option<Part<'a>> {
    let (key, given) = (
        if source.has("text") {
            "text"
        } else {
            "reasoning"
        },
        source.get("providerMetadata"),
    );
    let (text, arena) = (source.get(key).text()?, cx.arena);
    let signed = SIGNATURES
        .iter()
        .find_map(|(provider, field, _)| Some((*provider, given.get(provider).get(field).text()?)));
    let (part, signer) = match given
        .get("anthropic")
        .get("redactedData")
        .text()
        .filter(|_| text.is_empty())
    {
        Some(token) => (cx.redacted(token, source), Some("anthropic")),
        None => (
            cx.part(
                Body::Reasoning {
                    text,
                    signature: signed.map(|(_, signature)| signature),
                },
                source,
            ),
            signed.map(|(provider, _)| provider),
        ),
    };
    part.kept.set(arena, "by", signer);
    part.kept.set(arena, "key", (key != "text").then_some(key));
    part.kept.set(
        arena,
        "is_streaming",
        (source.get("state").word() == "streaming").then_some(true),
    );
    Some(part)
}

fn file<'a>(
    cx: &Reading<'a>,
    source: Node<'a>,
    type_key: &str,
    name_key: &str,
) -> Option<Body<'a>> {
    let (declared, kind) = (
        source.get(type_key).filled(),
        FileKind::of(source.get(type_key).filled()),
    );
    let file = cx.file_at(kind, source.get("url").text()?)?;
    Some(Body::File(File {
        media_type: declared
            .filter(|_| file.base64().is_none())
            .or(file.media_type),
        name: source
            .get(name_key)
            .text()
            .filter(|_| kind == FileKind::File),
        ..file
    }))
}
