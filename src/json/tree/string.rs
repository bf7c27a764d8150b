//! A string of a tree, and ways to make one.

use super::{Arena, must, text};
use crate::json::string::is_surrogate;
use crate::json::{Str, Writer, unicode};
use std::fmt;

/// The canonical spelling of a string, without its quotes. Equal texts are equal bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text<'a>(&'a str);

impl<'a> Text<'a> {
    /// A word that needs no escape.
    #[inline(always)]
    pub const fn plain(word: &'static str) -> Self {
        Self(word)
    }

    /// The caller knows `body` to be canonical, as a part of another is if no escape is cut.
    #[inline(always)]
    pub(crate) fn trusted(body: &'a str) -> Self {
        Self(body)
    }

    pub fn of(arena: &'a Arena, string: Str<'_>) -> Self {
        Self(arena.copy_str(string.body()))
    }

    #[inline(always)]
    pub fn body(self) -> &'a str {
        self.0
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// Each code point, lone surrogates included, with where it ends.
    pub fn points(self) -> impl Iterator<Item = (u32, usize)> {
        let (body, mut at) = (self.0.as_bytes(), 0);
        std::iter::from_fn(move || {
            let point = (at < body.len()).then(|| unicode::point_at(body, at))?;
            at = point.1;
            Some(point)
        })
    }

    /// Whether it holds only what Dart, Python or JavaScript takes for white space.
    #[inline]
    pub fn is_blank(self) -> bool {
        self.points().all(|(point, _)| is_space(point))
    }

    pub fn trim_end(self) -> Self {
        // An escape ends in a letter or a digit, and can be told only from the last place that is in none.
        let before = self.0.trim_end_matches(|c: char| {
            c == '\\' || c.is_ascii_alphanumeric() || is_space(c.into())
        });
        let tail = Self(&self.0[before.len()..]);
        let end = tail.points().filter(|(point, _)| !is_space(*point)).last();
        Self(&self.0[..before.len() + end.map_or(0, |(_, end)| end)])
    }

    pub fn has_surrogate(self) -> bool {
        self.0.contains("\\ud") && self.points().any(|(point, _)| is_surrogate(point))
    }

    /// The same string in its quotes.
    pub fn quoted(self, arena: &'a Arena) -> Str<'a> {
        Str::trusted(text!(arena, "\"{self}\"").0.as_bytes())
    }

    /// What it says, where a lone surrogate is U+FFFD.
    pub fn lossy(self, arena: &'a Arena) -> &'a str {
        self.unescaped(arena, |_| "\u{fffd}")
    }

    /// What it says, where a lone surrogate stays an escape. That suits a text which is itself JSON.
    pub fn decoded(self, arena: &'a Arena) -> &'a str {
        self.unescaped(arena, |escape| escape)
    }

    fn unescaped(self, arena: &'a Arena, surrogate: impl Fn(&'a str) -> &'a str) -> &'a str {
        let body = self.0.as_bytes();
        if memchr::memchr(b'\\', body).is_none() {
            return self.0;
        }
        arena.written(|out| {
            let mut done = 0;
            for at in memchr::memchr_iter(b'\\', body) {
                if at >= done {
                    out.start_of(&body[done..], at - done)?;
                    let point;
                    (point, done) = unicode::point_at(body, at);
                    match u8::try_from(point) {
                        Ok(byte) => out.byte(byte)?,
                        Err(_) => out.raw(surrogate(&self.0[at..done]).as_bytes())?,
                    }
                }
            }
            out.raw(&body[done..])
        })
    }
}

#[inline]
fn is_space(point: u32) -> bool {
    matches!(point, 0x1c..=0x1f | 0xfeff) || char::from_u32(point).is_some_and(char::is_whitespace)
}

impl From<&'static str> for Text<'_> {
    #[inline(always)]
    fn from(word: &'static str) -> Self {
        debug_assert!(!word.contains(|c| matches!(c, '"' | '\\' | ..' ')));
        Self(word)
    }
}

impl PartialEq<&str> for Text<'_> {
    #[inline(always)]
    fn eq(&self, word: &&str) -> bool {
        self.0 == *word
    }
}

/// Writes its canonical spelling, for [`text!`](super::text).
impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl Arena {
    pub fn text(&self, text: &str) -> Text<'_> {
        self.with_scratch(|out| {
            must(out.string(text));
            Text(self.copy_str(&out[1..out.len() - 1]))
        })
    }

    pub fn joined<'a>(&'a self, texts: impl IntoIterator<Item = Text<'a>>) -> Text<'a> {
        match self.collect(texts) {
            [only] => *only,
            all => Text(
                self.written(|out| (all.iter()).try_for_each(|text| out.raw(text.0.as_bytes()))),
            ),
        }
    }

    /// Use [`text!`](super::text).
    pub fn formatted(&self, arguments: fmt::Arguments<'_>) -> Text<'_> {
        struct Sink<'a>(&'a mut Writer);

        impl fmt::Write for Sink<'_> {
            fn write_str(&mut self, piece: &str) -> fmt::Result {
                self.0.raw(piece.as_bytes()).map_err(|_| fmt::Error)
            }
        }

        self.with_scratch(|out| {
            must(fmt::write(&mut Sink(out), arguments));
            Text(self.copy_str(out))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn white_space_is_found_however_it_is_spelled() {
        for (text, trimmed) in [
            (r"a.\n \t", "a."),
            (r"a\\n", r"a\\n"),
            (r#"\"\n"#, r#"\""#),
            (r"é b\u001f", "é b"),
            (" \u{feff}\\r", ""),
        ] {
            assert_eq!(Text(text).trim_end().0, trimmed);
            assert_eq!(Text(text).is_blank(), trimmed.is_empty());
        }
    }
}
