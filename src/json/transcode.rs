//! Whole strings, between canonical JSON and the fixed-width code points that Python keeps.

use super::simd::{self, Kernel, Marks, Scan, marks16, marks32, with_window};
use super::string::{is_surrogate, join_halves, short_escape_value};
use super::unicode::{point_at, push_first, spell};

/// Code points in the narrowest form that holds them.
#[derive(Debug, PartialEq)]
pub enum Points<'a> {
    Ascii(&'a [u8]),
    Latin1(&'a [u8]),
    Ucs2(&'a [u16]),
    Ucs4(&'a [u32]),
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
    /// Decodes a canonical string's body from `at`. Returns a piece of it and where that stopped,
    /// which for the last piece is the closing quote.
    pub fn decode(&mut self, text: &[u8], at: usize) -> (Points<'_>, usize) {
        simd::dispatch(Decode {
            decoder: self,
            text,
            at,
        })
    }
}

pub struct Decode<'a, 'b> {
    pub decoder: &'a mut Decoder,
    pub text: &'b [u8],
    pub at: usize,
}

impl<'a> Scan for Decode<'a, '_> {
    type Output = (Points<'a>, usize);

    #[inline(always)]
    fn run(self, kernel: impl Kernel) -> Self::Output {
        let Self { decoder, text, at } = self;
        let Decoder {
            narrow,
            units,
            wide,
        } = decoder;
        let (length, at) = decode_ascii(text, at, narrow);
        if text[at] == b'"' || length >= PIECE {
            return (Points::Ascii(&narrow[..length]), at);
        }
        for (unit, &byte) in room(units, 0, length).iter_mut().zip(&narrow[..length]) {
            *unit = byte.into();
        }
        let (length, end, has_pairs) = decode_utf16(kernel, text, at, units, length);
        let units = &units[..length];
        let points = match units.iter().fold(0, |bits, unit| bits | unit) {
            _ if has_pairs => Points::Ucs4(join_pairs(units, wide)),
            0x100.. => Points::Ucs2(units),
            bits => {
                let narrow = room(narrow, 0, length);
                (narrow.iter_mut().zip(units)).for_each(|(byte, &unit)| *byte = unit as u8);
                if bits < 0x80 {
                    Points::Ascii(narrow)
                } else {
                    Points::Latin1(narrow)
                }
            }
        };
        (points, end)
    }
}

/// `length` items of a scratch buffer from `at`, which grows to hold them.
#[inline(always)]
fn room<T: Copy + Default>(buffer: &mut Vec<T>, at: usize, length: usize) -> &mut [T] {
    #[cold]
    fn grow<T: Copy + Default>(buffer: &mut Vec<T>, needed: usize) {
        buffer.resize(needed + 4096, T::default());
    }
    if buffer.len() < at + length {
        grow(buffer, at + length);
    }
    &mut buffer[at..at + length]
}

/// Decodes as far as the text is ASCII with short escapes. Returns the length, and where it stopped.
#[inline(always)]
fn decode_ascii(text: &[u8], mut at: usize, out: &mut Vec<u8>) -> (usize, usize) {
    let mut length = 0;
    while length < PIECE {
        let target = room(out, length, 32);
        let stops = with_window(
            text,
            at,
            #[inline(always)]
            |window: &[u8; 32]| {
                target.copy_from_slice(window);
                let marks = marks32(window);
                marks.stops | marks.high
            },
        );
        if stops == 0 {
            (length, at) = (length + 32, at + 32);
            continue;
        }
        let plain = stops.trailing_zeros() as usize;
        (length, at) = (length + plain, at + plain);
        match (text[at] == b'\\').then(|| short_escape_value(text[at + 1])) {
            Some(Some(byte)) => out[length] = byte,
            _ => return (length, at),
        }
        (length, at) = (length + 1, at + 2);
    }
    (length, at)
}

/// Returns the length, where it stopped, and whether a character took two units.
#[inline(always)]
fn decode_utf16(
    kernel: impl Kernel,
    text: &[u8],
    mut at: usize,
    out: &mut Vec<u16>,
    mut length: usize,
) -> (usize, usize, bool) {
    let mut has_pairs = false;

    while length < PIECE {
        let target = room(out, length, 32)
            .first_chunk_mut()
            .expect("room for 32");
        let block = with_window(
            text,
            at,
            #[inline(always)]
            |window| kernel.decode(window, target),
        );
        if let Some((read, written)) = block {
            (length, at) = (length + written, at + read);
            continue;
        }
        if text[at] == b'"' {
            break;
        }
        let point;
        (point, at) = point_at(text, at);
        if let Some(astral) = point.checked_sub(0x10000) {
            target[0] = 0xd800 | (astral >> 10) as u16;
            target[1] = 0xdc00 | (astral & 0x3ff) as u16;
            (length, has_pairs) = (length + 2, true);
        } else {
            target[0] = point as u16;
            length += 1;
        }
    }
    // A block may end inside a character that it has written.
    at += text[at..]
        .iter()
        .take_while(|&&byte| byte & 0xc0 == 0x80)
        .count();
    (length, at, has_pairs)
}

#[inline(always)]
fn join_pairs<'a>(mut units: &[u16], out: &'a mut Vec<u32>) -> &'a [u32] {
    out.clear();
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
    out
}

/// The code point at `at`, which moves on. Two surrogate halves that meet are one character.
#[inline(always)]
fn next_point<P: Copy + Into<u32>>(points: &[P], at: &mut usize) -> u32 {
    let point = points[*at].into();
    *at += 1;
    if is_surrogate(point)
        && let Some(joined) = points
            .get(*at)
            .and_then(|&low| join_halves(point, low.into()))
    {
        *at += 1;
        return joined;
    }
    point
}

/// Appends `points` as a canonical string.
#[inline]
pub fn encode<P: Copy + Into<u32>>(points: &[P], out: &mut Vec<u8>) {
    simd::dispatch(Encode { points, out });
}

pub struct Encode<'a, P> {
    pub points: &'a [P],
    pub out: &'a mut Vec<u8>,
}

impl<P: Copy + Into<u32>> Scan for Encode<'_, P> {
    type Output = ();

    #[inline(always)]
    fn run(self, kernel: impl Kernel) {
        let Self { points, out } = self;
        // Written through a small buffer, whose length can stay in a register.
        let mut buffer = [0; 512 + 64];
        buffer[0] = b'"';
        let mut length = 1;
        let mut at = 0;
        while at < points.len() {
            if length >= 512 {
                out.extend_from_slice(&buffer[..length]);
                length = 0;
            }
            let target = &mut buffer[length..length + 64];
            if let Some(block) = points[at..].first_chunk::<32>()
                && block
                    .iter()
                    .fold(true, |all, &point| all & is_plain(point.into()))
            {
                (target.iter_mut().zip(block))
                    .for_each(|(byte, &point)| *byte = point.into() as u8);
                (length, at) = (length + 32, at + 32);
                continue;
            }
            let (read, written) = encode_some(kernel, &points[at..], target);
            (length, at) = (length + written, at + read);
        }
        out.extend_from_slice(&buffer[..length]);
        out.push(b'"');
    }
}

#[inline(always)]
fn is_plain(point: u32) -> bool {
    (0x20..0x80).contains(&point) & (point != 0x22) & (point != 0x5c)
}

/// Spells the first few of `points` into 64 bytes. Returns how many it read, and the length.
#[inline(always)]
fn encode_some<P: Copy + Into<u32>>(
    kernel: impl Kernel,
    points: &[P],
    out: &mut [u8],
) -> (usize, usize) {
    let (mut at, mut length) = (0, 0);
    while at < 16
        && let Some(block) = points[at..].first_chunk::<8>()
        && let Some(target) = out[length..].first_chunk_mut()
        && let Some(written) = kernel.encode(&block.map(Into::into), target)
    {
        (at, length) = (at + 8, length + written);
    }
    while at < points.len().min(8) {
        let (bytes, written) = spell(next_point(points, &mut at));
        out[length..length + 8].copy_from_slice(&bytes);
        length += written;
    }
    (at, length)
}

/// Appends one-byte code points as a canonical string. They are mostly plain ASCII.
#[inline(always)]
pub fn encode_narrow(points: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.extend_from_slice(&[b'"'; 34]);
    let room = &mut out[start + 1..start + 33];
    let is_done = match points.len() {
        0..4 => points.iter().zip(room).all(|(&point, byte)| {
            *byte = point;
            is_plain(point.into())
        }),

        4..8 => copy_ends::<4>(points, room),
        8..16 => copy_ends::<8>(points, room),
        16..=32 => copy_ends::<16>(points, room),
        _ => false,
    };
    if is_done {
        return out.truncate(start + points.len() + 2);
    }
    out.truncate(start + 1);
    simd::dispatch(EscapeNarrow { points, out });
    out.push(b'"');
}

/// Copies up to `2 * N` bytes as two ends that overlap, so that no read leaves them and no `memcpy`
/// is called. Returns whether they need no escape.
#[inline(always)]
fn copy_ends<const N: usize>(bytes: &[u8], out: &mut [u8]) -> bool {
    let (Some(first), Some(last)) = (bytes.first_chunk::<N>(), bytes.last_chunk::<N>()) else {
        return false;
    };
    out[..N].copy_from_slice(first);
    out[bytes.len() - N..bytes.len()].copy_from_slice(last);
    // A short end is repeated to fill a word.
    #[inline(always)]
    fn word<const N: usize>(end: &[u8; N]) -> u64 {
        let half = |at: usize| {
            u64::from(u32::from_ne_bytes([
                end[at],
                end[at + 1],
                end[at + 2],
                end[at + 3],
            ]))
        };
        half(0) << 32 | half(N - 4)
    }
    let marks = match (first.first_chunk(), last.first_chunk()) {
        (Some(first), Some(last)) if marks16(first) == Marks::default() => marks16(last),
        (Some(_), _) => return false,
        _ => marks16(&(u128::from(word(first)) << 64 | u128::from(word(last))).to_ne_bytes()),
    };
    marks == Marks::default()
}

struct EscapeNarrow<'a> {
    points: &'a [u8],
    out: &'a mut Vec<u8>,
}

impl Scan for EscapeNarrow<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self, _: impl Kernel) {
        let Self { points, out } = self;
        let mut at = 0;
        loop {
            let (block, marks) = with_window(
                points,
                at,
                #[inline(always)]
                |block| (*block, marks32(block)),
            );
            let stops = marks.stops | marks.high;
            if stops == 0 {
                out.extend_from_slice(&block);
                at += block.len();
                continue;
            }
            let plain = stops.trailing_zeros() as usize;
            push_first(out, &block, plain);
            let Some(&point) = points.get(at + plain) else {
                return;
            };
            let (bytes, length) = spell(point.into());
            push_first(out, &bytes, length);
            at += plain + 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::simd::{Baseline, Scalar};
    use super::*;

    fn widened(points: Points<'_>) -> (Vec<u32>, u32) {
        match points {
            Points::Ascii(p) => (p.iter().map(|&p| p.into()).collect(), 0x7f),
            Points::Latin1(p) => (p.iter().map(|&p| p.into()).collect(), 0xff),
            Points::Ucs2(p) => (p.iter().map(|&p| p.into()).collect(), 0xffff),
            Points::Ucs4(p) => (p.to_vec(), 0x10ffff),
        }
    }

    fn round_trips_with_every_kernel(points: &[u32]) {
        let (mut text, mut fast) = (Vec::new(), Vec::new());
        let out = &mut text;
        Encode { points, out }.run(Scalar);
        encode(points, &mut fast);
        assert_eq!(fast, text);
        let widest = points.iter().copied().max().unwrap_or(0);
        if widest <= 0xff {
            fast.clear();
            encode_narrow(
                &points.iter().map(|&p| p as u8).collect::<Vec<_>>(),
                &mut fast,
            );
            assert_eq!(fast, text);
        }
        let limit = [0x7f, 0xff, 0xffff, 0x10ffff]
            .into_iter()
            .find(|&limit| widest <= limit);
        let expected = ((points.to_vec(), limit.unwrap()), text.len() - 1);
        let plain = |(points, end)| (widened(points), end);
        let (text, at) = (&text, 1);
        let [a, b, c] = &mut <[Decoder; 3]>::default();
        assert_eq!(
            plain(
                Decode {
                    decoder: a,
                    text,
                    at
                }
                .run(Scalar)
            ),
            expected
        );
        assert_eq!(
            plain(
                Decode {
                    decoder: b,
                    text,
                    at
                }
                .run(Baseline)
            ),
            expected
        );
        assert_eq!(plain(c.decode(text, at)), expected);
    }

    #[test]
    fn every_kind_of_character_at_every_offset_among_every_other() {
        let kinds = [
            0, 9, 10, 0x22, 0x5c, 0x6e, 0x7f, 0x80, 0xff, 0x100, 0x7ff, 0x800, 0xd83d, 0xffff,
            0x10000, 0x10ffff,
        ];
        for filler in kinds {
            for odd in kinds {
                for before in 0..36 {
                    for after in [0, 1, 7, 8, 17, 33] {
                        let points = [vec![filler; before], vec![odd], vec![filler; after]];
                        round_trips_with_every_kernel(&points.concat());
                    }
                }
            }
        }
    }

    #[test]
    fn every_code_point_survives() {
        // Falling, so that no high surrogate comes before a low one.
        let points: Vec<_> = (0..=0x10ffff).rev().collect();
        points
            .chunks(PIECE / 4)
            .for_each(round_trips_with_every_kernel);
    }
}
