//! The baseline of x86-64.

use super::Marks;
use std::arch::x86_64::*;

#[inline(always)]
pub fn marks16(bytes: &[u8; 16]) -> Marks {
    // SAFETY: SSE2 is part of x86-64, and the unaligned load reads exactly `bytes`.
    unsafe {
        let bytes = _mm_loadu_si128(bytes.as_ptr().cast());
        let quote = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b'"' as i8));
        let backslash = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b'\\' as i8));
        let control = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1f)), bytes);
        let stops = _mm_or_si128(_mm_or_si128(quote, backslash), control);
        Marks {
            stops: u64::from(_mm_movemask_epi8(stops) as u32),
            high: u64::from(_mm_movemask_epi8(bytes) as u32),
        }
    }
}

#[inline(always)]
pub fn line_breaks16(bytes: &[u8; 16], next: &[u8; 16]) -> u64 {
    // SAFETY: SSE2 is part of x86-64, and each unaligned load reads exactly its array.
    unsafe {
        let bytes = _mm_loadu_si128(bytes.as_ptr().cast());
        let next = _mm_loadu_si128(next.as_ptr().cast());
        let backslash = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b'\\' as i8));
        let n = _mm_cmpeq_epi8(next, _mm_set1_epi8(b'n' as i8));
        u64::from(_mm_movemask_epi8(_mm_and_si128(backslash, n)) as u32)
    }
}
