//! A node's `content`: how it is read, and beside that how it is written. A part's hint `slot` is its
//! field there, unless that is `parts`.

use super::NAME;
use crate::formats::reading::Reading;
use crate::formats::transcript::{Body, FileKind, Part};
use crate::formats::writing::Writing;
use crate::json::tree::{Member, Node, Pile, object};

/// The fields that hold a text, by the type of the content.
const FIELDS: [&str; 3] = ["text", "result", "content"];

pub fn read<'a>(
    cx: &Reading<'a>,
    content: Node<'a>,
    is_reply: bool,
    parts: &mut Pile<'a, Part<'a>>,
) {
    let thought = |text| {
        if is_reply {
            Body::Reasoning {
                text,
                signature: None,
            }
        } else {
            Body::Text(text)
        }
    };
    let thoughts = content.get("thoughts").items();
    if !content.get("parts").items().is_empty() {
        parts.extend(
            content
                .get("parts")
                .items()
                .iter()
                .map(|&each| item(cx, each).unwrap_or_else(|| cx.opaque(NAME, each))),
        );
    } else if !thoughts.is_empty()
        && thoughts
            .iter()
            .all(|each| each.get("content").text().is_some())
    {
        parts.extend(thoughts.iter().map(|&each| {
            cx.hinted(
                thought(each.get("content").text().unwrap_or_default()),
                each,
                "slot",
                "thoughts",
            )
        }));
    } else if let Some((slot, text)) = FIELDS
        .into_iter()
        .find_map(|field| Some((field, content.get(field).text()?)))
    {
        let body = if content.get("content_type").word() == "reasoning_recap" {
            thought(text)
        } else {
            Body::Text(text)
        };
        parts.push(cx.hinted(body, Node::Absent, "slot", slot));
    }
}

fn item<'a>(cx: &Reading<'a>, source: Node<'a>) -> Option<Part<'a>> {
    if let Some(text) = source.text() {
        return Some(cx.part(Body::Text(text), Node::Absent));
    }
    if let Some(text) = source.get("text").text() {
        return Some(cx.hinted(Body::Text(text), source, "is_object", true));
    }
    let kind = if source.get("content_type").word() == "image_asset_pointer" {
        FileKind::Image
    } else {
        FileKind::File
    };
    Some(cx.part(
        Body::File(cx.file_at(kind, source.get("asset_pointer").text()?)?),
        source,
    ))
}

pub fn write<'a>(cx: &mut Writing<'a>, parts: &[&Part<'a>]) -> Node<'a> {
    let arena = cx.arena;
    let (mut listed, mut thoughts, mut field) = (arena.pile(), arena.pile(), None);
    for part in parts.iter().filter(|part| !part.is_derived()) {
        let slot = part.kept.word("slot");
        let written = match (part.body, FIELDS.into_iter().find(|name| *name == slot)) {
            (Body::Text(text) | Body::Reasoning { text, .. }, Some(name)) if field.is_none() => {
                field = Some(Member::new(name, text));
                continue;
            }
            (Body::Text(text) | Body::Reasoning { text, .. }, _) if slot == "thoughts" => {
                Some(object!(arena, "content": text))
            }
            (Body::Text(text) | Body::Reasoning { text, .. }, _) if part.kept.is("is_object") => {
                Some(object!(arena, "text": text))
            }
            (Body::Text(text) | Body::Reasoning { text, .. }, _) => Some(text.into()),
            (Body::File(file), _) if !file.is_stand_in() => file
                .url(arena)
                .map(|url| object!(arena, "asset_pointer": url)),
            _ => part.raw_of(NAME),
        };
        let Some(written) = written else {
            cx.lose_part(part, "");
            continue;
        };
        cx.lose_rest_of_content(part, false);
        if slot == "thoughts" {
            &mut thoughts
        } else {
            &mut listed
        }
        .push(cx.settle(&part.kept, part.at, written));
    }
    let is_plain = !listed.is_empty() && listed.iter().all(|each| each.text().is_some());
    let content = object!(arena, "content_type": is_plain.then_some("text"), "parts": Node::from(listed).unless_empty(), "thoughts": Node::from(thoughts).unless_empty());
    arena.updated(content, field.as_slice())
}
