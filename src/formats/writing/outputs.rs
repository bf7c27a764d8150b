//! A tool's output as a model gets it. Base64 in a text means nothing to a model, so bytes become files:
//!
//! ```text
//! output   {"chart":{"kind":"bytes","base64":"iVBORw0KGgo…"}}
//! items    text {"chart":{"kind":"bytes","base64":"[attachment 1: image/png, 812 bytes]"}}, then the image
//! ```

use super::Writing;
use crate::formats::defect::Defect;
use crate::formats::hints::Kept;
use crate::formats::media;
use crate::formats::transcript::{Body, Content, File, FileKind, OUTPUT_MARK, Outcome, Part};
use crate::json::tree::{Arena, Node, Parser, Pile, Style, Text, text};
use crate::schema::base64::decoded_length;

/// The fields of a result that any provider's format holds.
pub const HELD: [&str; 5] = [
    "callId",
    "output",
    "outputKind",
    "toolName",
    "executionDeniedReason",
];

/// Up to this many bytes of no known type, such as a key in a database, are a value like any other.
const FEW_BYTES: usize = 256;

pub enum Said<'a> {
    Text(Text<'a>),
    Items(&'a [Part<'a>]),
}

impl<'a> Writing<'a> {
    /// All of an output as one text.
    pub fn output_text(&self, part: &Part<'a>, result: &Outcome<'a>) -> Text<'a> {
        let is_text = || matches!(Node::from(result.kind).word(), "text" | "error_text");
        match result.output {
            _ if result.is_denied() => Node::from(result.denial)
                .filled()
                .unwrap_or("The call was denied.".into()),
            Node::Text(text) => text,
            Node::Null if is_text() => Text::default(),
            output => self.json_text(part.at, output, Style::COMPACT),
        }
    }

    /// Whether an output that was read as a value, where a text belongs, is to stay one.
    pub fn keeps_json(&mut self, part: &Part<'a>, result: &Outcome<'a>) -> bool {
        let is_json = part.kept.word("as") == "json"
            && result.items.is_none()
            && result.output.text().is_none();
        is_json && !self.may_mend(part.at, Defect::Dialect)
    }

    pub fn said(&self, part: &Part<'a>, result: &Outcome<'a>) -> Said<'a> {
        let (arena, mark) = (self.arena, part.kept.wire.get(OUTPUT_MARK));
        let is_as_read = result.output.text().is_some() && mark.is_absent() && self.is_own(part);
        if let Some(items) = result.items {
            return Said::Items(items);
        }
        if is_as_read || result.is_denied() {
            return Said::Text(self.output_text(part, result));
        }
        let json = result
            .output
            .text()
            .filter(|_| mark.get("isJsonText").is_true());
        let output = Node::from(json.map(|json| Parser::new(arena).inside(json))).or(result.output);
        let mut files = arena.pile();
        let labelled = labelled(arena, output, ("", Node::Absent, ""), &mut files);
        if files.is_empty() {
            return Said::Text(self.output_text(part, result));
        }
        let text = labelled
            .text()
            .unwrap_or_else(|| arena.json_text(labelled, Style::COMPACT));
        let bodies = [Body::Text(text)]
            .into_iter()
            .chain(files.iter().copied().map(Body::File));
        Said::Items(arena.collect(bodies.map(|body| Part {
            id: Text::default(),
            at: part.at,
            body,
            kept: Kept::default(),
        })))
    }

    /// Reports an item of a result that cannot be sent, and gives the text that tells the model so.
    pub fn left_out(&mut self, item: &Part<'a>) -> Text<'a> {
        self.lose_part(item, " in a tool's result");
        match item.body {
            Body::File(file) => {
                let name = Node::from(file.name).filled().unwrap_or(item.body.kind());
                text!(self.arena, "[left out: {name}, {}]", file.type_or_guess())
            }
            _ => "[left out: content of another kind]".into(),
        }
    }
}

/// `value` with a label for each of the `files` in it. Its place is its key, its object, and that one's key.
fn labelled<'a>(
    arena: &'a Arena,
    value: Node<'a>,
    place: (&'a str, Node<'a>, &'a str),
    files: &mut Pile<'a, File<'a>>,
) -> Node<'a> {
    let Node::Text(text) = value else {
        return arena.mapped(value, |key, inner| {
            labelled(arena, inner, (key, value, place.0), files)
        });
    };
    let Some((media_type, base64)) = bytes_in(arena, text, place) else {
        return value;
    };
    let size = decoded_length(base64.body().as_bytes());
    let media_type = media::sniffed_base64(base64)
        .map(Text::plain)
        .or(Node::from(media_type).filled());
    if size == 0 || size <= FEW_BYTES && media_type.is_none_or(|name| name == media::UNKNOWN_TYPE) {
        return value;
    }
    let media_type = media_type.unwrap_or(media::UNKNOWN_TYPE.into());
    files.push(File {
        kind: FileKind::of(Some(media_type)),
        media_type: Some(media_type),
        name: None,
        content: Content::Base64(base64),
    });
    text!(
        arena,
        "[attachment {}: {media_type}, {size} bytes]",
        files.len()
    )
    .into()
}

/// The declared type and the base64 of a string that is bytes and nothing else.
#[inline]
fn bytes_in<'a>(
    arena: &'a Arena,
    text: Text<'a>,
    (key, object, parent): (&str, Node<'a>, &str),
) -> Option<(Option<Text<'a>>, Text<'a>)> {
    if let Some(url) = media::DataUrl::of(text) {
        return Some((
            Some(url.media_type),
            media::canonical_base64(arena, url.base64)?,
        ));
    }
    let is_declared =
        key == "base64" && media::is_data_object(object) || media::is_base64(key, object, parent);
    let is_file = || text.body().len() >= 32 && media::sniffed_base64(text).is_some();
    let base64 = (is_declared || is_file()).then(|| media::canonical_base64(arena, text))??;
    Some((media::declared_type(object), base64))
}
