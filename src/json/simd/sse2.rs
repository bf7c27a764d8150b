//! The baseline of x86-64. It has no shuffle of bytes, so it packs with plain loops.

use super::Kernel;
use std::arch::x86_64::*;

#[derive(Clone, Copy)]
pub struct Sse2;

type V = __m128i;

impl Kernel for Sse2 {
    const WIDTH: usize = 16;
    type Vector = V;
    type Flags = V;

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> V {
        // SAFETY: SSE2 is part of x86-64, and the unaligned load reads exactly the slice.
        unsafe { _mm_loadu_si128(bytes[..16].as_ptr().cast()) }
    }

    #[inline(always)]
    fn store(self, vector: V, out: &mut [u8]) {
        // SAFETY: SSE2 is part of x86-64, and the unaligned store writes exactly the slice.
        unsafe { _mm_storeu_si128(out[..16].as_mut_ptr().cast(), vector) }
    }

    in_registers! {
        fn splat(byte: u8) -> V { _mm_set1_epi8(byte as i8) }
        fn and(a: V, b: V) -> V { _mm_and_si128(a, b) }
        fn or(a: V, b: V) -> V { _mm_or_si128(a, b) }
        fn add(a: V, b: V) -> V { _mm_add_epi8(a, b) }
        fn shift_left(a: V, bits: u8) -> V {
            let words = _mm_sll_epi16(a, _mm_cvtsi32_si128(bits.into()));
            _mm_and_si128(words, _mm_set1_epi8((0xffu8 << bits) as i8))
        }
        fn shift_right(a: V, bits: u8) -> V {
            let words = _mm_srl_epi16(a, _mm_cvtsi32_si128(bits.into()));
            _mm_and_si128(words, _mm_set1_epi8((0xffu8 >> bits) as i8))
        }
        fn equal(a: V, b: V) -> V { _mm_cmpeq_epi8(a, b) }
        fn at_most(a: V, b: V) -> V { _mm_cmpeq_epi8(_mm_min_epu8(a, b), a) }
        fn less(a: V, b: V) -> V { _mm_cmpgt_epi8(b, a) }
        fn both(a: V, b: V) -> V { _mm_and_si128(a, b) }
        fn either(a: V, b: V) -> V { _mm_or_si128(a, b) }
        fn without(a: V, b: V) -> V { _mm_andnot_si128(b, a) }
        fn following(flags: V) -> V { _mm_slli_si128::<1>(flags) }
        fn select(flags: V, yes: V, no: V) -> V {
            _mm_or_si128(_mm_and_si128(flags, yes), _mm_andnot_si128(flags, no))
        }
        fn bits(flags: V) -> u64 { (_mm_movemask_epi8(flags) as u32).into() }
    }
}
