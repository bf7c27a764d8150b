//! A string in its canonical spelling.

use super::unicode;
use crate::memory::Allocated;
use std::borrow::Cow;

/// Each text has one spelling, so equal texts are equal bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Str<'a>(&'a [u8]);

impl<'a> Str<'a> {
    /// The caller knows `quoted` to be one canonical string, or methods may panic.
    #[inline(always)]
    pub(crate) fn trusted(quoted: &'a [u8]) -> Self {
        Self(quoted)
    }

    /// Its JSON, quotes included.
    #[inline(always)]
    pub fn raw(self) -> &'a [u8] {
        self.0
    }

    /// Its JSON between the quotes.
    #[inline(always)]
    pub fn body(self) -> &'a [u8] {
        &self.0[1..self.0.len() - 1]
    }

    /// Its code points, lone surrogates included.
    pub fn points(self) -> impl Iterator<Item = u32> {
        let (body, mut at) = (self.body(), 0);
        std::iter::from_fn(move || {
            (at < body.len()).then(|| {
                let point;
                (point, at) = unicode::point_at(body, at);
                point
            })
        })
    }

    /// Its text as UTF-8, where a lone surrogate becomes U+FFFD.
    pub fn to_lossy(self) -> Allocated<Cow<'a, str>> {
        let mut rest = simdutf8::basic::from_utf8(self.body()).expect("canonical text is UTF-8");
        let mut text = String::new();
        while let Some(escape) = memchr::memchr(b'\\', rest.as_bytes()) {
            let (point, end) = unicode::point_at(rest.as_bytes(), escape);
            text.try_reserve(rest.len())?;
            text.push_str(&rest[..escape]);
            text.push(char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER));
            rest = &rest[end..];
        }
        Ok(match text.is_empty() {
            true => rest.into(),
            false => (text + rest).into(),
        })
    }
}

/// Compares with a word that needs no escape.
impl PartialEq<&str> for Str<'_> {
    #[inline(always)]
    fn eq(&self, word: &&str) -> bool {
        self.body() == word.as_bytes()
    }
}
