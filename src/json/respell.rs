//! The general parser: checks any JSON text, and rewrites it without whitespace or needless escapes.

use super::simd::{self, Kernel, Scan, marks32, with_window};
use super::string::{escaped_point, is_utf8, plain_end, short_escape_value};
use super::syntax::{Broken, Expected};
use super::unicode::{push_first, spell};
use super::{MAX_NESTING, number, scan};
use crate::error::Error;

/// The end of what was read.
pub type Step = Result<usize, Broken>;

/// Spare bytes for one step. Asking first turns a lack of memory into an error instead of an abort.
const ROOM: usize = 128;

#[inline]
pub fn skip_space(text: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\t' | b'\n' | b'\r') = text.get(at) {
        at += 1;
    }
    at
}

/// A whole text that is one value.
pub fn document(text: &[u8]) -> Result<Vec<u8>, Error> {
    let mut out = Vec::new();
    match value(text, 0, 0, &mut out).map(|end| skip_space(text, end)) {
        Ok(end) if end == text.len() => Ok(out),
        Ok(extra) => Err(Broken::At(extra, Expected::End).explain(text)),
        Err(broken) => Err(broken.explain(text)),
    }
}

/// Appends the value at `at`, which lies inside `nesting` containers, to `out`.
pub fn value(text: &[u8], mut at: usize, nesting: usize, out: &mut Vec<u8>) -> Step {
    // A bit for each open container, set if it is an object.
    let mut objects = [0u64; MAX_NESTING / 64];
    let mut depth = nesting;
    loop {
        out.try_reserve(ROOM)?;
        at = skip_space(text, at);
        match text.get(at) {
            Some(b'"') => at = string(text, at, out)?,
            Some(&opener @ (b'{' | b'[')) => {
                let closer = opener + 2;
                let word = objects.get_mut(depth / 64).ok_or(Broken::TooDeep)?;
                *word = *word << 1 | u64::from(opener == b'{');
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
                out.try_reserve(end - at + ROOM)?;
                out.extend_from_slice(&text[at..end]);
                at = end;
            }
        }
        loop {
            if depth == nesting {
                return Ok(at);
            }
            let word = &mut objects[(depth - 1) / 64];
            let closer = if *word & 1 == 1 { b'}' } else { b']' };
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
            *word >>= 1;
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

#[inline]
fn string(text: &[u8], start: usize, out: &mut Vec<u8>) -> Step {
    match plain_end(text, start).zip(text[start..].first_chunk::<33>()) {
        Some((end, window)) => {
            push_first(out, window, end - start);
            Ok(end)
        }
        None => simd::dispatch(AnyString { text, start, out }),
    }
}

/// The respelling of the string whose opening quote is at `start`.
pub struct AnyString<'a> {
    pub text: &'a [u8],
    pub start: usize,
    pub out: &'a mut Vec<u8>,
}

impl Scan for AnyString<'_> {
    type Output = Step;

    #[inline(always)]
    fn run(self, kernel: impl Kernel) -> Step {
        let Self { text, start, out } = self;
        out.push(b'"');
        let mut at = start + 1;
        let mut high = 0;
        loop {
            out.try_reserve(ROOM)?;
            let (block, marks) = with_window(
                text,
                at,
                #[inline(always)]
                |block| (*block, marks32(block)),
            );
            if marks.stops == 0 {
                out.extend_from_slice(&block);
                (high, at) = (high | marks.high, at + block.len());
                continue;
            }
            let plain = marks.stops.trailing_zeros() as usize;
            push_first(out, &block, plain);
            high |= marks.high & ((1 << plain) - 1);
            at += plain;
            match text[at..] {
                [b'"', ..] => break,
                [b'\\', b'u', ..] => at = unit_escapes(kernel, text, at, out)?,
                [b'\\', ..] => at = escape(text, at, out)?,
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
}

/// Appends a run of `\uXXXX`, or the start of one. In text written as ASCII, each word is such a run.
#[inline(always)]
fn unit_escapes(kernel: impl Kernel, text: &[u8], at: usize, out: &mut Vec<u8>) -> Step {
    let (points, count) = with_window(
        text,
        at,
        #[inline(always)]
        |window| kernel.escaped_points(window),
    );
    let start = out.len();
    out.extend_from_slice(&[0; 32]);
    if count > 0
        && let Some(length) = out.last_chunk_mut().and_then(
            #[inline(always)]
            |room| kernel.encode(&points, room),
        )
    {
        let padding = points.len() - count;
        out.truncate(start + length - padding);
        return Ok(at + 6 * count);
    }
    out.truncate(start);
    // Only so many, because the caller makes the room.
    let mut at = escape(text, at, out)?;
    for _ in 1..points.len() {
        if !text[at..].starts_with(b"\\u") {
            break;
        }
        at = escape(text, at, out)?;
    }
    Ok(at)
}

#[inline(always)]
fn escape(text: &[u8], at: usize, out: &mut Vec<u8>) -> Step {
    match text[at..] {
        [_, b'/', ..] => out.push(b'/'),
        [_, letter, ..] if short_escape_value(letter).is_some() => {
            out.extend_from_slice(&[b'\\', letter]);
        }
        _ => {
            let found = escaped_point(text, at);
            let (point, end) = found.ok_or_else(|| broken_token(text, at, 6, Expected::Escape))?;
            let (bytes, length) = spell(point);
            push_first(out, &bytes, length);
            return Ok(end);
        }
    }
    Ok(at + 2)
}
