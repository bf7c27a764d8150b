//! Puts a syntax error into words, naming the likely cause where the bytes give one away.

use super::MAX_NESTING;
use super::describe::quote_char;
use crate::error::{Code, Error, Position};
use crate::memory::OutOfMemory;

const MORE_DOCUMENTS: &str =
    ": there is more than one document, as in JSON Lines, where each must be read on its own";

pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    Value,
    Key,
    Colon,
    /// A comma, or this closing bracket.
    Separator(u8),
    Digit,
    Escape,
    StringEnd,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Broken {
    At(usize, Expected),
    TooDeep,
    OutOfMemory,
}

impl From<OutOfMemory> for Broken {
    fn from(_: OutOfMemory) -> Self {
        Self::OutOfMemory
    }
}

impl Broken {
    #[cold]
    pub fn explain(self, text: &[u8]) -> Error {
        let (at, expected) = match self {
            Self::At(at, expected) => (at, expected),
            Self::OutOfMemory => return Error::out_of_memory(),
            Self::TooDeep => {
                let reason = format!("the text is nested more than {MAX_NESTING} levels deep");
                return Error::new(Code::TooDeep, reason);
            }
        };
        if let Some(reason) = not_utf8_text(text) {
            return Error::syntax(Code::InvalidEncoding, reason, position(text, 0));
        }
        let (code, reason) = diagnose(text, at, expected);
        Error::syntax(code, reason, position(text, at))
    }
}

/// What to tell a user whose input is, by its first bytes, not UTF-8 text at all.
pub fn not_utf8_text(text: &[u8]) -> Option<String> {
    let encoded = |name| format!("the input is {name} text; save or convert it as UTF-8");
    let compressed = |name| format!("the input is {name}-compressed; decompress it first");
    Some(match text {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => encoded("UTF-32"),
        [b'{' | b'[', 0, 0, 0, ..] | [0, 0, 0, b'{' | b'[', ..] => encoded("UTF-32"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => encoded("UTF-16"),
        [b'{' | b'[', 0, _, 0, ..] | [0, b'{' | b'[', 0, _, ..] => encoded("UTF-16"),
        [0x1f, 0x8b, ..] => compressed("gzip"),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => compressed("zstd"),
        [b'P', b'K', 3, 4, ..] => compressed("zip"),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => compressed("xz"),
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => compressed("bzip2"),
        [b'P', b'A', b'R', b'1', ..] => {
            "the input is Parquet, which holds rows and not snapshots".into()
        }
        _ => return None,
    })
}

fn diagnose(text: &[u8], at: usize, expected: Expected) -> (Code, String) {
    let (before, rest) = text.split_at(at);
    let before = without_mark(before).trim_ascii_end();
    let Some(chunk) = rest[..rest.len().min(4)].utf8_chunks().next() else {
        let reason = match before {
            [] => "the input is empty",
            _ => "the input ends before the JSON does: it was cut short",
        };
        return (Code::Truncated, reason.into());
    };
    let Some(found) = chunk.valid().chars().next() else {
        let reason = format!(
            "byte 0x{:02x} is not UTF-8; save the text as UTF-8",
            rest[0]
        );
        return (Code::InvalidEncoding, reason);
    };
    let wanted = match expected {
        Expected::Value => "a value",
        Expected::Key => "a key in double quotes",
        Expected::Colon => "':'",
        Expected::Separator(b'}') => "',' or '}'",
        Expected::Separator(_) => "',' or ']'",
        Expected::Digit => "a digit",
        Expected::Escape => {
            let reason = r#"invalid escape: expected one of \" \\ \/ \b \f \n \r \t \uXXXX"#;
            return (Code::InvalidJson, reason.into());
        }
        Expected::StringEnd => "the string to go on or end",
        Expected::End => "the end of the input",
    };
    let hint = match (expected, found) {
        (Expected::End, '{' | '[') => MORE_DOCUMENTS,
        (Expected::StringEnd, _) => ": a control character in a string must be escaped",
        (_, '}' | ']') if before.ends_with(b",") => ": JSON allows no trailing comma",
        (_, '\'' | '“' | '”') => ": JSON strings take straight double quotes",
        (_, '`') => ": remove the Markdown fence around the JSON",
        (_, '/' | '#') => ": JSON has no comments",
        _ if rest.starts_with(b"NaN") || rest.starts_with(b"Infinity") => {
            ": JSON has no NaN or Infinity"
        }
        _ => "",
    };
    let reason = format!("expected {wanted}, found {}{hint}", quote_char(found));
    (Code::InvalidJson, reason)
}

/// Whether the fault is that a second document follows the first.
pub fn has_more_documents(error: &Error) -> bool {
    error.reason.contains(MORE_DOCUMENTS)
}

fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

/// Without JSON's white space at its start. A form feed is none.
pub fn trim_start(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| is_space(byte)).count()..]
}

pub fn trim_end(text: &[u8]) -> &[u8] {
    &text[..text.len() - text.iter().rev().take_while(|byte| is_space(byte)).count()]
}

pub fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)
}

fn position(text: &[u8], at: usize) -> Position {
    Position::START.after(without_mark(&text[..at]))
}
