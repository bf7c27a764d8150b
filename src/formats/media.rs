//! Bytes as other programs put them in JSON: base64 in any spelling, `data:` URLs, and media types.

use crate::json::tree::{Arena, Member, Node, Text, must, text};
use base64_simd::STANDARD;

pub const UNKNOWN_TYPE: &str = "application/octet-stream";
/// How the URIs begin that stand in for bytes which were externalized or stripped.
const STAND_INS: [&str; 2] = ["aiconv-blob:", "aiconv-stripped:"];

pub fn is_stand_in(uri: Text<'_>) -> bool {
    STAND_INS
        .iter()
        .any(|scheme| uri.body().starts_with(scheme))
}

/// Whether a text has such a URI anywhere in it.
pub fn holds_stand_in(text: &str) -> bool {
    memchr::memmem::find_iter(text.as_bytes(), "sha256:").any(|at| {
        let is_sized = text
            .as_bytes()
            .get(at + 7 + 64..)
            .is_some_and(|rest| rest.starts_with(b"?size="));
        is_sized && STAND_INS.iter().any(|scheme| text[..at].ends_with(scheme))
    })
}

/// A URL of the form `data:TYPE;base64,…`.
pub struct DataUrl<'a> {
    /// All before the base64.
    pub prefix: Text<'a>,
    pub media_type: Text<'a>,
    pub base64: Text<'a>,
}

impl<'a> DataUrl<'a> {
    #[inline]
    pub fn of(url: Text<'a>) -> Option<Self> {
        let rest = url.body().strip_prefix("data:")?;
        let comma = rest.bytes().take(208).position(|byte| byte == b',')?;
        let (prefix, base64) = url.body().split_at("data:".len() + comma + 1);
        Some(Self {
            media_type: Text::trusted(rest[..comma].strip_suffix(";base64")?),
            prefix: Text::trusted(prefix),
            base64: Text::trusted(base64),
        })
    }
}

/// The media type and the canonical base64 of any `data:` URL.
pub fn in_data_url<'a>(arena: &'a Arena, url: Text<'a>) -> Option<(Text<'a>, Text<'a>)> {
    let (scheme, rest) = url.body().trim_start().split_at_checked("data:".len())?;
    let (header, body) = rest
        .split_once(',')
        .filter(|_| scheme.eq_ignore_ascii_case("data:"))?;
    let mut parameters = header.split(';').map(str::trim);
    let media_type = Text::trusted(parameters.next()?);
    let is_base64 = parameters.any(|parameter| parameter.eq_ignore_ascii_case("base64"));
    let body = Text::trusted(body);
    if is_base64 && let Some(base64) = canonical_base64(arena, body) {
        return Some((media_type, base64));
    }
    let bytes = arena.collect(percent_encoding::percent_decode_str(body.lossy(arena)));
    let base64 = match is_base64 {
        true => canonical_base64(arena, arena.text(str::from_utf8(bytes).ok()?))?,
        false => encoded(arena, bytes),
    };
    Some((media_type, base64))
}

/// Base64 in either alphabet, whatever its padding and line breaks, as the wire format spells it.
pub fn canonical_base64<'a>(arena: &'a Arena, text: Text<'a>) -> Option<Text<'a>> {
    if STANDARD.check(text.body().as_bytes()).is_ok() {
        return Some(text);
    }
    let digits = text
        .decoded(arena)
        .trim_end_matches(|last: char| last == '=' || last.is_ascii_whitespace());
    let mut standard = must(crate::memory::concat(&[digits.as_bytes()]));
    swap_digits(&mut standard, *b"-_", *b"+/");
    let bytes = base64_simd::forgiving_decode_inplace(&mut standard).ok()?;
    Some(encoded(arena, bytes))
}

pub fn encoded<'a>(arena: &'a Arena, bytes: &[u8]) -> Text<'a> {
    let length = STANDARD.encoded_length(bytes.len());
    Text::trusted(arena.written(|out| out.append(length, |out| STANDARD.encode_append(bytes, out))))
}

/// The text that canonical base64 holds, if that is UTF-8.
pub fn decoded_text<'a>(arena: &'a Arena, base64: Text<'a>) -> Option<Text<'a>> {
    let mut bytes = must(crate::memory::concat(&[base64.body().as_bytes()]));
    let bytes = STANDARD.decode_inplace(&mut bytes).ok()?;
    Some(arena.text(simdutf8::basic::from_utf8(bytes).ok()?))
}

fn swap_digits(base64: &mut [u8], old: [u8; 2], new: [u8; 2]) {
    for digit in base64 {
        let other = if *digit == old[1] { new[1] } else { *digit };
        *digit = if *digit == old[0] { new[0] } else { other };
    }
}

pub fn url_safe<'a>(arena: &'a Arena, base64: Text<'a>) -> Text<'a> {
    Text::trusted(arena.written(|out| {
        out.raw(base64.body().as_bytes())?;
        swap_digits(out, *b"+/", *b"-_");
        Ok(())
    }))
}

pub fn data_url<'a>(arena: &'a Arena, media_type: Text<'a>, base64: Text<'a>) -> Text<'a> {
    text!(arena, "data:{media_type};base64,{base64}")
}

/// The media type of the usual kinds of file, from their first bytes.
pub fn sniffed(bytes: &[u8]) -> Option<&'static str> {
    Some(match bytes {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
        [
            b'R',
            b'I',
            b'F',
            b'F',
            _,
            _,
            _,
            _,
            b'W',
            b'E',
            b'B',
            b'P',
            ..,
        ] => "image/webp",
        [
            b'R',
            b'I',
            b'F',
            b'F',
            _,
            _,
            _,
            _,
            b'W',
            b'A',
            b'V',
            b'E',
            ..,
        ] => "audio/wav",
        [b'%', b'P', b'D', b'F', b'-', ..] => "application/pdf",
        [b'B', b'M', _, _, _, _, 0, 0, 0, 0, _, _, 0, 0, ..] => "image/bmp",
        [b'I', b'I', b'*', 0, ..] | [b'M', b'M', 0, b'*', ..] => "image/tiff",
        [
            _,
            _,
            _,
            _,
            b'f',
            b't',
            b'y',
            b'p',
            b'h',
            b'e',
            b'i',
            b'c',
            ..,
        ] => "image/heic",
        [
            _,
            _,
            _,
            _,
            b'f',
            b't',
            b'y',
            b'p',
            b'a',
            b'v',
            b'i',
            b'f',
            ..,
        ] => "image/avif",
        _ => return None,
    })
}

/// The same from the start of base64.
pub fn sniffed_base64(base64: Text<'_>) -> Option<&'static str> {
    let mut start = [0; 20];
    let length = base64.body().len().min(start.len()) / 4 * 4;
    start[..length].copy_from_slice(&base64.body().as_bytes()[..length]);
    sniffed(STANDARD.decode_inplace(&mut start[..length]).ok()?)
}

/// Whether it is a data object of the wire format that holds its bytes.
pub fn is_data_object(value: Node<'_>) -> bool {
    matches!(value.get("kind").word(), "bytes" | "base64") && value.get("base64").text().is_some()
}

pub fn is_text_type(media_type: &str) -> bool {
    const SUBTYPES: [&str; 12] = [
        "json",
        "jsonl",
        "ndjson",
        "xml",
        "yaml",
        "toml",
        "csv",
        "sql",
        "javascript",
        "typescript",
        "sh",
        "python",
    ];
    let subtype = media_type
        .strip_prefix("application/")
        .and_then(|subtype| subtype.rsplit(['+', '-']).next());
    media_type.starts_with("text/") || subtype.is_some_and(|subtype| SUBTYPES.contains(&subtype))
}

/// Whether a text could be base64, in either alphabet.
pub fn has_only_digits(text: Text<'_>) -> bool {
    (text.body().bytes()).all(|byte| byte.is_ascii_alphanumeric() || b"+/-_=\\".contains(&byte))
}

/// Whether a member of `object`, ours or another program's, is declared to be base64 and looks so.
pub fn holds_bytes(member: &Member<'_>, object: Node<'_>, parent: &str) -> bool {
    let key = member.key.body();
    let is_declared =
        || key == "base64" && is_data_object(object) || is_base64(key, object, parent);
    (member.value.text()).is_some_and(|text| is_declared() && has_only_digits(text))
}

const TYPE_KEYS: [&str; 4] = ["mimeType", "mime_type", "mediaType", "media_type"];

/// The media type that an object gives for the bytes in it.
pub fn declared_type(object: Node<'_>) -> Option<Text<'_>> {
    TYPE_KEYS.iter().find_map(|key| object.get(key).filled())
}

/// Whether another program's `object`, which stands under the key `parent`, has base64 under `key`.
#[inline]
pub fn is_base64(key: &str, object: Node<'_>, parent: &str) -> bool {
    let has = |key: &str| !object.get(key).is_absent();
    let (kind, is_typed) = (
        || object.get("type").word(),
        || TYPE_KEYS.iter().any(|key| has(key)),
    );
    let is_media = || matches!(kind(), "image" | "audio" | "video");
    match key {
        "data" if kind() == "text" || object.get("source_type").word() == "text" => false,
        // MCP's content, Gemini's blobs, Anthropic's sources, OpenAI's audio, Bit's attachments and the frameworks'.
        "data" => {
            is_typed()
                || is_media()
                || kind() == "base64"
                || object.get("source_type").word() == "base64"
                || matches!(
                    parent,
                    "inline_data" | "inlineData" | "input_audio" | "audio"
                )
                || has("transcript")
                || has("attachmentId")
        }
        // LangChain's blocks.
        "base64" => is_typed() || is_media() || matches!(kind(), "file" | "text-plain"),
        // MCP's resources.
        "blob" => is_typed() || has("uri"),
        "result" => kind() == "image_generation_call",
        // OpenAI's files and generated images, and Gemini's generated images and videos.
        "file_data" | "b64_json" | "partial_image_b64" => true,
        _ => matches!(
            key,
            "image_bytes" | "imageBytes" | "video_bytes" | "videoBytes"
        ),
    }
}
