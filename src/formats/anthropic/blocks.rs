//! Texts, reasoning and files: how each is read, and beside that how it is written. A file's hint `as`
//! is the type of its source.

use super::NAME;
use crate::formats::defect::Defect;
use crate::formats::media::{self, UNKNOWN_TYPE};
use crate::formats::reading::Reading;
use crate::formats::transcript::{Body, Content, File, FileKind, Part};
use crate::formats::writing::files::{PDF, Sendable, sendable};
use crate::formats::writing::{Signer, Writing};
use crate::json::tree::{Arena, Node, Text, object};

pub fn read_reasoning<'a>(cx: &Reading<'a>, block: Node<'a>) -> Option<Part<'a>> {
    match block.get("type").word() {
        "thinking" => {
            let (text, signature) = (block.get("thinking").text()?, block.get("signature").text());
            Some(cx.part(Body::Reasoning { text, signature }, block))
        }
        "redacted_thinking" => Some(cx.redacted(block.get("data").text()?, block)),
        _ => None,
    }
}

/// A text or a file.
pub fn read_content<'a>(cx: &Reading<'a>, block: Node<'a>) -> Option<Part<'a>> {
    let kind = match block.get("type").word() {
        "text" => return Some(cx.part(Body::Text(block.get("text").text()?), block)),
        "image" => FileKind::Image,
        "document" => FileKind::File,
        _ => return None,
    };
    let (source, is_document) = (block.get("source"), kind == FileKind::File);
    let declared =
        |default: &'static str| source.get("media_type").filled().or(Some(default.into()));
    let (media_type, content) = match source.get("type").word() {
        "base64" => (declared(UNKNOWN_TYPE), cx.inline(source.get("data"))?),
        "text" => {
            let text = source.get("data").text()?.lossy(cx.arena);
            (
                declared("text/plain"),
                Content::Base64(media::encoded(cx.arena, text.as_bytes())),
            )
        }
        "url" => {
            let url = source
                .get("url")
                .filled()
                .filter(|&url| !media::is_stand_in(url))?;
            match cx.file_at(kind, url).filter(|file| file.base64().is_some()) {
                Some(file) => (file.media_type, file.content),
                None => (is_document.then_some(PDF.into()), Content::Uri(url)),
            }
        }
        "file" => {
            let (namespace, id) = (NAME.into(), source.get("file_id").filled()?);
            (
                is_document.then_some(UNKNOWN_TYPE.into()),
                Content::Reference { namespace, id },
            )
        }
        _ => return None,
    };
    let name = block.get("title").text().filter(|_| is_document);
    Some(cx.hinted(
        Body::File(File {
            kind,
            media_type,
            name,
            content,
        }),
        block,
        "as",
        source.get("type"),
    ))
}

pub fn text_block<'a>(arena: &'a Arena, text: Text<'a>) -> Node<'a> {
    object!(arena, "type": "text", "text": text)
}

/// The block of a part that is no call and no result, or `None` if it has none.
pub fn write<'a>(cx: &mut Writing<'a>, part: &Part<'a>) -> Option<Node<'a>> {
    let arena = cx.arena;
    let mut names = ["", ""];
    let block = match part.body {
        Body::Text(text) => text_block(arena, text),
        Body::Reasoning { text, signature } => {
            let is_signed = signature.is_some_and(|signature| !signature.is_empty());
            // The API takes thinking back only with a signature of its own.
            if !(is_signed && is_anthropics(cx, part)) && cx.may_mend(part.at, Defect::Reasoning) {
                return None;
            }
            object!(arena, "type": "thinking", "thinking": text, "signature": signature.unwrap_or_default())
        }
        Body::Redacted(Some(base64)) if is_anthropics(cx, part) => {
            object!(arena, "type": "redacted_thinking", "data": cx.token(part, base64)?)
        }
        Body::File(file) if !file.is_stand_in() => {
            let block = write_file(cx, part, &file)?;
            if block.has("title") {
                names = ["name", "filename"];
            }
            block
        }
        Body::Opaque { provider, raw } if provider == NAME && raw.is_object() => raw,
        _ => return None,
    };
    let held = [
        "text",
        "signature",
        "uri",
        "data",
        "mimeType",
        "mediaType",
        "provider",
        "raw",
        names[0],
        names[1],
    ];
    let held = held.map(|key| {
        if key == "signature" && !block.has(key) {
            ""
        } else {
            key
        }
    });
    cx.lose_rest(&part.kept, part.at, &held);
    Some(cx.settle(&part.kept, part.at, block))
}

fn is_anthropics<'a>(cx: &Writing<'a>, part: &Part<'a>) -> bool {
    cx.is_learning() || cx.signer(part) == Signer::Anthropic
}

fn write_file<'a>(cx: &mut Writing<'a>, part: &Part<'a>, file: &File<'a>) -> Option<Node<'a>> {
    let accepted = accepted_file(cx.arena, file);
    match file_as_read(cx.arena, file, part.kept.word("as")) {
        Some(as_read) if accepted == Some(as_read) || !cx.may_mend(part.at, Defect::File) => {
            Some(as_read)
        }
        _ => accepted,
    }
}

fn file_block<'a>(arena: &'a Arena, file: &File<'a>, is_image: bool, source: Node<'a>) -> Node<'a> {
    match is_image {
        true => object!(arena, "type": "image", "source": source),
        false => object!(arena, "type": "document", "source": source, "title": file.name),
    }
}

fn inline<'a>(
    arena: &'a Arena,
    kind: &'static str,
    media_type: Text<'a>,
    data: Text<'a>,
) -> Node<'a> {
    object!(arena, "type": kind, "media_type": media_type, "data": data)
}

fn at_url<'a>(arena: &'a Arena, url: Text<'a>) -> Node<'a> {
    object!(arena, "type": "url", "url": url)
}

fn accepted_file<'a>(arena: &'a Arena, file: &File<'a>) -> Option<Node<'a>> {
    let (is_image, source) = match sendable(arena, file) {
        Sendable::Image { media_type, base64 } => {
            (true, inline(arena, "base64", media_type.into(), base64))
        }
        Sendable::ImageAt(url) => (true, at_url(arena, url)),
        Sendable::Pdf(base64) => (false, inline(arena, "base64", PDF.into(), base64)),
        Sendable::PdfAt(url) => (false, at_url(arena, url)),
        Sendable::Text(text) => (false, inline(arena, "text", "text/plain".into(), text)),
        Sendable::Audio { .. } | Sendable::Nothing => {
            let is_image =
                file.kind == FileKind::Image || file.type_or_guess().body().starts_with("image/");
            (
                is_image,
                object!(arena, "type": "file", "file_id": file.reference(NAME)?),
            )
        }
    };
    Some(file_block(arena, file, is_image, source))
}

fn file_as_read<'a>(arena: &'a Arena, file: &File<'a>, variant: &str) -> Option<Node<'a>> {
    let source = match variant {
        "url" => at_url(arena, file.url(arena)?),
        "base64" => inline(arena, "base64", file.type_or_guess(), file.base64()?),
        "text" => inline(
            arena,
            "text",
            file.type_or_guess(),
            media::decoded_text(arena, file.base64()?)?,
        ),
        _ => return None,
    };
    Some(file_block(
        arena,
        file,
        file.kind == FileKind::Image,
        source,
    ))
}
