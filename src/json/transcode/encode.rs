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
        let Self { points: all, out } = self;
        let mut points = all;
        while !points.is_empty() {
            // A plain tail is written as the last whole vector, over what is there of it already.
            if size_of::<P>() == 1 && points.len() < K::WIDTH && all.len() >= K::WIDTH {
                let last = Bytes(kernel, P::load(kernel, &all[all.len() - K::WIDTH..])[0]);
                if blocks::special(last) == 0 {
                    out.truncate(out.len() - (K::WIDTH - points.len()));
                    last.store(out.room::<WIDEST>()?);
                    out.advance(K::WIDTH);
                    break;
                }
            }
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
    encode_short_between([], bytes, [], out)
}

/// The same with some punctuation before and after it.
#[inline(always)]
pub fn encode_short_between<const A: usize, const B: usize>(
    before: [u8; A],
    bytes: &[u8],
    after: [u8; B],
    out: &mut Writer,
) -> Allocated<bool> {
    let mut is_plain = false;
    out.fill(
        #[inline(always)]
        |room: &mut [u8; 40]| {
            let (opening, body) = room.split_at_mut(A + 1);
            is_plain = match bytes.len() {
                8..16 => copy_ends::<8>(bytes, body),
                16..=32 => copy_ends::<16>(bytes, body),
                4..8 => copy_ends::<4>(bytes, body),
                length @ 1..4 => {
                    let (first, middle, last) = (bytes[0], bytes[length / 2], bytes[length - 1]);
                    copy_ends::<4>(&[first, middle, last, last], body)
                }
                length => length == 0,
            };
            if !is_plain {
                return 0;
            }
            opening[..A].copy_from_slice(&before);
            (opening[A], body[bytes.len()]) = (b'"', b'"');
            body[bytes.len() + 1..][..B].copy_from_slice(&after);
            A + bytes.len() + 2 + B
        },
    )?;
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
    match (first.first_chunk(), last.first_chunk()) {
        (Some(first), Some(last)) => special16(first) | special16(last) == 0,
        _ => {
            let mut lanes = [0; 16];
            lanes[..N].copy_from_slice(first);
            lanes[N..2 * N].copy_from_slice(last);
            special16(&lanes) & ((1 << (2 * N)) - 1) == 0
        }
    }
}
