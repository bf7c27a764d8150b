//! From a canonical string to code points.

use crate::json::blocks;
use crate::json::simd::{self, Kernel, ROOM, Scan, WIDEST, with_window};
use crate::json::string::{self, is_surrogate};
use crate::json::unicode::{next_point, point_at};
use crate::memory::Allocated;

/// Code points in the narrowest form that holds them. Only this module makes them, because CPython
/// trusts that form.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Points<'a>(Form<'a>);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form<'a> {
    Ascii(&'a [u8]),
    Latin1(&'a [u8]),
    Ucs2(&'a [u16]),
    Ucs4(&'a [u32]),
}

impl<'a> Points<'a> {
    /// Those of the string that `text` begins with, if it is short and has only ASCII without escapes.
    #[inline(always)]
    pub fn of_plain(text: &'a [u8]) -> Option<Self> {
        string::plain_end(text, 0).map(|end| Self(Form::Ascii(&text[1..end - 1])))
    }

    /// The address of the first, their number, and the size of each.
    #[inline(always)]
    pub fn layout(self) -> (*const u8, usize, usize) {
        match self.0 {
            Form::Ascii(points) | Form::Latin1(points) => (points.as_ptr(), points.len(), 1),
            Form::Ucs2(points) => (points.as_ptr().cast(), points.len(), 2),
            Form::Ucs4(points) => (points.as_ptr().cast(), points.len(), 4),
        }
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        self.layout().1
    }

    /// The largest code point of their form.
    #[inline(always)]
    pub fn limit(self) -> u32 {
        match self.0 {
            Form::Ascii(_) => 0x7f,
            Form::Latin1(_) => 0xff,
            Form::Ucs2(_) => 0xffff,
            Form::Ucs4(_) => 0x10ffff,
        }
    }

    pub fn iter(self) -> impl Iterator<Item = u32> {
        (0..self.count()).map(move |n| match self.0 {
            Form::Ascii(points) | Form::Latin1(points) => points[n].into(),
            Form::Ucs2(points) => points[n].into(),
            Form::Ucs4(points) => points[n],
        })
    }
}

/// Some of a string. After the last piece, `read` leads to the closing quote.
#[derive(Debug, PartialEq)]
pub struct Piece<'a> {
    pub points: Points<'a>,
    pub read: usize,
}

/// Buffers that are reused from one string to the next.
#[derive(Default)]
pub struct Decoder {
    narrow: Vec<u8>,
    units: Vec<u16>,
    wide: Vec<u32>,
}

/// About the most code points that are decoded at a time, which is what bounds the buffers.
const PIECE: usize = 32 << 10;

impl Decoder {
    /// Decodes a piece of `body`, which runs on to the closing quote of a canonical string or further.
    #[inline]
    pub fn decode(&mut self, body: &[u8]) -> Allocated<Piece<'_>> {
        simd::dispatch(Decode {
            decoder: self,
            body,
        })
    }
}

pub struct Decode<'a, 'b> {
    pub decoder: &'a mut Decoder,
    pub body: &'b [u8],
}

impl<'a> Scan for Decode<'a, '_> {
    type Output = Allocated<Piece<'a>>;

    #[inline(always)]
    fn run<K: Kernel>(self, kernel: K) -> Self::Output {
        let Self { decoder, body } = self;
        let Decoder {
            narrow,
            units,
            wide,
        } = decoder;
        let (length, read) = decode_ascii(kernel, body, narrow)?;
        if body[read] == b'"' || length >= PIECE {
            let points = Points(Form::Ascii(&narrow[..length]));
            return Ok(Piece { points, read });
        }
        for (unit, &byte) in room(units, 0, length)?.iter_mut().zip(&narrow[..length]) {
            *unit = byte.into();
        }
        let (length, read, has_pairs) = decode_utf16(kernel, body, read, units, length)?;
        let units = &units[..length];
        let form = match units.iter().fold(0, |bits, unit| bits | unit) {
            _ if has_pairs => Form::Ucs4(join_pairs(units, wide)?),
            0x100.. => Form::Ucs2(units),
            bits => {
                let narrow = room(narrow, 0, length)?;
                (narrow.iter_mut().zip(units)).for_each(|(byte, &unit)| *byte = unit as u8);
                match bits {
                    ..0x80 => Form::Ascii(narrow),
                    _ => Form::Latin1(narrow),
                }
            }
        };
        let points = Points(form);
        Ok(Piece { points, read })
    }
}

/// `length` items of a scratch buffer from `at`, which grows to hold them.
#[inline(always)]
fn room<T: Copy + Default>(buffer: &mut Vec<T>, at: usize, length: usize) -> Allocated<&mut [T]> {
    #[cold]
    fn grow<T: Copy + Default>(buffer: &mut Vec<T>, needed: usize) -> Allocated {
        buffer.try_reserve(needed + 4096 - buffer.len())?;
        buffer.resize(needed + 4096, T::default());
        Ok(())
    }
    if buffer.len() < at + length {
        grow(buffer, at + length)?;
    }
    Ok(&mut buffer[at..at + length])
}

/// Decodes as far as the text is ASCII. Returns the length, and where it stopped.
#[inline(always)]
fn decode_ascii(kernel: impl Kernel, body: &[u8], out: &mut Vec<u8>) -> Allocated<(usize, usize)> {
    let (mut length, mut at) = (0, 0);
    while length < PIECE {
        let target = room(out, length, ROOM)?.try_into().expect("that much room");
        let block = with_window(
            body,
            at,
            #[inline(always)]
            |window| blocks::decode_ascii(kernel, window, target),
        );
        (length, at) = (length + block.written, at + block.read);
        if block.has_stopped {
            let (point @ ..0x80, next) = point_at(body, at) else {
                break;
            };
            if body[at] == b'"' {
                break;
            }
            out[length] = point as u8;
            (length, at) = (length + 1, next);
        }
    }
    Ok((length, at))
}

/// Returns the length, where it stopped, and whether a character took two units.
#[inline(always)]
fn decode_utf16(
    kernel: impl Kernel,
    body: &[u8],
    mut at: usize,
    out: &mut Vec<u16>,
    mut length: usize,
) -> Allocated<(usize, usize, bool)> {
    let mut has_pairs = false;
    while length < PIECE {
        let target = room(out, length, WIDEST + 2)?;
        let block = with_window(
            body,
            at,
            #[inline(always)]
            |window| blocks::decode(kernel, window, target.first_chunk_mut().expect("that much")),
        );
        (length, at) = (length + block.written, at + block.read);
        if !block.has_stopped {
            continue;
        }
        if body[at] == b'"' {
            break;
        }
        let point;
        (point, at) = point_at(body, at);
        if let Some(astral) = point.checked_sub(0x10000) {
            out[length] = 0xd800 | (astral >> 10) as u16;
            out[length + 1] = 0xdc00 | (astral & 0x3ff) as u16;
            (length, has_pairs) = (length + 2, true);
        } else {
            out[length] = point as u16;
            length += 1;
        }
    }
    // A block may end inside a character that it has written.
    let rest = body[at..].iter().take_while(|&&byte| byte & 0xc0 == 0x80);
    Ok((length, at + rest.count(), has_pairs))
}

#[inline(always)]
fn join_pairs<'a>(mut units: &[u16], out: &'a mut Vec<u32>) -> Allocated<&'a [u32]> {
    out.clear();
    out.try_reserve(units.len())?;
    while !units.is_empty() {
        let block = &units[..units.len().min(16)];
        let has_half = (block.iter()).fold(false, |any, &unit| any | is_surrogate(unit.into()));
        if !has_half {
            out.extend(block.iter().map(|&unit| u32::from(unit)));
            units = &units[block.len()..];
            continue;
        }
        let mut at = 0;
        while at < block.len() {
            out.push(next_point(units, &mut at));
        }
        units = &units[at..];
    }
    Ok(out)
}
