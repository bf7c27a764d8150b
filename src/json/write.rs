//! Writing JSON in the canonical spelling.
//!
//! ```text
//! out.object(|out| {
//!     out.key("role")?.string("user")?;
//!     out.key("content")?.array(|out| out.item()?.value(text))
//! })?;                                            {"role":"user","content":["Hello"]}
//! ```
//!
//! The writer places the commas. It does not look for repeated keys, and its only error is a lack
//! of memory.

use super::simd::{window, window_mut};
use super::{Str, Value, closer_of, number, transcode};
use crate::memory::{self, Allocated, OutOfMemory};
use std::ops::{Deref, DerefMut};

/// Derefs to what has been written.
#[derive(Default)]
pub struct Writer {
    /// Filled past `length`, so that a short piece is one store of a fixed size.
    buffer: Vec<u8>,
    length: usize,
}

impl Writer {
    pub fn object<E: From<OutOfMemory>>(
        &mut self,
        members: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        self.container(b'{', members)
    }

    pub fn array<E: From<OutOfMemory>>(
        &mut self,
        items: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        self.container(b'[', items)
    }

    #[inline(always)]
    fn container<E: From<OutOfMemory>>(
        &mut self,
        opener: u8,
        contents: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        self.byte(opener)?;
        contents(self)?;
        Ok(self.byte(closer_of(opener))?)
    }

    /// Begins a member of an object. Its value comes next.
    pub fn key(&mut self, key: &str) -> Allocated<&mut Self> {
        self.item()?.string(key)?;
        self.byte(b':')?;
        Ok(self)
    }

    /// The same for a key from other JSON.
    pub fn key_of(&mut self, key: Str<'_>) -> Allocated<&mut Self> {
        self.item()?.raw(key.raw())?;
        self.byte(b':')?;
        Ok(self)
    }

    /// Begins an element of an array.
    #[inline(always)]
    pub fn item(&mut self) -> Allocated<&mut Self> {
        if !matches!(self.last(), Some(b'{' | b'[')) {
            self.byte(b',')?;
        }
        Ok(self)
    }

    pub fn string(&mut self, text: &str) -> Allocated {
        transcode::encode_utf8(text, self)
    }

    #[inline]
    pub fn integer(&mut self, integer: i64) -> Allocated {
        self.raw(itoa::Buffer::new().format(integer).as_bytes())
    }

    /// Writes a finite float as Dart does.
    pub fn float(&mut self, float: f64) -> Allocated {
        number::write_float(self, float)
    }

    #[inline(always)]
    pub fn boolean(&mut self, is_true: bool) -> Allocated {
        match is_true {
            true => self.fixed(b"true"),
            false => self.fixed(b"false"),
        }
    }

    #[inline(always)]
    pub fn null(&mut self) -> Allocated {
        self.fixed(b"null")
    }

    pub fn value(&mut self, value: Value<'_>) -> Allocated {
        self.raw(value.raw())
    }
}

/// The level of bytes, for the hot loops and for text that is already JSON.
impl Writer {
    /// How much is made ready at a time. It stays in the processor's cache until it is written.
    const STEP: usize = 1024;

    pub fn expecting(capacity: usize) -> Self {
        let mut writer = Self::default();
        writer.expect(capacity);
        writer
    }

    /// Asks for `capacity` at once. If that much is not to be had, it grows as far as it must.
    pub fn expect(&mut self, capacity: usize) {
        _ = (self.buffer).try_reserve_exact(capacity.saturating_sub(self.buffer.len()));
    }

    /// Empties it for another use.
    #[inline(always)]
    pub fn reset(&mut self) {
        self.length = 0;
        if self.buffer.capacity() > memory::SPARE {
            self.buffer = Vec::new();
        }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    #[inline(always)]
    pub fn truncate(&mut self, length: usize) {
        self.length = self.length.min(length);
    }

    /// What has been written and whatever follows it, which lets vector code read ahead.
    #[inline(always)]
    pub fn with_slack(&self) -> &[u8] {
        &self.buffer
    }

    /// The next `N` bytes. [`Writer::advance`] says how many of them count.
    #[inline(always)]
    pub fn room<const N: usize>(&mut self) -> Allocated<&mut [u8; N]> {
        match window::<N, _>(&self.buffer, self.length) {
            Some(_) => Ok(window_mut(&mut self.buffer, self.length).expect("it was just found")),
            None => self.grown(),
        }
    }

    /// Lets `write` fill some of the next `N` bytes. It returns how many.
    #[inline(always)]
    pub fn fill<const N: usize>(&mut self, write: impl FnOnce(&mut [u8; N]) -> usize) -> Allocated {
        let start = self.length;
        self.length = start + write(self.room()?);
        Ok(())
    }

    #[inline(always)]
    pub fn advance(&mut self, written: usize) {
        debug_assert!(self.length + written <= self.buffer.len());
        self.length += written;
    }

    #[cold]
    fn grown<const N: usize>(&mut self) -> Allocated<&mut [u8; N]> {
        let needed = self.length + N;
        (self.buffer).try_reserve(needed.max(256).saturating_sub(self.buffer.len()))?;
        let ready = self.buffer.capacity().min(needed + Self::STEP);
        self.buffer.resize(ready, 0);
        Ok(window_mut(&mut self.buffer, self.length).expect("there is room now"))
    }

    #[inline(always)]
    pub fn byte(&mut self, byte: u8) -> Allocated {
        self.fixed(&[byte])
    }

    #[inline(always)]
    pub fn fixed<const N: usize>(&mut self, bytes: &[u8; N]) -> Allocated {
        self.first(bytes, N)
    }

    /// Appends the first `length` of `bytes`. One copy of a fixed size beats a call of `memcpy`.
    #[inline(always)]
    pub fn first<const N: usize>(&mut self, bytes: &[u8; N], length: usize) -> Allocated {
        let end = self.length + length;
        self.room::<N>()?.copy_from_slice(bytes);
        self.length = end;
        Ok(())
    }

    /// The same for `bytes` of any size, where `length` is most often short.
    #[inline(always)]
    pub fn start_of(&mut self, bytes: &[u8], length: usize) -> Allocated {
        match bytes.first_chunk::<32>() {
            Some(window) if length <= window.len() => self.first(window, length),
            _ => self.raw(&bytes[..length]),
        }
    }

    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) -> Allocated {
        match self.buffer.get_mut(self.length..self.length + bytes.len()) {
            Some(room) => room.copy_from_slice(bytes),
            None => return self.append(bytes.len(), |buffer| buffer.extend_from_slice(bytes)),
        }
        self.length += bytes.len();
        Ok(())
    }

    /// Lets `extend` add up to `length` bytes to the end of a `Vec`, which need not be filled first.
    #[inline(never)]
    pub fn append(&mut self, length: usize, extend: impl FnOnce(&mut Vec<u8>)) -> Allocated {
        self.buffer.truncate(self.length);
        // With some to spare, or the next byte would double a buffer that one large piece has filled.
        self.buffer.try_reserve(length + length.min(Self::STEP))?;
        extend(&mut self.buffer);
        self.length = self.buffer.len();
        Ok(())
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        self.buffer.truncate(self.length);
        self.buffer
    }
}

impl Deref for Writer {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.buffer[..self.length]
    }
}

impl DerefMut for Writer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.buffer[..self.length]
    }
}

#[cfg(test)]
mod tests {
    use super::super::Document;
    use super::*;

    #[test]
    fn commas_and_spellings_are_canonical() {
        let given = Document::parse(br#"{ "k" : [ 1.50, "\u00e9" ] }"#).unwrap();
        let mut out = Writer::default();
        let written = out.object(|out| {
            out.key("a{")?.string("[\n\u{1}é😀\"")?;
            out.key("empty")?.array(|_| Allocated::Ok(()))?;
            out.key("all")?.array(|out| {
                out.item()?.integer(-7)?;
                out.item()?.float(1e21)?;
                out.item()?.boolean(false)?;
                out.item()?.null()?;
                out.item()?.value(given.root())
            })
        });
        assert_eq!(written, Ok(()));
        let expected =
            r#"{"a{":"[\n\u0001é😀\"","empty":[],"all":[-7,1e+21,false,null,{"k":[1.50,"é"]}]}"#;
        assert_eq!(str::from_utf8(&out), Ok(expected));
    }

    #[test]
    fn short_and_long_pieces_mix_across_every_growth() {
        let (mut out, mut expected) = (Writer::default(), Vec::<u8>::new());
        for length in (0..300).chain([5000, 1, 70_000, 33]) {
            let piece = vec![length as u8; length + 40];
            out.start_of(&piece, length).unwrap();
            out.byte(b',').unwrap();
            expected.extend(piece[..length].iter().chain(b","));
        }
        assert_eq!(out.into_bytes(), expected);
    }
}
