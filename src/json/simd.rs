//! Vector kernels that find the bytes at which a string scan must stop.
#![allow(unsafe_code)]

/// Bytes that [`Kernel::marks`] classifies at a time.
pub const BLOCK: usize = 64;

/// One bit a byte, lowest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    /// Quotes, backslashes and control characters.
    pub stops: u64,
    /// Bytes outside ASCII.
    pub high: u64,
}

pub trait Kernel: Copy {
    /// Marks a block. A backslash before `n` is left out: that escape is the commonest by far and
    /// needs no attention, so prose with line breaks scans without a branch. The extra byte is
    /// the look-ahead for it.
    fn marks(self, window: &[u8; BLOCK + 1]) -> Marks;
}

/// A scan written once, and compiled for each kernel.
pub trait Scan {
    type Output;

    /// Implementations are `#[inline(always)]`, so that they take on the caller's instruction set.
    fn run(self, kernel: impl Kernel) -> Self::Output;
}

/// Runs `scan` with the widest kernel that this processor has.
#[inline]
pub fn dispatch<S: Scan>(scan: S) -> S::Output {
    #[cfg(target_arch = "x86_64")]
    if let Some(kernel) = x86::Avx2::detect() {
        // SAFETY: an `Avx2` exists only where the features of `run_avx2` were detected.
        return unsafe { x86::run_avx2(scan, kernel) };
    }
    run_baseline(scan)
}

#[inline(never)]
fn run_baseline<S: Scan>(scan: S) -> S::Output {
    scan.run(Baseline)
}

/// `N` bytes from `at`. Past the end of `text` they are NUL, which stops every scan.
#[inline(always)]
pub fn with_window<const N: usize, T>(text: &[u8], at: usize, f: impl Fn(&[u8; N]) -> T) -> T {
    let rest = text.get(at..).unwrap_or_default();
    let mut padded;
    f(match rest.first_chunk() {
        Some(window) => window,
        None => {
            padded = [0; N];
            padded[..rest.len()].copy_from_slice(rest);
            &padded
        }
    })
}

/// The kernel that needs no detection: SSE2 on x86-64, NEON on ARM64, scalar code elsewhere.
#[derive(Clone, Copy)]
pub struct Baseline;

impl Kernel for Baseline {
    #[inline(always)]
    fn marks(self, window: &[u8; BLOCK + 1]) -> Marks {
        let mut marks = Marks::default();
        for at in [0, 16, 32, 48] {
            let lane = |from: usize| window[from..].first_chunk().expect("inside the window");
            let Marks { stops, high } = marks16(lane(at));
            marks.stops |= (stops & !line_breaks16(lane(at), lane(at + 1))) << at;
            marks.high |= high << at;
        }
        marks
    }
}

/// The twin that the vector kernels are tested against.
#[derive(Clone, Copy)]
pub struct Scalar;

impl Scalar {
    /// Marks up to 64 bytes, every backslash included.
    pub fn all_marks(bytes: &[u8]) -> Marks {
        let mut marks = Marks::default();
        for (at, &byte) in bytes.iter().enumerate() {
            marks.stops |= u64::from(matches!(byte, b'"' | b'\\' | ..0x20)) << at;
            marks.high |= u64::from(byte >> 7) << at;
        }
        marks
    }

    fn line_breaks(bytes: &[u8], next: &[u8]) -> u64 {
        let pairs = bytes.iter().zip(next).enumerate();
        pairs.fold(0, |bits, (at, pair)| {
            bits | u64::from(pair == (&b'\\', &b'n')) << at
        })
    }
}

impl Kernel for Scalar {
    fn marks(self, window: &[u8; BLOCK + 1]) -> Marks {
        let mut marks = Self::all_marks(&window[..BLOCK]);
        marks.stops &= !Self::line_breaks(&window[..BLOCK], &window[1..]);
        marks
    }
}

#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
use arm as native;
#[cfg(target_arch = "x86_64")]
use x86 as native;

use native::line_breaks16;
/// Marks sixteen bytes, every backslash included.
pub use native::marks16;

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::{BLOCK, Kernel, Marks, Scan};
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

    /// Proof that the processor has the features of [`run_avx2`].
    #[derive(Clone, Copy)]
    pub struct Avx2(());

    impl Avx2 {
        #[inline(always)]
        pub fn detect() -> Option<Self> {
            let found = is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("popcnt");
            found.then_some(Self(()))
        }
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    pub fn run_avx2<S: Scan>(scan: S, kernel: Avx2) -> S::Output {
        scan.run(kernel)
    }

    impl Kernel for Avx2 {
        #[inline(always)]
        fn marks(self, window: &[u8; BLOCK + 1]) -> Marks {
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
    }
}

#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
mod arm {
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
}

#[cfg(not(any(
    target_arch = "x86_64",
    all(target_arch = "aarch64", target_endian = "little")
)))]
mod native {
    use super::{Marks, Scalar};

    pub fn marks16(bytes: &[u8; 16]) -> Marks {
        Scalar::all_marks(bytes)
    }

    pub fn line_breaks16(bytes: &[u8; 16], next: &[u8; 16]) -> u64 {
        Scalar::line_breaks(bytes, next)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct MarkOnce<'a>(&'a [u8; BLOCK + 1]);

    impl Scan for MarkOnce<'_> {
        type Output = Marks;

        fn run(self, kernel: impl Kernel) -> Marks {
            kernel.marks(self.0)
        }
    }

    #[test]
    fn kernels_agree_on_every_byte_at_every_offset() {
        for filler in [b'a', b'n', b'\\', 0xd0] {
            for at in 0..=BLOCK {
                for byte in 0..=255 {
                    let mut window = [filler; BLOCK + 1];
                    window[at] = byte;
                    let expected = Scalar.marks(&window);
                    assert_eq!(Baseline.marks(&window), expected);
                    assert_eq!(dispatch(MarkOnce(&window)), expected);
                    let lane = window.first_chunk().unwrap();
                    assert_eq!(marks16(lane), Scalar::all_marks(lane));
                }
            }
        }
    }
}
