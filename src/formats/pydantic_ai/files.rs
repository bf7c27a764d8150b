//! The items of a prompt or of a tool's return: how each is read, and beside that how it is written.

use super::NAME;
use crate::formats::media::{self, UNKNOWN_TYPE};
use crate::formats::reading::Reading;
use crate::formats::transcript::{Body, Content, File, FileKind, Part};
use crate::formats::writing::Writing;
use crate::json::tree::{Node, Text, object};

/// A text or a file.
pub fn read<'a>(cx: &Reading<'a>, item: Node<'a>) -> Option<Part<'a>> {
    let media_type = item.get("media_type").filled();
    let (kind, content) = match item.get("kind").word() {
        "" => return Some(cx.part(Body::Text(item.text()?), Node::Absent)),
        "text-content" => {
            return Some(cx.hinted(
                Body::Text(item.get("content").text()?),
                item,
                "is_object",
                true,
            ));
        }
        "binary" => (FileKind::of(media_type), cx.inline(item.get("data"))?),
        kind @ ("image-url" | "document-url" | "audio-url" | "video-url") => {
            let url = item
                .get("url")
                .filled()
                .filter(|&url| !media::is_stand_in(url) && !url.body().starts_with("data:"))?;
            (
                if kind == "image-url" {
                    FileKind::Image
                } else {
                    FileKind::File
                },
                Content::Uri(url),
            )
        }
        _ => return None,
    };
    let media_type = media_type.or((kind == FileKind::File).then_some(UNKNOWN_TYPE.into()));
    Some(cx.part(
        Body::File(File {
            kind,
            media_type,
            name: None,
            content,
        }),
        item,
    ))
}

pub fn write<'a>(cx: &mut Writing<'a>, part: &Part<'a>) -> Option<Node<'a>> {
    let written = unsettled(cx, part)?;
    Some(cx.settle(&part.kept, part.at, written))
}

fn unsettled<'a>(cx: &mut Writing<'a>, part: &Part<'a>) -> Option<Node<'a>> {
    let arena = cx.arena;
    let item = match part.body {
        Body::Text(text) if part.kept.is("is_object") => {
            object!(arena, "kind": "text-content", "content": text)
        }
        Body::Text(text) => text.into(),
        Body::File(file) if file.is_stand_in() => return None,
        Body::File(file) => match (
            file.content,
            file.uri().and_then(|url| media::in_data_url(arena, url)),
        ) {
            (Content::Base64(base64), _) => binary(cx, file.type_or_guess().into(), base64),
            (_, Some((media_type, base64))) => binary(
                cx,
                Node::from(media_type)
                    .unless_empty()
                    .or(file.type_or_guess()),
                base64,
            ),
            (Content::Uri(url), _) => {
                let family = ["image", "audio", "video"]
                    .into_iter()
                    .position(|family| file.type_or_guess().body().starts_with(family));
                let kind = ["image-url", "audio-url", "video-url", "document-url"][if file.kind
                    == FileKind::Image
                {
                    0
                } else {
                    family.unwrap_or(3)
                }];
                object!(arena, "kind": kind, "url": url, "media_type": file.media_type.filter(|&name| name != UNKNOWN_TYPE))
            }
            _ => return None,
        },
        _ => part.raw_of(NAME)?,
    };
    cx.lose_rest_of_content(part, false);
    Some(item)
}

/// pydantic-ai writes base64 in the alphabet for URLs.
fn binary<'a>(cx: &Writing<'a>, media_type: Node<'a>, base64: Text<'a>) -> Node<'a> {
    object!(cx.arena, "kind": "binary", "data": media::url_safe(cx.arena, base64), "media_type": media_type)
}
