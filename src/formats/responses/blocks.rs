//! The blocks of a message or of a tool's output: how each is read, and beside that how it is written.

use super::NAME;
use crate::formats::defect::Defect;
use crate::formats::media::{self, UNKNOWN_TYPE};
use crate::formats::reading::Reading;
use crate::formats::transcript::{Body, Content, File, FileKind, Part, Source};
use crate::formats::writing::Writing;
use crate::formats::writing::files::{PDF, Sendable, sendable};
use crate::json::tree::{Arena, Node, Text, object, text};

/// Whose ids of files these are. Chat completions take the same.
const FILES: &str = "openai";

/// A text or a file. A file's hint `as` is the field that held it.
pub fn read<'a>(cx: &Reading<'a>, block: Node<'a>) -> Option<Part<'a>> {
    let (kind, fields): (_, &[&'static str]) = match block.get("type").word() {
        "input_text" | "output_text" | "text" => {
            return Some(cx.part(Body::Text(block.get("text").text()?), block));
        }
        "refusal" => {
            return Some(cx.hinted(
                Body::Text(block.get("refusal").text()?),
                block,
                "as",
                "refusal",
            ));
        }
        "input_image" => (FileKind::Image, &["image_url", "file_id"]),
        "input_file" => (FileKind::File, &["file_data", "file_url", "file_id"]),
        _ => return None,
    };
    let (field, value) = fields
        .iter()
        .find_map(|&field| Some((field, block.get(field).filled()?)))?;
    let plain = |content| File {
        kind,
        media_type: (kind == FileKind::File).then_some(UNKNOWN_TYPE.into()),
        name: None,
        content,
    };
    let (field, file) = match (field, cx.inline(block.get("file_data"))) {
        ("file_id", _) => (
            field,
            plain(Content::Reference {
                namespace: FILES.into(),
                id: value,
            }),
        ),
        ("file_data", Some(content)) => ("bare", plain(content)),
        _ => (field, cx.file_at(kind, value)?),
    };
    let name = block
        .get("filename")
        .text()
        .filter(|_| kind == FileKind::File);
    Some(cx.hinted(Body::File(File { name, ..file }), block, "as", field))
}

pub fn read_annotation<'a>(cx: &Reading<'a>, annotation: Node<'a>) -> Part<'a> {
    let source = |uri, id, title| cx.part(Body::Source(Source { uri, id, title }), annotation);
    let [url, title, id, name] =
        ["url", "title", "file_id", "filename"].map(|key| annotation.get(key).name());
    let part = match annotation.get("type").word() {
        "url_citation" if url.is_some() => source(url, None, title),
        "file_citation" | "container_file_citation" if name.is_some() => source(None, id, name),
        _ => cx.opaque(NAME, annotation),
    };
    part.kept.set(cx.arena, "slot", "annotations");
    part
}

pub fn write_annotation<'a>(cx: &mut Writing<'a>, part: &Part<'a>) -> Option<Node<'a>> {
    let annotation = match part.body {
        Body::Source(Source {
            uri: Some(uri),
            title,
            ..
        }) => object!(cx.arena, "type": "url_citation", "url": uri, "title": title),
        Body::Source(Source { id, title, .. }) => {
            object!(cx.arena, "type": "file_citation", "file_id": id, "filename": title)
        }
        Body::Opaque { raw, .. } => raw,
        _ => return None,
    };
    Some(cx.settle(&part.kept, part.at, annotation))
}

pub fn input_text<'a>(arena: &'a Arena, text: Text<'a>) -> Node<'a> {
    object!(arena, "type": "input_text", "text": text)
}

/// `annotations` is a list for a block of the model's own output, and otherwise absent.
pub fn write<'a>(cx: &mut Writing<'a>, part: &Part<'a>, annotations: Node<'a>) -> Option<Node<'a>> {
    let arena = cx.arena;
    let block = match part.body {
        Body::Text(text) if part.kept.word("as") == "refusal" => {
            object!(arena, "type": "refusal", "refusal": text)
        }
        Body::Text(text) if annotations.is_absent() => input_text(arena, text),
        Body::Text(text) => {
            object!(arena, "type": "output_text", "text": text, "annotations": annotations)
        }
        Body::File(file) if !file.is_stand_in() => {
            let accepted = accepted_file(arena, &file);
            match file_as_read(arena, &file, part.kept.word("as")) {
                Some(as_read) if accepted.is_none() || file.base64().is_none() => as_read,
                Some(as_read)
                    if accepted == Some(as_read) || !cx.may_mend(part.at, Defect::File) =>
                {
                    as_read
                }
                _ => accepted?,
            }
        }
        Body::Opaque { provider, raw } if provider == NAME && raw.is_object() => raw,
        _ => return None,
    };
    cx.lose_rest_of_content(part, block.has("filename"));
    Some(cx.settle(&part.kept, part.at, block))
}

fn file_block<'a>(
    arena: &'a Arena,
    is_image: bool,
    field: &'static str,
    value: Text<'a>,
    name: Option<Text<'a>>,
) -> Node<'a> {
    match is_image {
        true => object!(arena, "type": "input_image", field: value, "detail": "auto"),
        false => object!(arena, "type": "input_file", field: value, "filename": name),
    }
}

fn accepted_file<'a>(arena: &'a Arena, file: &File<'a>) -> Option<Node<'a>> {
    let name = Node::from(file.name).name();
    Some(match sendable(arena, file) {
        Sendable::Image { media_type, base64 } => file_block(
            arena,
            true,
            "image_url",
            media::data_url(arena, media_type.into(), base64),
            None,
        ),
        Sendable::ImageAt(url) => file_block(arena, true, "image_url", url, None),
        Sendable::Pdf(base64) => file_block(
            arena,
            false,
            "file_data",
            media::data_url(arena, PDF.into(), base64),
            name.or(Some("document.pdf".into())),
        ),
        Sendable::PdfAt(url) => file_block(arena, false, "file_url", url, None),
        Sendable::Text(text) if file.reference(FILES).is_none() => input_text(
            arena,
            text!(
                arena,
                "[file: {}]\\n{text}",
                name.unwrap_or(file.type_or_guess())
            ),
        ),
        _ => file_block(
            arena,
            file.kind == FileKind::Image,
            "file_id",
            file.reference(FILES)?,
            None,
        ),
    })
}

fn file_as_read<'a>(arena: &'a Arena, file: &File<'a>, variant: &str) -> Option<Node<'a>> {
    let (field, value) = match variant {
        "file_id" => ("file_id", file.reference(FILES)?),
        "bare" => ("file_data", file.base64()?),
        _ => (
            ["image_url", "file_data", "file_url"]
                .into_iter()
                .find(|field| *field == variant)?,
            file.url(arena)?,
        ),
    };
    Some(file_block(
        arena,
        file.kind == FileKind::Image,
        field,
        value,
        file.name,
    ))
}
