//! The baseline of ARM64.

use super::shuffles::{BYTES, PAIRS, TRIPLES, UNITS, triples_row};
use super::{Kernel, ROOM, WIDEST};
use std::arch::aarch64::*;

#[derive(Clone, Copy)]
pub struct Neon;

type V = uint8x16_t;

impl Neon {
    in_registers! {
        // The 16-bit lanes that `a` and `b` make together, eight at a time.
        fn interleaved(a: V, b: V) -> [V; 2] { [vzip1q_u8(a, b), vzip2q_u8(a, b)] }
        // The 32-bit lanes that the 16-bit lanes of `a` and `b` make together, four at a time.
        fn interleaved_pairs(a: V, b: V) -> [V; 2] {
            let (a, b) = (vreinterpretq_u16_u8(a), vreinterpretq_u16_u8(b));
            [vreinterpretq_u8_u16(vzip1q_u16(a, b)), vreinterpretq_u8_u16(vzip2q_u16(a, b))]
        }
        fn halves(vector: V) -> [V; 2] { [vector, vextq_u8::<8>(vector, vector)] }
    }

    /// Shuffles `bytes` into the first 16 bytes of `out`.
    #[inline(always)]
    fn shuffled<T>(self, bytes: V, shuffle: &[u8; 16], out: &mut [T]) {
        let out = &mut out[..16 / size_of::<T>()];
        // SAFETY: NEON is part of ARM64, and the store writes exactly `out`, whose items are integers.
        unsafe {
            vst1q_u8(
                out.as_mut_ptr().cast(),
                vqtbl1q_u8(bytes, self.load(shuffle)),
            )
        }
    }
}

impl Kernel for Neon {
    const WIDTH: usize = 16;
    type Vector = V;
    type Flags = V;

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> V {
        // SAFETY: NEON is part of ARM64, and the load reads exactly the slice.
        unsafe { vld1q_u8(bytes[..16].as_ptr()) }
    }

    #[inline(always)]
    fn store(self, vector: V, out: &mut [u8]) {
        // SAFETY: NEON is part of ARM64, and the store writes exactly the slice.
        unsafe { vst1q_u8(out[..16].as_mut_ptr(), vector) }
    }

    in_registers! {
        fn splat(byte: u8) -> V { vdupq_n_u8(byte) }
        fn and(a: V, b: V) -> V { vandq_u8(a, b) }
        fn or(a: V, b: V) -> V { vorrq_u8(a, b) }
        fn add(a: V, b: V) -> V { vaddq_u8(a, b) }
        fn shift_left(a: V, bits: u8) -> V { vshlq_u8(a, vdupq_n_s8(bits as i8)) }
        fn shift_right(a: V, bits: u8) -> V { vshlq_u8(a, vdupq_n_s8(-(bits as i8))) }
        fn equal(a: V, b: V) -> V { vceqq_u8(a, b) }
        fn at_most(a: V, b: V) -> V { vcleq_u8(a, b) }
        fn less(a: V, b: V) -> V { vcltq_s8(vreinterpretq_s8_u8(a), vreinterpretq_s8_u8(b)) }
        fn both(a: V, b: V) -> V { vandq_u8(a, b) }
        fn either(a: V, b: V) -> V { vorrq_u8(a, b) }
        fn without(a: V, b: V) -> V { vbicq_u8(a, b) }
        fn following(flags: V) -> V { vextq_u8::<15>(vdupq_n_u8(0), flags) }
        fn select(flags: V, yes: V, no: V) -> V { vbslq_u8(flags, yes, no) }
        fn bits(flags: V) -> u64 {
            let weighted = vandq_u8(flags, vreinterpretq_u8_u64(vdupq_n_u64(0x8040_2010_0804_0201)));
            let low = u64::from(vaddv_u8(vget_low_u8(weighted)));
            low | u64::from(vaddv_u8(vget_high_u8(weighted))) << 8
        }
    }

    #[inline(always)]
    fn load_units(self, units: &[u16]) -> [V; 2] {
        // SAFETY: NEON is part of ARM64, and the load reads exactly the 16 units.
        let halves = unsafe { vld2q_u8(units[..16].as_ptr().cast()) };
        [halves.0, halves.1]
    }

    #[inline(always)]
    fn load_points(self, points: &[u32]) -> [V; 2] {
        // SAFETY: NEON is part of ARM64, and the load reads exactly the 16 points.
        unsafe {
            let bytes = vld4q_u8(points[..16].as_ptr().cast());
            let is_astral = vtstq_u8(bytes.2, bytes.2);
            [vorrq_u8(bytes.0, is_astral), vorrq_u8(bytes.1, is_astral)]
        }
    }

    #[inline(always)]
    fn store_kept(self, vector: V, kept: u64, out: &mut [u8; ROOM]) {
        let mut length = 0;
        for (eight, row) in self.halves(vector).into_iter().zip(kept.to_le_bytes()) {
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
        for n in 0..4 {
            let four = self.interleaved_pairs(pairs[n / 2], lasts[n / 2])[n % 2];
            let row = triples_row(seconds, thirds, n);
            self.shuffled(four, &TRIPLES[usize::from(row)], &mut out[length..]);
            length += 4 + row.count_ones() as usize;
        }
    }
}
