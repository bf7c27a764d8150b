//! Values and places in words, for error messages. User data is cut short and made printable here.

use super::scan::Stop;
use super::{MAX_TREE_DEPTH, MAX_TREE_NODES, unicode, walk};
use crate::error::{Code, Error};
use std::fmt::Write;

/// The most characters of one key or value that a message repeats.
const QUOTED: usize = 32;

fn push_printable(out: &mut String, point: u32) {
    match char::from_u32(point) {
        Some(c @ ('"' | '\\' | '\n' | '\r' | '\t')) => out.extend(c.escape_default()),
        Some(c) if c == '\'' || c.escape_debug().len() == 1 => out.push(c),
        _ if point > 0xffff => _ = write!(out, "\\U{point:08x}"),
        _ => _ = write!(out, "\\u{point:04x}"),
    }
}

pub fn quote_char(c: char) -> String {
    if c.is_ascii_graphic() || c.is_alphanumeric() {
        return format!("'{c}'");
    }
    format!("U+{:04X}", u32::from(c))
}

/// The start of a canonical string's body, in quotes.
pub fn quote(body: &[u8]) -> String {
    let mut out = String::from('"');
    for point in unicode::points(body) {
        if out.chars().count() > QUOTED {
            out.push('…');
            break;
        }
        push_printable(&mut out, point);
    }
    out + "\""
}

/// The value at `at`, to follow the word "found".
pub fn value(text: &[u8], at: usize) -> String {
    match text[at] {
        b'{' => "an object".into(),
        b'[' => "an array".into(),
        b'"' => format!("the string {}", quote(unicode::body(walk::value(text, at)))),
        b't' | b'f' | b'n' => String::from_utf8_lossy(walk::value(text, at)).into(),
        _ => {
            let literal = walk::value(text, at);
            let shown = String::from_utf8_lossy(&literal[..literal.len().min(QUOTED)]);
            let cut = if literal.len() > QUOTED { "…" } else { "" };
            format!("the number {shown}{cut}")
        }
    }
}

/// The step of a path into a member, whose key is a canonical string's body.
pub fn key_step(key: &[u8]) -> String {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    if (1..=QUOTED).contains(&key.len()) && key.iter().all(is_word) && !key[0].is_ascii_digit() {
        return format!(".{}", String::from_utf8_lossy(key));
    }
    format!("[{}]", quote(key))
}

/// The steps from the value at `root` down to the value at `target`.
pub fn steps(text: &[u8], mut root: usize, target: usize) -> String {
    let mut steps = String::new();
    while root < target {
        let step = match text[root] {
            b'{' => walk::members(text, root)
                .take_while(|member| member.at <= target)
                .last()
                .map(|member| (key_step(member.key), member.at)),
            b'[' => walk::elements(text, root)
                .take_while(|&at| at <= target)
                .enumerate()
                .last()
                .map(|(index, at)| (format!("[{index}]"), at)),
            _ => None,
        };
        let Some((step, child)) = step else { break };
        steps += &step;
        root = child;
    }
    steps
}

/// The error for a tree that a scan refused, at the value where it stopped.
pub fn stop(stop: Stop) -> Error {
    match stop {
        Stop::Spelling => Error::new(Code::InvalidJson, "the value is not canonical JSON"),
        Stop::RepeatedKey => Error::new(Code::DuplicateKey, "two keys are the same in JSON"),
        Stop::TooDeep => Error::new(
            Code::TooDeep,
            format!("a tree may be at most {MAX_TREE_DEPTH} levels deep, and this goes deeper"),
        ),
        Stop::TooManyNodes => Error::new(
            Code::TooManyNodes,
            format!("a tree may hold at most {MAX_TREE_NODES} values, and this holds more"),
        ),
        Stop::NonFinite => Error::new(
            Code::NonFiniteNumber,
            "expected a finite number, found one beyond the range of a 64-bit float",
        ),
    }
}
