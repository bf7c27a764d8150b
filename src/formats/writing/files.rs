//! What a file is to a provider. Its bytes say more than its media type, which is often misspelled or wrong.

use crate::formats::media;
use crate::formats::transcript::{Content, File, FileKind};
use crate::json::tree::{Arena, Text};

pub const PDF: &str = "application/pdf";
const IMAGES: [&str; 4] = ["image/jpeg", "image/png", "image/gif", "image/webp"];

pub enum Sendable<'a> {
    Image {
        media_type: &'static str,
        base64: Text<'a>,
    },
    ImageAt(Text<'a>),
    Pdf(Text<'a>),
    PdfAt(Text<'a>),
    Audio {
        format: &'static str,
        base64: Text<'a>,
    },
    /// What a file of UTF-8 text says.
    Text(Text<'a>),
    Nothing,
}

pub fn sendable<'a>(arena: &'a Arena, file: &File<'a>) -> Sendable<'a> {
    let declared = file.media_type.map(essence).unwrap_or_default();
    let (declared, base64) = match file.content {
        _ if file.kind == FileKind::OfReasoning => return Sendable::Nothing,
        Content::Base64(base64) => (declared, base64),
        Content::Uri(url)
            if ["http://", "https://"]
                .iter()
                .any(|scheme| url.body().starts_with(scheme)) =>
        {
            return match &*declared {
                PDF => Sendable::PdfAt(url),
                name if file.kind == FileKind::Image || IMAGES.contains(&name) => {
                    Sendable::ImageAt(url)
                }
                _ => Sendable::Nothing,
            };
        }
        Content::Uri(url) => match media::in_data_url(arena, url) {
            Some((media_type, base64)) if media_type.is_empty() => (declared, base64),
            Some((media_type, base64)) => (essence(media_type), base64),
            None => return Sendable::Nothing,
        },
        Content::Reference { .. } => return Sendable::Nothing,
    };
    let name = media::sniffed_base64(base64).unwrap_or(&declared);
    match (name, IMAGES.iter().find(|image| **image == name)) {
        _ if base64.is_empty() => Sendable::Nothing,
        (_, Some(media_type)) => Sendable::Image { media_type, base64 },
        (PDF, _) => Sendable::Pdf(base64),
        ("audio/wav", _) => Sendable::Audio {
            format: "wav",
            base64,
        },
        ("audio/mpeg", _) => Sendable::Audio {
            format: "mp3",
            base64,
        },
        _ if media::is_text_type(name) => {
            media::decoded_text(arena, base64).map_or(Sendable::Nothing, Sendable::Text)
        }
        _ => Sendable::Nothing,
    }
}

/// A media type in its registered spelling, without parameters.
fn essence(media_type: Text<'_>) -> String {
    let name = media_type
        .body()
        .split(';')
        .next()
        .unwrap_or_default()
        .trim();
    let name: String = name
        .chars()
        .take(128)
        .map(|letter| letter.to_ascii_lowercase())
        .collect();
    match &*name {
        "image/jpg" | "image/pjpeg" => "image/jpeg".into(),
        "image/x-png" => "image/png".into(),
        "application/x-pdf" => PDF.into(),
        "audio/x-wav" | "audio/wave" | "audio/vnd.wave" => "audio/wav".into(),
        "audio/mp3" => "audio/mpeg".into(),
        _ => name,
    }
}
