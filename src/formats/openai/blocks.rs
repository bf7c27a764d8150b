//! Each kind of block, other than a call: how it is read, and beside that how it is written.

use super::NAME;
use crate::formats::defect::Defect;
use crate::formats::media::{self, UNKNOWN_TYPE};
use crate::formats::reading::Reading;
use crate::formats::transcript::{Body, Content, File, FileKind, Part, Source};
use crate::formats::writing::Writing;
use crate::formats::writing::files::{PDF, Sendable, sendable};
use crate::json::tree::{Arena, Node, Text, object, text};

/// The variant of reasoning that is one of Anthropic's own blocks.
pub const CLAUDE: &str = "claude";

/// A block of `content`, or `None` if it is of no known kind.
pub fn read<'a>(cx: &Reading<'a>, block: Node<'a>) -> Option<Part<'a>> {
    let variant = |body, name: &'static str| Some(cx.hinted(body, block, "as", name));
    let file = |url: Node<'a>| cx.file_at(FileKind::File, url.text()?).map(Body::File);
    if let Node::Text(text) = block {
        return variant(Body::Text(text), "bare");
    }
    match block.get("type").word() {
        "text" | "input_text" | "output_text" | "" => {
            Some(cx.part(Body::Text(block.get("text").text()?), block))
        }
        "refusal" => variant(Body::Text(block.get("refusal").text()?), "refusal"),
        "thinking" => match block.get("thinking").items() {
            [only] if only.members().len() == 2 && only.get("type").word() == "text" => {
                variant(reasoning(only.get("text"), Node::Absent)?, "thinking")
            }
            _ => read_claude(cx, block),
        },
        "redacted_thinking" => read_claude(cx, block),
        "reasoning" => variant(reasoning(block.get("text"), Node::Absent)?, "reasoning"),
        "image_url" | "input_image" => match block.get("image_url") {
            Node::Text(url) => variant(Body::File(cx.file_at(FileKind::Image, url)?), "bare"),
            image => Some(cx.part(
                Body::File(cx.file_at(FileKind::Image, image.get("url").text()?)?),
                block,
            )),
        },
        "document_url" => variant(file(block.get("document_url"))?, "document_url"),
        "video_url" => variant(file(block.get("video_url").get("url"))?, "video_url"),
        "input_audio" => {
            let audio = block.get("input_audio");
            let media_type = match audio.get("format").text()? {
                format if format == "mp3" => "audio/mpeg".into(),
                format => text!(cx.arena, "audio/{format}"),
            };
            variant(
                Body::File(plain_file(media_type, cx.inline(audio.get("data"))?)),
                "input_audio",
            )
        }
        "file" => {
            let (fields, unknown) = (block.get("file"), UNKNOWN_TYPE.into());
            let (file, name) = match (
                cx.inline(fields.get("file_data")),
                fields.get("file_data").text(),
            ) {
                (Some(content), _) => (plain_file(unknown, content), "bare_file"),
                (None, Some(url)) => (cx.file_at(FileKind::File, url)?, "file"),
                (None, None) => {
                    let (namespace, id) = (NAME.into(), fields.get("file_id").filled()?);
                    (
                        plain_file(unknown, Content::Reference { namespace, id }),
                        "file",
                    )
                }
            };
            variant(
                Body::File(File {
                    name: fields.get("filename").text(),
                    ..file
                }),
                name,
            )
        }
        _ => None,
    }
}

fn plain_file<'a>(media_type: Text<'a>, content: Content<'a>) -> File<'a> {
    File {
        kind: FileKind::File,
        media_type: Some(media_type),
        name: None,
        content,
    }
}

pub fn reasoning<'a>(text: Node<'a>, signature: Node<'a>) -> Option<Body<'a>> {
    let (text, signature) = (text.text()?, signature.text());
    Some(Body::Reasoning { text, signature })
}

/// One of LiteLLM's `thinking_blocks`.
pub fn read_claude<'a>(cx: &Reading<'a>, block: Node<'a>) -> Option<Part<'a>> {
    let part = match block.get("type").word() {
        "thinking" => cx.part(
            reasoning(block.get("thinking"), block.get("signature"))?,
            block,
        ),
        "redacted_thinking" => cx.redacted(block.get("data").text()?, block),
        _ => return None,
    };
    part.kept.set(cx.arena, "as", CLAUDE);
    Some(part)
}

/// One of OpenRouter's `reasoning_details`.
pub fn read_detail<'a>(cx: &Reading<'a>, detail: Node<'a>) -> Option<Part<'a>> {
    Some(match detail.get("type").word() {
        "reasoning.text" => cx.part(
            reasoning(detail.get("text"), detail.get("signature"))?,
            detail,
        ),
        "reasoning.summary" => cx.hinted(
            reasoning(detail.get("summary"), Node::Absent)?,
            detail,
            "as",
            "summary",
        ),
        "reasoning.encrypted" => cx.redacted(detail.get("data").text()?, detail),
        _ => return None,
    })
}

pub fn read_annotation<'a>(cx: &Reading<'a>, annotation: Node<'a>) -> Option<Part<'a>> {
    let cited = annotation.get("url_citation");
    let source = Source {
        uri: Some(
            cited
                .get("url")
                .filled()
                .filter(|_| annotation.get("type").word() == "url_citation")?,
        ),
        id: None,
        title: cited.get("title").text(),
    };
    Some(cx.part(Body::Source(source), annotation))
}

/// The reasoning in blocks of either kind, which hosts repeat as one text.
pub fn thought<'a>(arena: &'a Arena, blocks: &[Node<'a>]) -> Text<'a> {
    let text = |block: &Node<'a>| {
        block
            .get("text")
            .or(block.get("summary"))
            .or(block.get("thinking"))
            .text()
    };
    arena.joined(blocks.iter().filter_map(text))
}

/// The fields that any format holds of a part, if it holds the part. Items name two of them otherwise.
const HELD: [&str; 7] = [
    "text",
    "uri",
    "data",
    "mimeType",
    "mediaType",
    "provider",
    "raw",
];

/// The value of a part in its `slot`, or `None` if it has none there.
pub fn write<'a>(cx: &mut Writing<'a>, part: &Part<'a>, slot: &str) -> Option<Node<'a>> {
    let arena = cx.arena;
    let is_text_slot = matches!(
        slot,
        "reasoning" | "reasoning_content" | "refusal" | "transcript"
    );
    let mut also_held = ["", ""];
    let block = match (part.body, slot, part.kept.word("as")) {
        (Body::Text(text) | Body::Reasoning { text, .. }, ..) if is_text_slot => text.into(),
        (Body::Text(text), _, "refusal") => object!(arena, "type": "refusal", "refusal": text),
        (Body::Text(text), _, "bare") if !cx.may_mend(part.at, Defect::Dialect) => text.into(),
        (Body::Text(text), ..) => text_block(arena, text),
        (Body::Reasoning { text, signature }, _, variant) => {
            also_held[0] = "signature";
            match (slot, variant) {
                (_, CLAUDE) => {
                    object!(arena, "type": "thinking", "thinking": text, "signature": signature)
                }
                ("reasoning_details", "summary") => {
                    object!(arena, "type": "reasoning.summary", "summary": text)
                }
                ("reasoning_details", _) => {
                    object!(arena, "type": "reasoning.text", "text": text, "signature": signature)
                }
                (_, "thinking") => {
                    object!(arena, "type": "thinking", "thinking": arena.list([text_block(arena, text)]))
                }
                (_, "reasoning") => object!(arena, "type": "reasoning", "text": text),
                _ => return None,
            }
        }
        (Body::Redacted(Some(base64)), _, CLAUDE) => {
            object!(arena, "type": "redacted_thinking", "data": cx.token(part, base64)?)
        }
        (Body::Redacted(Some(base64)), "reasoning_details", _) => {
            object!(arena, "type": "reasoning.encrypted", "data": cx.token(part, base64)?)
        }
        (
            Body::Source(Source {
                uri: Some(uri),
                title,
                ..
            }),
            "annotations",
            _,
        ) => {
            also_held[0] = "title";
            object!(arena, "type": "url_citation", "url_citation": object!(arena, "url": uri, "title": title))
        }
        (Body::File(file), _, variant) if !file.is_stand_in() => {
            let block = write_file(cx, part, &file, variant)?;
            if matches!(block.get("type").word(), "file" | "text") {
                also_held = ["name", "filename"];
            }
            block
        }
        (Body::Opaque { provider, raw }, ..) if provider == NAME && !raw.is_nothing() => raw,
        _ => return None,
    };
    let [a, b, c, d, e, f, g] = HELD;
    cx.lose_rest(
        &part.kept,
        part.at,
        &[a, b, c, d, e, f, g, also_held[0], also_held[1]],
    );
    let settled = cx.settle(&part.kept, part.at, block);
    let is_dialect = settled.get("type") != block.get("type")
        && matches!(part.body, Body::Text(_) | Body::File(_));
    Some(if is_dialect && cx.may_mend(part.at, Defect::Dialect) {
        block
    } else {
        settled
    })
}

pub fn text_block<'a>(arena: &'a Arena, text: Text<'a>) -> Node<'a> {
    object!(arena, "type": "text", "text": text)
}

fn write_file<'a>(
    cx: &mut Writing<'a>,
    part: &Part<'a>,
    file: &File<'a>,
    variant: &str,
) -> Option<Node<'a>> {
    let accepted = accepted_file(cx.arena, file);
    let Some(as_read) = cx
        .is_own(part)
        .then(|| file_as_read(cx.arena, file, variant))
        .flatten()
    else {
        return accepted;
    };
    // What OpenAI has no block for was taken by the host that it came from.
    let is_hosts = matches!(variant, "document_url" | "video_url")
        || variant == "input_audio" && accepted.is_none();
    match is_hosts || accepted == Some(as_read) || !cx.may_mend(part.at, Defect::File) {
        true => Some(as_read),
        false => accepted,
    }
}

fn file_block<'a>(
    arena: &'a Arena,
    key: &'static str,
    value: Text<'a>,
    name: Option<Text<'a>>,
) -> Node<'a> {
    object!(arena, "type": "file", "file": object!(arena, key: value, "filename": name))
}

fn image_block<'a>(arena: &'a Arena, url: Text<'a>) -> Node<'a> {
    object!(arena, "type": "image_url", "image_url": object!(arena, "url": url))
}

fn audio_block<'a>(arena: &'a Arena, base64: Text<'a>, format: Text<'a>) -> Node<'a> {
    object!(arena, "type": "input_audio", "input_audio": object!(arena, "data": base64, "format": format))
}

fn accepted_file<'a>(arena: &'a Arena, file: &File<'a>) -> Option<Node<'a>> {
    let name = Node::from(file.name).name();
    Some(match sendable(arena, file) {
        Sendable::Image { media_type, base64 } => {
            image_block(arena, media::data_url(arena, media_type.into(), base64))
        }
        Sendable::ImageAt(url) => image_block(arena, url),
        Sendable::Pdf(base64) => {
            let url = media::data_url(arena, PDF.into(), base64);
            file_block(
                arena,
                "file_data",
                url,
                name.or(Some("document.pdf".into())),
            )
        }
        Sendable::Audio { format, base64 } => audio_block(arena, base64, format.into()),
        Sendable::Text(text) => {
            let name = name.unwrap_or(file.type_or_guess());
            text_block(arena, text!(arena, "[file: {name}]\\n{text}"))
        }
        Sendable::PdfAt(_) | Sendable::Nothing => {
            file_block(arena, "file_id", file.reference(NAME)?, file.name)
        }
    })
}

fn file_as_read<'a>(arena: &'a Arena, file: &File<'a>, variant: &str) -> Option<Node<'a>> {
    Some(match variant {
        "document_url" => object!(arena, "type": "document_url", "document_url": file.url(arena)?),
        "video_url" => {
            object!(arena, "type": "video_url", "video_url": object!(arena, "url": file.url(arena)?))
        }
        "bare" => object!(arena, "type": "image_url", "image_url": file.url(arena)?),
        "bare_file" => file_block(arena, "file_data", file.base64()?, file.name),
        "file" => match file.reference(NAME) {
            Some(id) => file_block(arena, "file_id", id, file.name),
            None => file_block(arena, "file_data", file.url(arena)?, file.name),
        },
        "input_audio" => {
            let format = match file.type_or_guess().body() {
                "audio/x-wav" => "wav",
                "audio/mpeg" => "mp3",
                name => name.strip_prefix("audio/")?,
            };
            audio_block(arena, file.base64()?, Text::trusted(format))
        }
        _ if file.kind == FileKind::Image => image_block(arena, file.url(arena)?),
        _ => return None,
    })
}
