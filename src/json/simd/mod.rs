//! Vector kernels for strings: finding where a scan must stop, and converting UTF-8.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
#[path = "sse2.rs"]
mod native;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
#[path = "neon.rs"]
mod native;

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

    /// Decodes the characters that begin in the next 32 bytes of a canonical string, and returns
    /// how many bytes it read and units it wrote. It may stop short, or inside a character that it
    /// has written. `None` leaves the next character to scalar code.
    #[inline(always)]
    fn decode(self, window: &[u8; 34], out: &mut [u16; 32]) -> Option<(usize, usize)> {
        let block = window.first_chunk()?;
        let Marks { stops, high } = marks32(block);
        let plain = (stops | high | 1 << 32).trailing_zeros() as usize;
        *out = block.map(u16::from);
        (plain > 0).then_some((plain, plain))
    }

    /// The values of up to eight `\uXXXX` in a row, then spaces; and how many there are. It may
    /// count fewer than there are, and leave the rest to scalar code.
    #[inline(always)]
    fn escaped_points(self, _window: &[u8; 52]) -> ([u32; 8], usize) {
        ([0x20; 8], 0)
    }

    /// Spells eight code points canonically and returns the length, or leaves them to scalar code.
    #[inline(always)]
    fn encode(self, _points: &[u32; 8], _out: &mut [u8; 32]) -> Option<usize> {
        None
    }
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
    if let Some(kernel) = avx2::Avx2::detect() {
        // SAFETY: an `Avx2` exists only where the features of `run_avx2` were detected.
        return unsafe { avx2::run_avx2(scan, kernel) };
    }
    run_baseline(scan)
}

#[inline(never)]
fn run_baseline<S: Scan>(scan: S) -> S::Output {
    scan.run(Baseline)
}

/// `N` bytes from `at`. Past the end of `text` they are NUL, which stops every scan.
#[inline(always)]
pub fn with_window<const N: usize, T>(text: &[u8], at: usize, f: impl FnOnce(&[u8; N]) -> T) -> T {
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

/// Marks 32 bytes, every backslash included.
#[inline(always)]
pub fn marks32(bytes: &[u8; 32]) -> Marks {
    let (lanes, _) = bytes.as_chunks();
    let (low, high) = (marks16(&lanes[0]), marks16(&lanes[1]));
    Marks {
        stops: low.stops | high.stops << 16,
        high: low.high | high.high << 16,
    }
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

    fn decode(self, _window: &[u8; 34], _out: &mut [u16; 32]) -> Option<(usize, usize)> {
        None
    }
}

use native::line_breaks16;
/// Marks sixteen bytes, every backslash included.
pub use native::marks16;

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
