//! The kernel for x86-64 processors with AVX2.

use super::{BLOCK, Kernel, Marks, Scan};
use std::arch::x86_64::*;
use std::sync::LazyLock;

/// Proof that the processor has the features of [`run_avx2`].
#[derive(Clone, Copy)]
pub struct Avx2(());

impl Avx2 {
    #[inline(always)]
    pub fn detect() -> Option<Self> {
        static FOUND: LazyLock<bool> = LazyLock::new(|| {
            is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("popcnt")
        });
        FOUND.then_some(Self(()))
    }
}

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn run_avx2<S: Scan>(scan: S, kernel: Avx2) -> S::Output {
    scan.run(kernel)
}

impl Kernel for Avx2 {
    #[inline(always)]
    fn marks(self, window: &[u8; BLOCK + 1]) -> Marks {
        // SAFETY: a prefetch is a hint, which may name any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(window.as_ptr().wrapping_add(1024).cast()) };
        let mut marks = Marks::default();
        for at in [0, 32] {
            // SAFETY: `self` proves AVX2. The last load ends at byte 32 + 1 + 32 of the 65.
            unsafe {
                let bytes = _mm256_loadu_si256(window.as_ptr().add(at).cast());
                let next = _mm256_loadu_si256(window.as_ptr().add(at + 1).cast());
                let quote = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(b'"' as i8));
                let backslash = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(b'\\' as i8));
                let n = _mm256_cmpeq_epi8(next, _mm256_set1_epi8(b'n' as i8));
                let lowered = _mm256_min_epu8(bytes, _mm256_set1_epi8(0x1f));
                let control = _mm256_cmpeq_epi8(lowered, bytes);
                let escape = _mm256_andnot_si256(n, backslash);
                let stops = _mm256_or_si256(_mm256_or_si256(quote, escape), control);
                marks.stops |= u64::from(_mm256_movemask_epi8(stops) as u32) << at;
                marks.high |= u64::from(_mm256_movemask_epi8(bytes) as u32) << at;
            }
        }
        marks
    }

    /// Computes in every lane the character that would begin there, then keeps those that do.
    #[inline(always)]
    fn decode(self, window: &[u8; 34], out: &mut [u16; 32]) -> Option<(usize, usize)> {
        // SAFETY: `self` proves AVX2. The last load ends at byte 2 + 32 of the 34, each table row is
        // 16 bytes, and the last store begins at most 24 units into the 32.
        unsafe {
            let first = _mm256_loadu_si256(window.as_ptr().cast());
            let second = _mm256_loadu_si256(window.as_ptr().add(1).cast());
            let third = _mm256_loadu_si256(window.as_ptr().add(2).cast());
            let backslash = _mm256_cmpeq_epi8(first, bytes(b'\\'));
            let line_break = _mm256_and_si256(backslash, _mm256_cmpeq_epi8(second, bytes(b'n')));
            let astral = _mm256_cmpeq_epi8(_mm256_max_epu8(first, bytes(0xf0)), first);
            let stops = _mm256_or_si256(_mm256_cmpeq_epi8(first, bytes(b'"')), astral);
            let stops = _mm256_or_si256(stops, _mm256_xor_si256(backslash, line_break));
            let stops = _mm256_movemask_epi8(stops) as u32;
            let line_breaks = _mm256_movemask_epi8(line_break) as u32;
            let starts = _mm256_movemask_epi8(_mm256_cmpgt_epi8(first, bytes(0xbf))) as u32;
            let mut kept = starts & !(line_breaks << 1);
            let mut read = 32;
            // Only a branch lets the next load start before this block's masks are known.
            if stops | line_breaks >> 31 != 0 {
                read = (stops | line_breaks & 1 << 31).trailing_zeros() as usize;
                kept &= (1 << read) - 1;
                if read == 0 {
                    return None;
                }
            }

            // As three bytes: `top` is zero for a character of two, whose lead stands in the middle.
            let is_three = _mm256_slli_epi16(first, 2);
            let top = _mm256_blendv_epi8(bytes(0), _mm256_slli_epi16(first, 4), is_three);
            let middle = _mm256_blendv_epi8(first, second, is_three);
            let last = _mm256_blendv_epi8(second, third, is_three);
            let low = merge(_mm256_slli_epi16(middle, 6), last, 0x3f);
            let high = merge(top, _mm256_srli_epi16(middle, 2), 0x0f);
            let ascii = _mm256_blendv_epi8(first, bytes(b'\n'), line_break);
            let low = _mm256_blendv_epi8(ascii, low, first);
            let high = _mm256_blendv_epi8(bytes(0), high, first);

            let (even, odd) = (
                _mm256_unpacklo_epi8(low, high),
                _mm256_unpackhi_epi8(low, high),
            );
            let quarters = [
                _mm256_castsi256_si128(even),
                _mm256_castsi256_si128(odd),
                _mm256_extracti128_si256(even, 1),
                _mm256_extracti128_si256(odd, 1),
            ];
            let mut written = 0;
            for (quarter, kept) in quarters.into_iter().zip(kept.to_le_bytes()) {
                let shuffle = _mm_loadu_si128(KEEP_UNITS[usize::from(kept)].as_ptr().cast());
                let packed = _mm_shuffle_epi8(quarter, shuffle);
                _mm_storeu_si128(out.as_mut_ptr().add(written).cast(), packed);
                written += kept.count_ones() as usize;
            }
            Some((read, written))
        }
    }

    #[inline(always)]
    fn escaped_points(self, window: &[u8; 52]) -> ([u32; 8], usize) {
        // SAFETY: `self` proves AVX2. The last load ends at byte 36 + 16 of the 52, and the store
        // fills exactly `points`.
        unsafe {
            // Each 16 bytes hold two escapes. Their digits go to the front, their `\u`s to the back.
            let order = _mm_setr_epi8(2, 3, 4, 5, 8, 9, 10, 11, 0, 1, -1, -1, 6, 7, -1, -1);
            let order = _mm256_broadcastsi128_si256(order);
            let at = |offset: usize| window.as_ptr().add(offset).cast();
            let a = _mm256_shuffle_epi8(_mm256_loadu2_m128i(at(24), at(0)), order);
            let b = _mm256_shuffle_epi8(_mm256_loadu2_m128i(at(36), at(12)), order);
            let (digits, prefixes) = (_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));

            let letter = within(_mm256_or_si256(digits, bytes(0x20)), b'a', b'f');
            let hex = _mm256_or_si256(letter, within(digits, b'0', b'9'));
            let nibbles = _mm256_and_si256(digits, bytes(15));
            let nibbles = _mm256_add_epi8(nibbles, _mm256_and_si256(letter, bytes(9)));
            let pairs = _mm256_maddubs_epi16(nibbles, _mm256_set1_epi16(0x0110));
            let units = _mm256_madd_epi16(pairs, _mm256_set1_epi32(0x0001_0100));

            let prefix = _mm256_set1_epi32(i32::from_le_bytes(*b"\\u\0\0"));
            let valid = _mm256_and_si256(hex, _mm256_cmpeq_epi8(prefixes, prefix));
            let count = _mm256_movemask_epi8(valid).trailing_ones() / 4;
            let lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
            let counted = _mm256_cmpgt_epi32(_mm256_set1_epi32(count as i32), lanes);
            let units = _mm256_blendv_epi8(_mm256_set1_epi32(0x20), units, counted);
            let mut points = [0; 8];
            _mm256_storeu_si256(points.as_mut_ptr().cast(), units);
            (points, count as usize)
        }
    }

    /// Computes in every lane the one, two or three bytes of its character, then closes the gaps.
    #[inline(always)]
    fn encode(self, points: &[u32; 8], out: &mut [u8; 32]) -> Option<usize> {
        // SAFETY: `self` proves AVX2. The load reads exactly `points`, each table row is 16 bytes,
        // and the second store begins at most 12 bytes into the 32.
        unsafe {
            let points = _mm256_loadu_si256(points.as_ptr().cast());
            let all = |value: i32| _mm256_set1_epi32(value);
            let is = |value: u8| _mm256_cmpeq_epi32(points, all(value.into()));
            let over = |limit: i32| _mm256_cmpgt_epi32(points, all(limit));
            let or = |a, b| _mm256_or_si256(a, b);
            let bits = |lanes| _mm256_movemask_ps(_mm256_castsi256_ps(lanes)) as usize;
            let line_break = is(b'\n');
            let surrogate = _mm256_cmpeq_epi32(_mm256_srli_epi32(points, 11), all(0xd800 >> 11));
            let refused = or(surrogate, over(0xffff));
            if bits(_mm256_andnot_si256(refused, or(over(0x1f), line_break))) != 0xff {
                return None;
            }

            let tail = |lanes| _mm256_and_si256(lanes, all(0x3f));
            let (middle, last) = (_mm256_srli_epi32(points, 6), tail(points));
            let two = or(or(middle, _mm256_slli_epi32(last, 8)), all(0x80c0));
            let three = or(
                _mm256_slli_epi32(tail(middle), 8),
                _mm256_slli_epi32(last, 16),
            );
            let three = or(or(three, _mm256_srli_epi32(points, 12)), all(0x0080_80e0));
            let letter = _mm256_blendv_epi8(points, all(b'n'.into()), line_break);
            let escape = or(_mm256_slli_epi32(letter, 8), all(b'\\'.into()));
            let escaped = or(or(is(b'"'), is(b'\\')), line_break);
            let bytes = _mm256_blendv_epi8(points, escape, escaped);
            let bytes = _mm256_blendv_epi8(bytes, two, over(0x7f));
            let bytes = _mm256_blendv_epi8(bytes, three, over(0x7ff));

            let (seconds, thirds) = (bits(or(escaped, over(0x7f))), bits(over(0x7ff)));
            let rows = [
                seconds & 15 | (thirds & 15) << 4,
                seconds >> 4 | thirds & 0xf0,
            ];
            let halves = [
                _mm256_castsi256_si128(bytes),
                _mm256_extracti128_si256(bytes, 1),
            ];
            let mut written = 0;
            for (half, row) in halves.into_iter().zip(rows) {
                let shuffle = _mm_loadu_si128(KEEP_BYTES[row & 0xff].as_ptr().cast());
                let packed = _mm_shuffle_epi8(half, shuffle);
                _mm_storeu_si128(out.as_mut_ptr().add(written).cast(), packed);
                written += 4 + row.count_ones() as usize;
            }
            Some(written)
        }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn bytes(byte: u8) -> __m256i {
    _mm256_set1_epi8(byte as i8)
}

/// In each byte, the bits of `low` that are in `mask` and the other bits of `high`.
#[inline]
#[target_feature(enable = "avx2")]
fn merge(high: __m256i, low: __m256i, mask: u8) -> __m256i {
    let high = _mm256_andnot_si256(bytes(mask), high);
    _mm256_or_si256(high, _mm256_and_si256(bytes(mask), low))
}

#[inline]
#[target_feature(enable = "avx2")]
fn within(lanes: __m256i, first: u8, last: u8) -> __m256i {
    let offset = _mm256_sub_epi8(lanes, bytes(first));
    _mm256_cmpeq_epi8(_mm256_min_epu8(offset, bytes(last - first)), offset)
}

/// By a mask of eight 16-bit lanes, the shuffle that moves those lanes to the front.
static KEEP_UNITS: [[u8; 16]; 256] = shuffles(true);
/// The same for the bytes of four 32-bit lanes. The low half of the mask says which lanes have a
/// second byte, and the high half which have a third.
static KEEP_BYTES: [[u8; 16]; 256] = shuffles(false);

const fn shuffles(units: bool) -> [[u8; 16]; 256] {
    let mut rows = [[0; 16]; 256];
    let mut mask = 0;
    while mask < 256 {
        let (mut byte, mut length) = (0, 0);
        while byte < 16 {
            let kept = match (units, byte % 4) {
                (true, _) => mask >> (byte / 2),
                (false, 0) => 1,
                (false, 1) => mask >> (byte / 4),
                (false, 2) => mask >> (4 + byte / 4),
                (false, _) => 0,
            };
            if kept & 1 == 1 {
                rows[mask][length] = byte as u8;
                length += 1;
            }
            byte += 1;
        }
        mask += 1;
    }
    rows
}
