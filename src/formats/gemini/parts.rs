//! Texts, thoughts and files: how each is read, and beside that how it is written.

use super::{FILE, INLINE, NAME, SIGNATURE, TYPE, URI};
use crate::formats::media::{self, UNKNOWN_TYPE};
use crate::formats::reading::Reading;
use crate::formats::transcript::{Body, Content, File, FileKind, Part};
use crate::formats::writing::files::{PDF, Sendable, sendable};
use crate::formats::writing::{Signer, Writing};
use crate::json::tree::{Arena, Node, Text, object, text};

/// The hint `as` of a file whose base64 had the alphabet for URLs.
const URL_SAFE: &str = "url_safe";

pub fn read<'a>(cx: &Reading<'a>, source: Node<'a>) -> Option<Part<'a>> {
    if let Node::Text(text) = source {
        return Some(cx.hinted(Body::Text(text), Node::Absent, "as", "bare"));
    }
    let Some(text) = source.get("text").text() else {
        return read_file(cx, source);
    };
    if !source.get("thought").is_true() {
        return Some(cx.part(Body::Text(text), source));
    }
    let signature = SIGNATURE.of(source).text();
    Some(cx.hinted(
        Body::Reasoning { text, signature },
        source,
        "is_snake",
        SIGNATURE.is_snake_in(source),
    ))
}

pub fn read_file<'a>(cx: &Reading<'a>, source: Node<'a>) -> Option<Part<'a>> {
    let key = [INLINE, FILE]
        .into_iter()
        .find(|key| key.of(source).is_object())?;
    let (fields, media_type) = (key.of(source), TYPE.of(key.of(source)).filled());
    let uri = || {
        URI.of(fields)
            .filled()
            .filter(|&uri| !media::is_stand_in(uri) && !uri.body().starts_with("data:"))
    };
    let content = if key.0 == INLINE.0 {
        cx.inline(fields.get("data"))?
    } else {
        Content::Uri(uri()?)
    };
    let file = File {
        kind: match FileKind::of(media_type) {
            _ if source.get("thought").is_true() => FileKind::OfReasoning,
            kind => kind,
        },
        media_type: media_type.or(Some(UNKNOWN_TYPE.into())),
        name: None,
        content,
    };
    let part = cx.hinted(
        Body::File(file),
        source,
        "is_snake",
        key.is_snake_in(source),
    );
    part.kept.add(cx.arena, object!(cx.arena, "has_snake": TYPE.is_snake_in(fields).or(URI.is_snake_in(fields)), "as": if memchr::memchr2(b'-', b'_', fields.get("data").word().as_bytes()).is_some() { URL_SAFE } else { "plain" }));
    Some(part)
}

/// Anything but a call or a result. `None` if Gemini has no part for it.
pub fn write<'a>(cx: &mut Writing<'a>, part: &Part<'a>) -> Option<Node<'a>> {
    let (arena, is_snake) = (cx.arena, part.kept.is("is_snake"));
    let written = match part.body {
        Body::Text(text) if part.kept.word("as") == "bare" => text.into(),
        Body::Text(text) => object!(arena, "text": text),
        Body::Reasoning { text, signature } if cx.signer(part) == Signer::Google => {
            let key = SIGNATURE.spelled(is_snake);
            cx.lose_rest(&part.kept, part.at, &["text", "signature"]);
            return Some(cx.settle(
                &part.kept,
                part.at,
                object!(arena, "text": text, "thought": true, key: signature),
            ));
        }
        Body::File(file) if file.is_stand_in() => return None,
        Body::File(file) if part.kept.hints().has("as") => {
            let safe = file
                .base64()
                .filter(|_| part.kept.word("as") == URL_SAFE)
                .map(|base64| Content::Base64(media::url_safe(arena, base64)));
            file_part(
                arena,
                file.type_or_guess(),
                safe.unwrap_or(file.content),
                is_snake,
                part.kept.is("has_snake"),
            )?
        }
        Body::File(file) => accepted_file(arena, &file)?,
        _ => part.raw_of(NAME).filter(|raw| raw.is_object())?,
    };
    cx.lose_rest_of_content(part, false);
    Some(cx.settle(&part.kept, part.at, written))
}

fn file_part<'a>(
    arena: &'a Arena,
    media_type: Text<'a>,
    content: Content<'a>,
    is_snake: bool,
    has_snake: bool,
) -> Option<Node<'a>> {
    let (key, field, value) = match content {
        Content::Base64(base64) => (INLINE, "data", base64),
        Content::Uri(uri) => (FILE, URI.spelled(has_snake), uri),
        Content::Reference { .. } => return None,
    };
    let (key, type_key) = (key.spelled(is_snake), TYPE.spelled(has_snake));
    let media_type = Some(media_type).filter(|&name| name != UNKNOWN_TYPE);
    Some(object!(arena, key: object!(arena, type_key: media_type, field: value)))
}

/// Gemini also takes any audio and video, and files in Google's storage.
fn accepted_file<'a>(arena: &'a Arena, file: &File<'a>) -> Option<Node<'a>> {
    let declared = file.type_or_guess();
    let is_media = ["audio/", "video/", "image/hei"]
        .iter()
        .any(|start| declared.body().starts_with(start));
    let is_fetched = |uri: Text<'_>| {
        uri.body().starts_with("gs://") || is_media && uri.body().starts_with("https://")
    };
    let (media_type, content) = match sendable(arena, file) {
        Sendable::Image { media_type, base64 } => (media_type.into(), Content::Base64(base64)),
        Sendable::Pdf(base64) => (PDF.into(), Content::Base64(base64)),
        Sendable::Audio { format, base64 } => {
            (text!(arena, "audio/{format}"), Content::Base64(base64))
        }
        Sendable::ImageAt(url) => (declared, Content::Uri(url)),
        Sendable::PdfAt(url) => (PDF.into(), Content::Uri(url)),
        Sendable::Text(text) => {
            let name = Node::from(file.name).name().unwrap_or(declared);
            return Some(object!(arena, "text": text!(arena, "[file: {name}]\\n{text}")));
        }
        Sendable::Nothing
            if is_media && file.base64().is_some() || file.uri().is_some_and(is_fetched) =>
        {
            (declared, file.content)
        }
        Sendable::Nothing => return None,
    };
    file_part(arena, media_type, content, false, false)
}
