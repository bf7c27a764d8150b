//! The baseline of ARM64.

use super::Marks;
use std::arch::aarch64::*;

/// One bit for each lane that is all ones.
#[inline(always)]
fn bits(lanes: uint8x16_t) -> u64 {
    const WEIGHTS: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128];
    // SAFETY: NEON is part of ARM64, and the load reads exactly `WEIGHTS`.
    unsafe {
        let weighted = vandq_u8(lanes, vld1q_u8(WEIGHTS.as_ptr()));
        let low = u64::from(vaddv_u8(vget_low_u8(weighted)));
        low | u64::from(vaddv_u8(vget_high_u8(weighted))) << 8
    }
}

#[inline(always)]
pub fn marks16(bytes: &[u8; 16]) -> Marks {
    // SAFETY: NEON is part of ARM64, and the load reads exactly `bytes`.
    unsafe {
        let bytes = vld1q_u8(bytes.as_ptr());
        let quote = vceqq_u8(bytes, vdupq_n_u8(b'"'));
        let backslash = vceqq_u8(bytes, vdupq_n_u8(b'\\'));
        let control = vcltq_u8(bytes, vdupq_n_u8(0x20));
        Marks {
            stops: bits(vorrq_u8(vorrq_u8(quote, backslash), control)),
            high: bits(vcgeq_u8(bytes, vdupq_n_u8(0x80))),
        }
    }
}

#[inline(always)]
pub fn line_breaks16(bytes: &[u8; 16], next: &[u8; 16]) -> u64 {
    // SAFETY: NEON is part of ARM64, and each load reads exactly its array.
    unsafe {
        let backslash = vceqq_u8(vld1q_u8(bytes.as_ptr()), vdupq_n_u8(b'\\'));
        let n = vceqq_u8(vld1q_u8(next.as_ptr()), vdupq_n_u8(b'n'));
        bits(vandq_u8(backslash, n))
    }
}
