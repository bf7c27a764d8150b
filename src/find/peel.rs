//! Takes one layer of escapes off a text, and remembers where they were.
//!
//! ```text
//! outer   to=ana%40example.org\n
//! inner   to=ana@example.org⏎        inner 3..18 is outer 3..20
//! ```
//!
//! A tool's output is often JSON in a string, and that may hold JSON or a URL in turn.

use crate::json::string::{escaped_point, short_escape_value};
use crate::json::tree::{Arena, Pile};
use memchr::memchr;
use std::ops::Range;

/// How many layers are taken off a decoded string.
pub const MAX_LAYERS: usize = 4;
const ESC: u8 = 0x1b;

#[derive(Clone, Copy, PartialEq)]
pub enum Escapes {
    Json,
    /// Also a URL's `%40`, HTML's `&#64;`, and a terminal's colours, which stand for nothing.
    Any,
}

struct Escape {
    inner: Range<usize>,
    outer: Range<usize>,
}

pub struct Peeled<'a> {
    /// A lone surrogate is U+FFFD here.
    pub text: &'a str,
    escapes: Pile<'a, Escape>,
}

impl<'a> Peeled<'a> {
    pub fn of(arena: &'a Arena, outer: &'a str, kinds: Escapes) -> Self {
        let (bytes, mut escapes, mut at) = (outer.as_bytes(), arena.pile::<Escape>(), 0);
        let next = |rest: &[u8]| match kinds {
            Escapes::Json => memchr(b'\\', rest),
            Escapes::Any => rest
                .iter()
                .position(|&byte| matches!(byte, b'\\' | b'%' | b'&' | ESC)),
        };
        if next(bytes).is_none() {
            return Self {
                text: outer,
                escapes,
            };
        }
        let text = arena.written(|out| {
            let mut done = 0;
            while let Some(start) = next(&bytes[at..]).map(|offset| at + offset) {
                at = start + 1;
                let mut buffer = [0; 4];
                let spelled = escape_at(&outer[start..])
                    .map(|(character, length)| (&*character.encode_utf8(&mut buffer), length));
                if let Some((spelled, length)) =
                    spelled.or_else(|| Some(("", colour_at(&bytes[start..])?)))
                {
                    out.start_of(&bytes[done..], start - done)?;
                    let inner = out.len()..out.len() + spelled.len();
                    out.raw(spelled.as_bytes())?;
                    (done, at) = (start + length, start + length);
                    escapes.push(Escape {
                        inner,
                        outer: start..done,
                    });
                }
            }
            out.raw(&bytes[done..])
        });
        Self { text, escapes }
    }

    /// Whether there was any escape.
    pub fn differs(&self) -> bool {
        !self.escapes.is_empty()
    }

    /// Where a stretch of the inner text is in the outer, without the colours at its ends.
    pub fn outer(&self, inner: Range<usize>) -> Range<usize> {
        let offset = |at: usize, before: usize| {
            (self.escapes[..before].last()).map_or(at, |last| last.outer.end + at - last.inner.end)
        };
        let to_start = self
            .escapes
            .partition_point(|escape| escape.inner.end <= inner.start);
        let to_end = self
            .escapes
            .partition_point(|escape| escape.inner.start < inner.end);
        offset(inner.start, to_start)..offset(inner.end, to_end.max(to_start))
    }

    /// A stretch of the outer text, made long enough to cut no escape.
    pub fn widened(&self, outer: Range<usize>) -> Range<usize> {
        let around = |at: usize| {
            let next = self
                .escapes
                .partition_point(|escape| escape.outer.end <= at);
            let cut = self
                .escapes
                .get(next)
                .filter(|escape| escape.outer.start < at);
            cut.map_or(at..at, |escape| escape.outer.clone())
        };
        around(outer.start).start..around(outer.end).end
    }
}

/// The character that a text begins with an escape of, and the length of that.
fn escape_at(text: &str) -> Option<(char, usize)> {
    let (point, length) = match text.as_bytes() {
        [b'\\', b'u', ..] => escaped_point(text.as_bytes(), 0)?,
        [b'\\', letter @ (b'/' | b'\''), ..] => ((*letter).into(), 2),
        [b'\\', letter, ..] => (short_escape_value(*letter)?.into(), 2),
        [b'%', ..] => return percent_escape(text),
        [b'&', b'#', rest @ ..] => {
            let length = rest.iter().take(9).position(|&byte| byte == b';')?;
            let digits = &text[2..2 + length];
            let hex = digits.strip_prefix(['x', 'X']);
            let point = hex.map_or_else(|| digits.parse(), |hex| u32::from_str_radix(hex, 16));
            (point.ok()?, length + 3)
        }
        _ => return None,
    };
    Some((
        char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER),
        length,
    ))
}

/// The length of the code, such as `ESC[01;31m`, that these bytes begin with.
fn colour_at(bytes: &[u8]) -> Option<usize> {
    let rest = bytes.strip_prefix(&[ESC, b'['])?;
    let numbers = rest
        .iter()
        .take(40)
        .position(|byte| !matches!(byte, b'0'..=b'9' | b';'))?;
    matches!(rest[numbers], b'm' | b'K').then_some(numbers + 3)
}

fn percent_escape(text: &str) -> Option<(char, usize)> {
    let mut utf8 = [0; 4];
    for (index, triple) in text.as_bytes().chunks_exact(3).take(4).enumerate() {
        let digit = |at: usize| {
            char::from(triple[at])
                .to_digit(16)
                .filter(|_| triple[0] == b'%')
        };
        utf8[index] = (digit(1)? * 16 + digit(2)?) as u8;
        if let Ok(character) = str::from_utf8(&utf8[..=index]) {
            return Some((character.chars().next()?, 3 * (index + 1)));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stretch_is_found_again_outside() {
        let check = |arena: &Arena| {
            let outer = r"5% \njos%C3%A9&#x40;\ud83d\ude00.\ud83d%ff";
            let peeled = Peeled::of(arena, outer, Escapes::Any);
            assert_eq!(peeled.text, "5% \njosé@😀.\u{fffd}%ff");
            assert_eq!(&outer[peeled.outer(4..14)], r"jos%C3%A9&#x40;\ud83d\ude00");
            assert_eq!(&outer[peeled.widened(4..9)], r"\njos%C3%A9");
            assert!(!Peeled::of(arena, "%40", Escapes::Json).differs());
            Ok(())
        };
        Arena::default().run(check).unwrap();
    }
}
