//! The general parser: checks any JSON text, and rewrites it without whitespace or needless escapes.

use super::blocks;
use super::simd::{self, Kernel, Scan, WIDEST, window, with_window};
use super::string::{escaped_point, is_utf8, plain_length, short_escape_value};
use super::syntax::{Broken, Expected};
use super::unicode::spell;
use super::{Document, MAX_NESTING, Writer, closer_of, number, scan};
use crate::error::Error;

/// The end of what was read.
pub type Reached = Result<usize, Broken>;

#[inline]
pub fn skip_space(text: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\t' | b'\n' | b'\r') = text.get(at) {
        at += 1;
    }
    at
}

/// The place of a token, and its first byte.
pub type Token = (usize, u8);

#[inline(always)]
pub fn token(text: &[u8], at: usize) -> Option<Token> {
    match window(text, at) {
        Some(&[byte, _]) if byte > b' ' => Some((at, byte)),
        Some(&[b' ', byte]) if byte > b' ' => Some((at + 1, byte)),
        _ => {
            let at = skip_indent(text, at);
            Some((at, *text.get(at)?))
        }
    }
}

/// What follows a value in a container.
pub enum Next {
    /// The token after a comma.
    Item(Token),
    /// Any token but a comma.
    End(Token),
}

#[inline(always)]
pub fn after_value(text: &[u8], at: usize) -> Option<Next> {
    Some(match window(text, at) {
        Some(&[b',', b' ', byte]) if byte > b' ' => Next::Item((at + 2, byte)),
        _ => match token(text, at)? {
            (comma, b',') => Next::Item(token(text, comma + 1)?),
            other => Next::End(other),
        },
    })
}

/// The value that follows a key.
#[inline(always)]
pub fn after_key(text: &[u8], at: usize) -> Option<Token> {
    match window(text, at) {
        Some(&[b':', b' ', byte]) if byte > b' ' => Some((at + 2, byte)),
        _ => token(
            text,
            token(text, at).filter(|&(_, byte)| byte == b':')?.0 + 1,
        ),
    }
}

/// Skips white space that is likely to be a line break and many spaces.
#[inline(never)]
fn skip_indent(text: &[u8], mut at: usize) -> usize {
    if text.get(at) == Some(&b'\n') {
        at += 1;
        while let Some(lanes) = text[at..].first_chunk::<16>() {
            let spaces = simd::BASELINE.bytes(lanes).is(b' ').bits().trailing_ones() as usize;
            at += spaces;
            if spaces < lanes.len() {
                break;
            }
        }
    }
    skip_space(text, at)
}

/// A whole text that is one value.
pub(super) fn document(text: &[u8]) -> Result<Document, Error> {
    let mut out = Writer::expecting(text.len() + 256);
    match value(text, 0, 0, &mut out).map(|end| skip_space(text, end)) {
        Ok(end) if end == text.len() => Ok(Document(out.into_bytes())),
        Ok(extra) => Err(Broken::At(extra, Expected::End).explain(text)),
        Err(broken) => Err(broken.explain(text)),
    }
}

/// Appends the value at `at`, which lies inside `nesting` containers, to `out`.
pub fn value(text: &[u8], mut at: usize, nesting: usize, out: &mut Writer) -> Reached {
    // A bit for each open container, set if it is an object.
    let mut objects = [0u64; MAX_NESTING / 64];
    let mut depth = nesting;
    loop {
        at = skip_space(text, at);
        match text.get(at) {
            Some(b'"') => at = string(text, at, out)?,
            Some(&opener @ (b'{' | b'[')) => {
                let closer = closer_of(opener);
                let word = objects.get_mut(depth / 64).ok_or(Broken::TooDeep)?;
                *word = *word << 1 | u64::from(opener == b'{');
                depth += 1;
                out.byte(opener)?;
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
                out.start_of(&text[at..], end - at)?;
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
                out.byte(b',')?;
                if closer == b'}' {
                    at = key(text, at, out)?;
                }
                break;
            }
            out.byte(closer)?;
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
pub fn key(text: &[u8], at: usize, out: &mut Writer) -> Reached {
    let at = skip_space(text, at);
    if text.get(at) != Some(&b'"') {
        return Err(Broken::At(at, Expected::Key));
    }
    let colon = skip_space(text, string(text, at, out)?);
    if text.get(colon) != Some(&b':') {
        return Err(Broken::At(colon, Expected::Colon));
    }
    out.byte(b':')?;
    Ok(colon + 1)
}

pub(super) fn scalar(text: &[u8], at: usize) -> Reached {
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

/// Appends the string whose opening quote is at `start`.
#[inline(always)]
pub fn string(text: &[u8], start: usize, out: &mut Writer) -> Reached {
    if let Some(window) = window(text, start)
        && let Some(length) = plain_length(window)
    {
        out.fill(
            #[inline(always)]
            |room: &mut [u8; 33]| {
                room[..32].copy_from_slice(&window[..32]);
                room[32] = b'"';
                length
            },
        )?;
        return Ok(start + length);
    }
    simd::dispatch(AnyString { text, start, out })
}

struct AnyString<'a> {
    text: &'a [u8],
    start: usize,
    out: &'a mut Writer,
}

impl Scan for AnyString<'_> {
    type Output = Reached;

    #[inline(always)]
    fn run<K: Kernel>(self, kernel: K) -> Reached {
        let Self { text, start, out } = self;
        out.byte(b'"')?;
        let (mut block, mut high) = (start + 1, 0);
        'blocks: loop {
            let room = out.room::<{ WIDEST + 1 }>()?;
            let marks = with_window(
                text,
                block,
                #[inline(always)]
                |window| {
                    *room = *window;
                    blocks::marks(kernel, window)
                },
            );
            let (mut stops, mut read) = (marks.stops, WIDEST);
            while stops != 0 {
                let lane = stops.trailing_zeros() as usize;
                let stop = block + lane;
                if let [b'\\', letter, ..] = text[stop..]
                    && short_escape_value(letter).is_some()
                {
                    read = read.max(lane + 2);
                    stops &= !(3 << lane);
                    continue;
                }
                high |= marks.high & !(u64::MAX << lane);
                out.advance(lane);
                block = match text[stop..] {
                    [b'"', ..] => return close(text, start, stop, high != 0, out),
                    [b'\\', b'u', ..] => simd::dispatch_widest(Units {
                        text,
                        at: stop,
                        out,
                    })?,
                    [b'\\', ..] => escape(text, stop, out)?,
                    _ => return Err(Broken::At(stop, Expected::StringEnd)),
                };
                continue 'blocks;
            }
            out.advance(read);
            (block, high) = (block + read, high | marks.high);
        }
    }
}

#[inline(always)]
fn close(text: &[u8], start: usize, quote: usize, has_high: bool, out: &mut Writer) -> Reached {
    if has_high && !is_utf8(&text[start..quote]) {
        let valid = str::from_utf8(&text[start..quote]).map_or_else(|e| e.valid_up_to(), str::len);
        return Err(Broken::At(start + valid, Expected::StringEnd));
    }
    out.byte(b'"')?;
    Ok(quote + 1)
}

/// Appends the `\uXXXX` at `at`, and goes on for as long as more come soon.
struct Units<'a> {
    text: &'a [u8],
    at: usize,
    out: &'a mut Writer,
}

impl Scan for Units<'_> {
    type Output = Reached;

    #[inline(always)]
    fn run<K: Kernel>(self, kernel: K) -> Reached {
        let Self { text, mut at, out } = self;
        loop {
            let room = out.room()?;
            let (block, had_units) = with_window(
                text,
                at,
                #[inline(always)]
                |window| blocks::unescape(kernel, window, room),
            );
            out.advance(block.written);
            at += block.read;
            if block.has_stopped && text.get(at) == Some(&b'\\') {
                at = escape(text, at, out)?;
            } else if block.has_stopped || !had_units {
                return Ok(at);
            }
        }
    }
}

/// Appends the one escape at `at`.
#[inline(never)]
fn escape(text: &[u8], at: usize, out: &mut Writer) -> Reached {
    match text[at..] {
        [_, b'/', ..] => out.byte(b'/')?,
        [_, letter, ..] if short_escape_value(letter).is_some() => out.fixed(&[b'\\', letter])?,
        _ => {
            let found = escaped_point(text, at);
            let (point, end) = found.ok_or_else(|| broken_token(text, at, 6, Expected::Escape))?;
            let (bytes, length) = spell(point);
            out.first(&bytes, length)?;
            return Ok(end);
        }
    }
    Ok(at + 2)
}

/// A string's end and its canonical spelling, if it is valid.
pub type Respelled = Option<(usize, Vec<u8>)>;

/// For tests: the string that `text` begins with by each kernel, and last by scalar code alone.
pub fn with_every_kernel(text: &[u8]) -> Vec<(&'static str, Respelled)> {
    /// Gives every escape to this kernel, where a whole string would give it to the widest.
    #[derive(Clone)]
    struct Whole<'a>(&'a [u8], bool);

    impl Scan for Whole<'_> {
        type Output = Respelled;

        #[inline(always)]
        fn run<K: Kernel>(self, kernel: K) -> Self::Output {
            let (Self(text, uses_kernel), out) = (self, &mut Writer::default());
            out.byte(b'"').ok()?;
            let mut at = 1;
            loop {
                at = match *text.get(at)? {
                    b'"' => return Some((close(text, 0, at, true, out).ok()?, out.to_vec())),
                    b'\\' if uses_kernel => Units { text, at, out }.run(kernel).ok()?,
                    b'\\' => escape(text, at, out).ok()?,
                    ..0x20 => return None,
                    byte => out.byte(byte).map(|()| at + 1).ok()?,
                };
            }
        }
    }

    let mut outputs = simd::with_every_kernel(Whole(text, true));
    let mut out = Writer::default();
    let end = string(text, 0, &mut out).ok();
    outputs.push(("dispatched", end.map(|end| (end, out.into_bytes()))));
    outputs.push(("scalar", Whole(text, false).run(simd::BASELINE)));
    outputs
}

#[cfg(test)]
mod tests {
    use super::with_every_kernel;

    fn agree(body: &str) {
        let mut outputs = with_every_kernel(format!("\"{body}\"").as_bytes());
        let (_, expected) = outputs.pop().unwrap();
        for (name, found) in outputs {
            assert_eq!(found, expected, "{name}: {body}");
        }
    }

    #[test]
    fn every_unit_in_either_case() {
        for first in (0..=0xffff).step_by(64) {
            let units = || first..first + 64;
            agree(
                &units()
                    .map(|unit| format!("\\u{unit:04x}"))
                    .collect::<String>(),
            );
            agree(
                &units()
                    .map(|unit| format!("\\u{unit:04X}a"))
                    .collect::<String>(),
            );
        }
    }

    #[test]
    fn every_kind_of_escape_at_every_offset_after_another() {
        let odd = r#"\u0041 \u007f \u0080 \u07ff \u0800 \u000a \ud83d \ude00 \ud83d\ude00 \n \" \\ \\u0416 \\n \/ \t
            é " \ \x \u \u041 \u041g \u04:1 \u0`16 \uG416 \u@416 \U0416 \u04\n \u041""#;
        for piece in odd.split_whitespace().chain(["\n", "\0"]) {
            for filler in ["a", "\\u0416", "\\u4e2d ", "\\n"] {
                for offset in 0..70 {
                    let before =
                        filler.repeat(offset / filler.len()) + &"x".repeat(offset % filler.len());
                    agree(&format!("\\u00e9{before}{piece}"));
                    agree(&format!("\\u00e9{before}{piece}{}", filler.repeat(70)));
                }
            }
        }
    }
}
