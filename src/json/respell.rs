//! The general parser: checks any JSON text, and rewrites it without whitespace or needless escapes.

use super::simd::{marks16, with_window};
use super::string::{escaped_point, is_utf8, short_escape_value};
use super::syntax::{Broken, Expected};
use super::unicode::{push_first, spell};
use super::{MAX_NESTING, number, scan};

/// The end of what was read.
pub type Step = Result<usize, Broken>;

#[inline]
pub fn skip_space(text: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\t' | b'\n' | b'\r') = text.get(at) {
        at += 1;
    }
    at
}

/// Appends the value at `at`, which lies inside `nesting` containers, to `out`.
pub fn value(text: &[u8], mut at: usize, nesting: usize, out: &mut Vec<u8>) -> Step {
    let mut closers = [0; MAX_NESTING];
    let mut depth = nesting;
    loop {
        at = skip_space(text, at);
        match text.get(at) {
            Some(b'"') => at = string(text, at, out)?,
            Some(&opener @ (b'{' | b'[')) => {
                let closer = opener + 2;
                *closers.get_mut(depth).ok_or(Broken::TooDeep)? = closer;
                depth += 1;
                out.push(opener);
                at = skip_space(text, at + 1);
                if text.get(at) != Some(&closer) {
                    if opener == b'{' {
                        at = key(text, at, out)?;
                    }
                    continue;
                }
            }
            _ => {
                let end = scalar(text, at)?;
                out.extend_from_slice(&text[at..end]);
                at = end;
            }
        }
        loop {
            if depth == nesting {
                return Ok(at);
            }
            let closer = closers[depth - 1];
            let more;
            (at, more) = separator(text, at, closer)?;
            if more {
                out.push(b',');
                if closer == b'}' {
                    at = key(text, at, out)?;
                }
                break;
            }
            out.push(closer);
            depth -= 1;
        }
    }
}

/// Reads past the comma or `closer` that follows a value, and says whether it was a comma.
#[inline]
pub fn separator(text: &[u8], at: usize, closer: u8) -> Result<(usize, bool), Broken> {
    let at = skip_space(text, at);
    match text.get(at) {
        Some(b',') => Ok((at + 1, true)),
        Some(&byte) if byte == closer => Ok((at + 1, false)),
        _ => Err(Broken::At(at, Expected::Separator(closer))),
    }
}

/// Appends the next key and its colon.
#[inline]
pub fn key(text: &[u8], at: usize, out: &mut Vec<u8>) -> Step {
    let at = skip_space(text, at);
    if text.get(at) != Some(&b'"') {
        return Err(Broken::At(at, Expected::Key));
    }
    let colon = skip_space(text, string(text, at, out)?);
    if text.get(colon) != Some(&b':') {
        return Err(Broken::At(colon, Expected::Colon));
    }
    out.push(b':');
    Ok(colon + 1)
}

fn scalar(text: &[u8], at: usize) -> Step {
    let word: &[u8] = match text.get(at) {
        Some(b'-' | b'0'..=b'9') => {
            return number::scan(text, at).map_err(|at| Broken::At(at, Expected::Digit));
        }
        Some(b't') => b"true",
        Some(b'f') => b"false",
        _ => b"null",
    };
    scan::literal(text, at, word).ok_or_else(|| broken_token(text, at, word.len(), Expected::Value))
}

/// A bad token of `length` bytes at `at`. One that the end of the text cuts is reported there.
#[cold]
fn broken_token(text: &[u8], at: usize, length: usize, expected: Expected) -> Broken {
    let rest = &text[at..];
    let is_cut = match expected {
        Expected::Escape => rest.len() < length && !rest.contains(&b'"'),
        _ => ["true", "false", "null"]
            .iter()
            .any(|word| word.as_bytes().starts_with(rest)),
    };
    Broken::At(if is_cut { text.len() } else { at }, expected)
}

fn string(text: &[u8], start: usize, out: &mut Vec<u8>) -> Step {
    out.push(b'"');
    let mut at = start + 1;
    let mut high = 0;
    loop {
        let (lane, marks) = with_window(text, at, |lane| (*lane, marks16(lane)));
        let plain = (marks.stops | 1 << 16).trailing_zeros() as usize;
        push_first(out, &lane, plain);
        high |= marks.high & ((1 << plain) - 1);
        at += plain;
        if plain == 16 {
            continue;
        }
        match text.get(at) {
            Some(b'"') => break,
            Some(b'\\') => at = escapes(text, at, out)?,
            _ => return Err(Broken::At(at, Expected::StringEnd)),
        }
    }
    if high != 0 && !is_utf8(&text[start..at]) {
        let valid = str::from_utf8(&text[start..at]).map_or_else(|e| e.valid_up_to(), str::len);
        return Err(Broken::At(start + valid, Expected::StringEnd));
    }
    out.push(b'"');
    Ok(at + 1)
}

/// Appends a run of escapes. In text written as ASCII, whole words and sentences are such runs.
#[inline]
fn escapes(text: &[u8], mut at: usize, out: &mut Vec<u8>) -> Step {
    while text.get(at) == Some(&b'\\') {
        let (point, end) = match escaped_point(text, at) {
            Some(found) => found,
            None => match text.get(at + 1).copied() {
                Some(b'/') => (b'/'.into(), at + 2),
                letter => match letter.and_then(short_escape_value) {
                    Some(byte) => (byte.into(), at + 2),
                    None => return Err(broken_token(text, at, 6, Expected::Escape)),
                },
            },
        };
        let (bytes, length) = spell(point);
        push_first(out, &bytes, length);
        at = end;
    }
    Ok(at)
}
