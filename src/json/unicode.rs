//! Single code points in the body of a canonical string, which is the text between its quotes.

use super::Writer;
use super::string::{
    escaped_unit, is_surrogate, join_halves, short_escape_letter, short_escape_value,
};
use crate::memory::Allocated;

/// The canonical spelling of one code point: up to six bytes, and how many of them count.
#[inline(always)]
pub fn spell(point: u32) -> ([u8; 8], usize) {
    let tail = |shift: u32| u64::from(0x80 | (point >> shift) & 0x3f);
    let wide = u64::from(point);
    let (bytes, length) = match point {
        ..0x20 | 0x22 | 0x5c => match short_escape_letter(point as u8) {
            Some(letter) => (u64::from(b'\\') | u64::from(letter) << 8, 2),
            None => (unit_escape(point), 6),
        },
        0x20..0x80 => (wide, 1),
        0x80..0x800 => (0xc0 | wide >> 6 | tail(0) << 8, 2),
        0xd800..0xe000 => (unit_escape(point), 6),
        0x800..0x10000 => (0xe0 | wide >> 12 | tail(6) << 8 | tail(0) << 16, 3),
        _ => (
            0xf0 | wide >> 18 | tail(12) << 8 | tail(6) << 16 | tail(0) << 24,
            4,
        ),
    };
    (bytes.to_le_bytes(), length)
}

#[cold]
pub(super) fn unit_escape(unit: u32) -> u64 {
    let hex = |shift: u32| b"0123456789abcdef"[(unit >> shift & 15) as usize];
    u64::from_le_bytes([b'\\', b'u', hex(12), hex(8), hex(4), hex(0), 0, 0])
}

/// The code point at `at` in a canonical string's body, and where the next begins.
#[inline(always)]
pub fn point_at(body: &[u8], at: usize) -> (u32, usize) {
    let lead = u32::from(body[at]);
    let tail = |offset: usize| u32::from(body[at + offset] & 0x3f);
    match lead {
        0x5c => match short_escape_value(body[at + 1]) {
            Some(byte) => (byte.into(), at + 2),
            None => (escaped_unit(body, at).unwrap_or(0xfffd), at + 6),
        },
        ..0x80 => (lead, at + 1),
        0x80..0xe0 => ((lead & 0x1f) << 6 | tail(1), at + 2),
        0xe0..0xf0 => ((lead & 0x0f) << 12 | tail(1) << 6 | tail(2), at + 3),
        _ => (
            (lead & 0x07) << 18 | tail(1) << 12 | tail(2) << 6 | tail(3),
            at + 4,
        ),
    }
}

/// The code point at `at`, which moves on. Two surrogate halves that meet are one character.
#[inline(always)]
pub fn next_point<P: Copy + Into<u32>>(points: &[P], at: &mut usize) -> u32 {
    let point = points[*at].into();
    *at += 1;
    if is_surrogate(point)
        && let Some(joined) = (points.get(*at)).and_then(|&low| join_halves(point, low.into()))
    {
        *at += 1;
        return joined;
    }
    point
}

/// JSON text with each surrogate that is encoded like a character turned into an escape.
/// One that follows an open backslash stays as it is, to be refused as the bad escape it is.
pub fn escape_surrogates(mut text: &[u8]) -> Allocated<Vec<u8>> {
    let mut out = Writer::expecting(text.len());
    loop {
        let length = match text {
            [] => return Ok(out.into_bytes()),
            [0xed, 0xa0..=0xbf, _, ..] => {
                let (bytes, length) = spell(point_at(text, 0).0);
                out.first(&bytes, length)?;
                text = &text[3..];
                continue;
            }
            [b'\\', _, ..] => 2,
            _ => 1,
        };
        out.start_of(text, length)?;
        text = &text[length..];
    }
}
