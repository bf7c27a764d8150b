//! Moving through text that is known to be respelled JSON. Nothing here validates.

use super::string;

/// The end of the value at `at`.
#[inline]
pub fn skip(text: &[u8], at: usize) -> usize {
    match text[at] {
        b'"' => string::skip(text, at),
        b'{' | b'[' => skip_container(text, at),
        _ => skip_scalar(text, at),
    }
}

#[inline]
pub fn skip_scalar(text: &[u8], at: usize) -> usize {
    let mut rest = text[at..].iter();
    let length = rest.position(|byte| matches!(byte, b',' | b']' | b'}'));
    length.map_or(text.len(), |length| at + length)
}

fn skip_container(text: &[u8], mut at: usize) -> usize {
    let mut depth = 0;
    loop {
        match text[at] {
            b'"' => {
                at = string::skip(text, at);
                continue;
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return at + 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

/// The value at `at`.
#[inline]
pub fn value(text: &[u8], at: usize) -> &[u8] {
    &text[at..skip(text, at)]
}

/// One `"key":value` of an object.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    /// As spelled, without its quotes.
    pub key: &'a [u8],
    /// The offset of the key's opening quote.
    pub start: usize,
    /// The offset of the value.
    pub at: usize,
}

/// The members of the object at `at`. A value is skipped only once the next member is asked for.
#[inline]
pub fn members(text: &[u8], at: usize) -> impl Iterator<Item = Member<'_>> {
    let mut previous = None;
    std::iter::from_fn(move || {
        let separator = previous.map_or(at, |value| skip(text, value));
        let start = separator + 1;
        if text[separator] == b'}' || text[start] == b'}' {
            return None;
        }
        let colon = string::skip(text, start);
        previous = Some(colon + 1);
        Some(Member {
            key: &text[start + 1..colon - 1],
            start,
            at: colon + 1,
        })
    })
}

/// The offset of the value of `key` in the object at `at`. The last of a repeated key counts.
pub fn last_member(text: &[u8], at: usize, key: &str) -> Option<usize> {
    let found = members(text, at).filter(|member| member.key == key.as_bytes());
    found.last().map(|member| member.at)
}

/// The offsets of the elements of the array at `at`.
pub fn elements(text: &[u8], at: usize) -> impl Iterator<Item = usize> {
    let mut previous = None;
    std::iter::from_fn(move || {
        let separator = previous.map_or(at, |value| skip(text, value));
        if text[separator] == b']' || text[separator + 1] == b']' {
            return None;
        }
        previous = Some(separator + 1);
        previous
    })
}
