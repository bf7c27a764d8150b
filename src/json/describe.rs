//! Values and places in words, for error messages. User data is cut short and made printable here.

use super::scan::Stop;
use super::{MAX_TREE_DEPTH, MAX_TREE_NODES, Str, Type, Value};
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

/// The start of a string, in quotes.
pub fn quote(string: Str<'_>) -> String {
    let mut out = String::from('"');
    for point in string.points() {
        if out.chars().count() > QUOTED {
            out.push('…');
            break;
        }
        push_printable(&mut out, point);
    }
    out + "\""
}

/// A value, to follow the word "found".
pub fn value(value: Value<'_>) -> String {
    match value.of_type() {
        Type::Object => "an object".into(),
        Type::Array => "an array".into(),
        Type::String => format!("the string {}", quote(Str::trusted(value.raw()))),
        Type::Bool | Type::Null => String::from_utf8_lossy(value.raw()).into(),
        Type::Number => {
            let literal = value.raw();
            let shown = String::from_utf8_lossy(&literal[..literal.len().min(QUOTED)]);
            let cut = if literal.len() > QUOTED { "…" } else { "" };
            format!("the number {shown}{cut}")
        }
    }
}

/// The step of a path into a member.
pub fn key_step(key: Str<'_>) -> String {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let body = key.body();
    if (1..=QUOTED).contains(&body.len()) && body.iter().all(is_word) && !body[0].is_ascii_digit() {
        return format!(".{}", String::from_utf8_lossy(body));
    }
    format!("[{}]", quote(key))
}

/// The steps from `root` down to the value that begins `offset` bytes into it.
pub fn steps(root: Value<'_>, offset: usize) -> String {
    let is_before = |value: Value<'_>| value.offset_in(root) <= offset;
    let (mut steps, mut value) = (String::new(), root);
    while value.offset_in(root) < offset {
        let members = value.members().take_while(|member| is_before(member.value));
        let elements = value.elements().take_while(|&element| is_before(element));
        if let Some(member) = members.last() {
            steps += &key_step(member.key);
            value = member.value;
        } else if let Some((index, element)) = elements.enumerate().last() {
            _ = write!(steps, "[{index}]");
            value = element;
        } else {
            break;
        }
    }
    steps
}

/// The error for a tree that a scan refused, at the value where it stopped.
pub fn stop(stop: Stop) -> Error {
    match stop {
        Stop::Spelling => Error::new(Code::InvalidJson, "the value is not canonical JSON"),
        Stop::RepeatedKey => Error::new(Code::DuplicateKey, "two keys are the same in JSON"),
        Stop::OutOfMemory => Error::out_of_memory(),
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
