//! The kernel for x86-64 processors with AVX2.
//!
//! Most of its instructions work on each half of a vector apart, and the packing follows that order.

use super::shuffles::{BYTES, PAIRS, TRIPLES, UNITS, triples_row};
use super::{Detected, Kernel, ROOM, Scan, WIDEST};
use std::arch::x86_64::*;

#[derive(Clone, Copy)]
pub struct Avx2(());

type V = __m256i;

impl Avx2 {
    #[inline(always)]
    pub fn detect() -> Option<Self> {
        static FOUND: Detected = Detected::new();
        let detect = || {
            is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("popcnt")
        };
        FOUND.get(detect).then_some(Self(()))
    }

    #[inline(always)]
    pub fn run<S: Scan>(self, scan: S) -> S::Output {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn run<S: Scan>(scan: S, kernel: Avx2) -> S::Output {
            scan.run(kernel)
        }
        // SAFETY: an `Avx2` exists only where these features were detected.
        unsafe { run(scan, self) }
    }

    in_registers! {
        // The 16-bit lanes that `a` and `b` make together, eight at a time and in order.
        fn interleaved(a: V, b: V) -> [__m128i; 4] {
            let (even, odd) = (_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b));
            [
                _mm256_castsi256_si128(even),
                _mm256_castsi256_si128(odd),
                _mm256_extracti128_si256::<1>(even),
                _mm256_extracti128_si256::<1>(odd),
            ]
        }
        // The low and the high bytes of the units of `a` and `b`, which alternate by halves.
        fn split(a: V, b: V) -> [V; 2] {
            let low = _mm256_set1_epi16(0xff);
            [
                _mm256_packus_epi16(_mm256_and_si256(a, low), _mm256_and_si256(b, low)),
                _mm256_packus_epi16(_mm256_srli_epi16::<8>(a), _mm256_srli_epi16::<8>(b)),
            ]
        }
    }

    /// Shuffles `bytes` into the first 16 bytes of `out`.
    #[inline(always)]
    fn shuffled<T>(self, bytes: __m128i, shuffle: &[u8; 16], out: &mut [T]) {
        let out = &mut out[..16 / size_of::<T>()];
        // SAFETY: `self` proves AVX2. The load reads exactly `shuffle`, and the store writes exactly
        // `out`, whose items are integers.
        unsafe {
            let packed = _mm_shuffle_epi8(bytes, _mm_loadu_si128(shuffle.as_ptr().cast()));
            _mm_storeu_si128(out.as_mut_ptr().cast(), packed);
        }
    }
}

impl Kernel for Avx2 {
    const WIDTH: usize = 32;
    type Vector = V;
    type Flags = V;

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> V {
        // SAFETY: `self` proves AVX2, and the unaligned load reads exactly the slice.
        unsafe { _mm256_loadu_si256(bytes[..32].as_ptr().cast()) }
    }

    #[inline(always)]
    fn store(self, vector: V, out: &mut [u8]) {
        // SAFETY: `self` proves AVX2, and the unaligned store writes exactly the slice.
        unsafe { _mm256_storeu_si256(out[..32].as_mut_ptr().cast(), vector) }
    }

    #[inline(always)]
    fn prefetch(self, bytes: &[u8]) {
        // SAFETY: a prefetch is a hint, which may name any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(bytes.as_ptr().wrapping_add(1024).cast()) };
    }

    in_registers! {
        fn splat(byte: u8) -> V { _mm256_set1_epi8(byte as i8) }
        fn and(a: V, b: V) -> V { _mm256_and_si256(a, b) }
        fn or(a: V, b: V) -> V { _mm256_or_si256(a, b) }
        fn add(a: V, b: V) -> V { _mm256_add_epi8(a, b) }
        fn shift_left(a: V, bits: u8) -> V {
            let words = _mm256_sll_epi16(a, _mm_cvtsi32_si128(bits.into()));
            _mm256_and_si256(words, _mm256_set1_epi8((0xffu8 << bits) as i8))
        }
        fn shift_right(a: V, bits: u8) -> V {
            let words = _mm256_srl_epi16(a, _mm_cvtsi32_si128(bits.into()));
            _mm256_and_si256(words, _mm256_set1_epi8((0xffu8 >> bits) as i8))
        }
        fn equal(a: V, b: V) -> V { _mm256_cmpeq_epi8(a, b) }
        fn at_most(a: V, b: V) -> V { _mm256_cmpeq_epi8(_mm256_min_epu8(a, b), a) }
        fn less(a: V, b: V) -> V { _mm256_cmpgt_epi8(b, a) }
        fn both(a: V, b: V) -> V { _mm256_and_si256(a, b) }
        fn either(a: V, b: V) -> V { _mm256_or_si256(a, b) }
        fn without(a: V, b: V) -> V { _mm256_andnot_si256(b, a) }
        fn following(flags: V) -> V {
            _mm256_alignr_epi8::<15>(flags, _mm256_permute2x128_si256::<0x08>(flags, flags))
        }
        fn select(flags: V, yes: V, no: V) -> V { _mm256_blendv_epi8(no, yes, flags) }
        fn bits(flags: V) -> u64 { (_mm256_movemask_epi8(flags) as u32).into() }
    }

    #[inline(always)]
    fn load_units(self, units: &[u16]) -> [V; 2] {
        let start = units[..32].as_ptr().cast::<V>();
        // SAFETY: `self` proves AVX2, and the two loads read exactly the 32 units.
        unsafe {
            let (a, b) = (_mm256_loadu_si256(start), _mm256_loadu_si256(start.add(1)));
            let [low, high] = self.split(a, b);
            [
                _mm256_permute4x64_epi64::<0b11_01_10_00>(low),
                _mm256_permute4x64_epi64::<0b11_01_10_00>(high),
            ]
        }
    }

    #[inline(always)]
    fn load_points(self, points: &[u32]) -> [V; 2] {
        let start = points[..32].as_ptr().cast::<V>();
        // SAFETY: `self` proves AVX2, and the four loads read exactly the 32 points.
        unsafe {
            let (a, b) = (_mm256_loadu_si256(start), _mm256_loadu_si256(start.add(1)));
            let (c, d) = (start.add(2), start.add(3));
            let (c, d) = (_mm256_loadu_si256(c), _mm256_loadu_si256(d));
            let [low, high] = self.split(_mm256_packus_epi32(a, b), _mm256_packus_epi32(c, d));
            let order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
            [
                _mm256_permutevar8x32_epi32(low, order),
                _mm256_permutevar8x32_epi32(high, order),
            ]
        }
    }

    #[inline(always)]
    fn store_kept(self, vector: V, kept: u64, out: &mut [u8; ROOM]) {
        // SAFETY: `self` proves AVX2.
        let eights = unsafe {
            let low = _mm256_castsi256_si128(vector);
            let high = _mm256_extracti128_si256::<1>(vector);
            [
                low,
                _mm_srli_si128::<8>(low),
                high,
                _mm_srli_si128::<8>(high),
            ]
        };
        let mut length = 0;
        for (eight, row) in eights.into_iter().zip(kept.to_le_bytes()) {
            self.shuffled(eight, &BYTES[usize::from(row)], &mut out[length..]);
            length += row.count_ones() as usize;
        }
    }

    #[inline(always)]
    fn store_units(self, [low, high]: [V; 2], kept: u64, out: &mut [u16; WIDEST]) {
        let mut length = 0;
        for (eight, row) in (self.interleaved(low, high).into_iter()).zip(kept.to_le_bytes()) {
            self.shuffled(eight, &UNITS[usize::from(row)], &mut out[length..]);
            length += row.count_ones() as usize;
        }
    }

    #[inline(always)]
    fn store_pairs(self, [a, b]: [V; 2], seconds: u64, out: &mut [u8; ROOM]) {
        let mut length = 0;
        for (eight, row) in (self.interleaved(a, b).into_iter()).zip(seconds.to_le_bytes()) {
            self.shuffled(eight, &PAIRS[usize::from(row)], &mut out[length..]);
            length += 8 + row.count_ones() as usize;
        }
    }

    #[inline(always)]
    fn store_triples(self, [a, b, c]: [V; 3], seconds: u64, thirds: u64, out: &mut [u8; ROOM]) {
        let (pairs, lasts) = (self.interleaved(a, b), self.interleaved(c, c));
        let mut length = 0;
        for n in 0..8 {
            // SAFETY: `self` proves AVX2.
            let four = unsafe {
                match n % 2 {
                    0 => _mm_unpacklo_epi16(pairs[n / 2], lasts[n / 2]),
                    _ => _mm_unpackhi_epi16(pairs[n / 2], lasts[n / 2]),
                }
            };
            let row = triples_row(seconds, thirds, n);
            self.shuffled(four, &TRIPLES[usize::from(row)], &mut out[length..]);
            length += 4 + row.count_ones() as usize;
        }
    }
}
