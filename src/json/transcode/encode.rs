//! From code points to a canonical string.

use crate::json::Writer;
use crate::json::blocks::{self, special16};
use crate::json::simd::{self, Bytes, Kernel, ROOM, Scan, WIDEST, with_window};
use crate::json::string::is_surrogate;
use crate::json::unicode::{next_point, spell};
use crate::memory::Allocated;

/// A code point in one of Python's three widths.
pub trait Point: Copy + Default + Into<u32> {
    /// The low and the high bytes of a vector's worth.
    fn load<K: Kernel>(kernel: K, points: &[Self]) -> [K::Vector; 2];
}

impl Point for u8 {
    #[inline(always)]
    fn load<K: Kernel>(kernel: K, points: &[u8]) -> [K::Vector; 2] {
        [kernel.load(points), kernel.splat(0)]
    }
}

impl Point for u16 {
    #[inline(always)]
    fn load<K: Kernel>(kernel: K, points: &[u16]) -> [K::Vector; 2] {
        kernel.load_units(points)
    }
}

impl Point for u32 {
    #[inline(always)]
    fn load<K: Kernel>(kernel: K, points: &[u32]) -> [K::Vector; 2] {
        kernel.load_points(points)
    }
}

/// Appends `points` as a canonical string. Two surrogate halves that meet are one character.
#[inline]
pub fn encode<P: Point>(points: &[P], out: &mut Writer) -> Allocated {
    out.byte(b'"')?;
    simd::dispatch_widest(Encode::<P, true> { points, out })?;
    out.byte(b'"')
}

/// The UTF-8 of `points`, unless a surrogate is among them.
pub fn to_utf8<P: Point>(points: &[P]) -> Allocated<Option<Vec<u8>>> {
    let mut text = Writer::expecting(points.len() * (size_of::<P>() + 1).min(3) + ROOM);
    let out = &mut text;
    let is_whole = simd::dispatch_widest(Encode::<P, false> { points, out })?;
    Ok(is_whole.then(|| text.into_bytes()))
}

/// Appends the body of a canonical string, or without `ESCAPES` plain UTF-8. The output says whether
/// that was possible.
pub struct Encode<'a, P, const ESCAPES: bool> {
    pub points: &'a [P],
    pub out: &'a mut Writer,
}

impl<P: Point, const ESCAPES: bool> Scan for Encode<'_, P, ESCAPES> {
    type Output = Allocated<bool>;

    #[inline(always)]
    fn run<K: Kernel>(self, kernel: K) -> Allocated<bool> {
        let Self { mut points, out } = self;
        while !points.is_empty() {
            let [low, high] = match points.len() >= K::WIDTH {
                true => P::load(kernel, points),
                false => with_window::<WIDEST, _, _>(
                    points,
                    0,
                    #[inline(always)]
                    |padded| P::load(kernel, padded),
                ),
            };
            let (low, high) = (Bytes(kernel, low), Bytes(kernel, high));
            let room = out.room()?;
            let special = match ESCAPES {
                true => blocks::special(low),
                false => low.is_high().bits(),
            };
            let plain = (special | !high.is(0).bits()).trailing_zeros() as usize;
            if plain >= K::WIDTH && points.len() >= K::WIDTH {
                low.store(room);
                out.advance(K::WIDTH);
                points = &points[K::WIDTH..];
                continue;
            }
            if plain >= points.len() {
                low.store(room);
                out.advance(points.len());
                break;
            }
            let block = blocks::encode::<K, ESCAPES>(kernel, [low, high], points.len(), room);
            out.advance(block.written);
            let mut read = block.read;
            if block.has_stopped {
                if !ESCAPES && is_surrogate(points[read].into()) {
                    return Ok(false);
                }
                let (bytes, length) = spell(next_point(points, &mut read));
                out.first(&bytes, length)?;
            }
            points = &points[read..];
        }
        Ok(true)
    }
}

/// Appends one-byte code points as a canonical string. They are mostly short and plain ASCII.
#[inline(always)]
pub fn encode_narrow(points: &[u8], out: &mut Writer) -> Allocated {
    if encode_short(points, out)? {
        return Ok(());
    }
    #[inline(never)]
    fn any(points: &[u8], out: &mut Writer) -> Allocated {
        out.byte(b'"')?;
        simd::dispatch(Encode::<u8, true> { points, out })?;
        out.byte(b'"')
    }
    any(points, out)
}

/// Appends `text` as a canonical string.
#[inline]
pub fn encode_utf8(text: &str, out: &mut Writer) -> Allocated {
    let mut rest = text.as_bytes();
    if encode_short(rest, out)? {
        return Ok(());
    }
    out.byte(b'"')?;
    while let Some(plain) = (rest.iter()).position(|byte| matches!(byte, ..0x20 | b'"' | b'\\')) {
        out.raw(&rest[..plain])?;
        let (bytes, length) = spell(rest[plain].into());
        out.first(&bytes, length)?;
        rest = &rest[plain + 1..];
    }
    out.raw(rest)?;
    out.byte(b'"')
}

/// Appends up to 32 bytes as a string if they are plain ASCII, and says whether it did.
#[inline(always)]
fn encode_short(bytes: &[u8], out: &mut Writer) -> Allocated<bool> {
    let [open, room @ ..] = out.room::<34>()?;
    let is_plain = match bytes.len() {
        0..4 => bytes.iter().zip(room.iter_mut()).all(|(&byte, place)| {
            *place = byte;
            matches!(byte, 0x20..0x80) && byte != b'"' && byte != b'\\'
        }),
        4..8 => copy_ends::<4>(bytes, room),
        8..16 => copy_ends::<8>(bytes, room),
        16..=32 => copy_ends::<16>(bytes, room),
        _ => false,
    };
    if is_plain {
        (*open, room[bytes.len()]) = (b'"', b'"');
        out.advance(bytes.len() + 2);
    }
    Ok(is_plain)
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
    let word = |end: &[u8; N]| match end.first_chunk() {
        Some(&whole) => u64::from_ne_bytes(whole),
        None => u64::from(u32::from_ne_bytes([end[0], end[1], end[2], end[3]])) * 0x1_0000_0001,
    };
    0 == match (first.first_chunk(), last.first_chunk()) {
        (Some(first), Some(last)) => special16(first) | special16(last),
        _ => special16(&(u128::from(word(first)) << 64 | u128::from(word(last))).to_ne_bytes()),
    }
}
