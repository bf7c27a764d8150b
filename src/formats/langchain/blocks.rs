//! Blocks of content, standard or a provider's own: how each is read, and beside that how it is written.

use super::NAME;
use crate::formats::media::UNKNOWN_TYPE;
use crate::formats::reading::Reading;
use crate::formats::transcript::{Body, Content, File, FileKind, Part};
use crate::formats::writing::files::{Sendable, sendable};
use crate::formats::writing::{Signer, Writing};
use crate::formats::{anthropic, openai};
use crate::json::tree::{Node, object, text};

/// `None` for a block of no known kind.
pub fn read<'a>(cx: &Reading<'a>, block: Node<'a>) -> Option<Part<'a>> {
    let like = |part: Option<Part<'a>>, name: &'static str| {
        part.inspect(|part| part.kept.set(cx.arena, "like", name))
    };
    match block.get("type").word() {
        "" => Some(cx.hinted(Body::Text(block.text()?), Node::Absent, "as", "bare")),
        "text" => Some(cx.part(Body::Text(block.get("text").text()?), block)),
        "reasoning" if block.has("reasoning") => {
            let (text, signature) = (
                block.get("reasoning").text()?,
                block.get("extras").get("signature").text(),
            );
            Some(cx.part(Body::Reasoning { text, signature }, block))
        }
        "thinking" | "redacted_thinking" => {
            like(anthropic::blocks::read_reasoning(cx, block), "anthropic")
        }
        "image" | "document" if block.has("source") => {
            like(anthropic::blocks::read_content(cx, block), "anthropic")
        }
        "image_url" | "input_audio" => like(openai::blocks::read(cx, block), "openai"),
        "file" if block.has("file") => like(openai::blocks::read(cx, block), "openai"),
        kind @ ("image" | "file" | "audio" | "video")
            if block.get("source_type").word() != "text" =>
        {
            let kind = if kind == "image" {
                FileKind::Image
            } else {
                FileKind::File
            };
            let key = ["base64", "data", "url"]
                .into_iter()
                .find(|key| block.has(key))?;
            let at_url = || {
                cx.file_at(kind, block.get(key).text()?)
                    .filter(|file| file.base64().is_none())
                    .map(|file| file.content)
            };
            let content = if key == "url" {
                at_url()?
            } else {
                cx.inline(block.get(key))?
            };
            let media_type = block
                .get("mime_type")
                .filled()
                .or((kind == FileKind::File).then_some(UNKNOWN_TYPE.into()));
            Some(cx.hinted(
                Body::File(File {
                    kind,
                    media_type,
                    name: None,
                    content,
                }),
                block,
                "as",
                key,
            ))
        }
        _ => None,
    }
}

pub fn write<'a>(cx: &mut Writing<'a>, part: &Part<'a>) -> Option<Node<'a>> {
    let (arena, variant) = (cx.arena, part.kept.word("as"));
    let block = match (part.body, part.kept.word("like")) {
        (_, "anthropic") => return anthropic::blocks::write(cx, part),
        (_, "openai") => return openai::blocks::write(cx, part, "content"),
        (Body::Text(text), _) if variant == "bare" => text.into(),
        (Body::Text(text), _) => object!(arena, "type": "text", "text": text),
        (Body::Reasoning { text, signature }, _) => {
            let signature =
                signature.filter(|_| cx.is_own(part) || cx.signer(part) == Signer::Anthropic);
            cx.lose_rest(
                &part.kept,
                part.at,
                &["text", if signature.is_some() { "signature" } else { "" }],
            );
            let extras = signature.map(|signature| object!(arena, "signature": signature));
            return Some(cx.settle(
                &part.kept,
                part.at,
                object!(arena, "type": "reasoning", "reasoning": text, "extras": extras),
            ));
        }
        (Body::File(file), _) if file.is_stand_in() => return None,
        (Body::File(file), _) => match sendable(arena, &file) {
            Sendable::Text(text) if variant.is_empty() => {
                object!(arena, "type": "text", "text": text!(arena, "[file: {}]\\n{text}", file.name.unwrap_or(file.type_or_guess())))
            }
            _ => {
                let (key, value) = match file.content {
                    Content::Base64(base64) => {
                        (if variant == "data" { "data" } else { "base64" }, base64)
                    }
                    Content::Uri(url) => ("url", url),
                    Content::Reference { .. } => return None,
                };
                let media_type =
                    Some(file.type_or_guess()).filter(|&name| key != "url" || name != UNKNOWN_TYPE);
                let family = ["image", "audio", "video"]
                    .into_iter()
                    .find(|family| file.type_or_guess().body().starts_with(family));
                let kind = if file.kind == FileKind::Image {
                    "image"
                } else {
                    family.unwrap_or("file")
                };
                object!(arena, "type": kind, key: value, "mime_type": media_type)
            }
        },
        _ => part.raw_of(NAME)?,
    };
    cx.lose_rest_of_content(part, false);
    Some(cx.settle(&part.kept, part.at, block))
}
