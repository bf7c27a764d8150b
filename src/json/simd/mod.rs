//! Vectors of bytes, on whichever instruction set the processor has.
//!
//! A [`Kernel`] is one instruction set's few operations. The algorithms are safe code, written once
//! against [`Bytes`] and [`Mask`], and a [`Scan`] is compiled for each kernel.
#![allow(unsafe_code)]

/// Defines the methods of a kernel that touch no memory.
#[allow(unused_macros, reason = "not every processor has a kernel")]
macro_rules! in_registers {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $type),*) -> $result {
            // SAFETY: `self` proves that the processor has these instructions.
            unsafe { $body }
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod kernel;
mod lanes;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
mod neon;
mod portable;
#[allow(dead_code, reason = "not every processor has a kernel")]
mod shuffles;
#[cfg(target_arch = "x86_64")]
mod sse2;
mod window;

pub use kernel::{Kernel, ROOM, WIDEST};
pub use lanes::{Bytes, Mask};
pub use portable::Portable;
pub use window::{items_at, window, window_mut, with_window};

/// The kernel of 16 lanes that needs no detection.
#[cfg(target_arch = "x86_64")]
pub const BASELINE: sse2::Sse2 = sse2::Sse2;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
pub const BASELINE: neon::Neon = neon::Neon;
#[cfg(not(any(
    target_arch = "x86_64",
    all(target_arch = "aarch64", target_endian = "little")
)))]
pub const BASELINE: Portable<16> = Portable;

/// Work that is written once, and compiled for each kernel.
pub trait Scan {
    type Output;

    /// Implementations are `#[inline(always)]`, so that they take on the caller's instruction set.
    fn run<K: Kernel>(self, kernel: K) -> Self::Output;
}

/// Runs `scan` with AVX2 if the processor has it, and otherwise with the baseline.
#[inline(always)]
pub fn dispatch<S: Scan>(scan: S) -> S::Output {
    #[cfg(target_arch = "x86_64")]
    if let Some(kernel) = avx2::Avx2::detect() {
        return kernel.run(scan);
    }
    run_baseline(scan)
}

/// The same, but with AVX-512 first. That pays for text outside ASCII, and for nothing else.
#[inline(always)]
pub fn dispatch_widest<S: Scan>(scan: S) -> S::Output {
    #[cfg(target_arch = "x86_64")]
    if let Some(kernel) = avx512::Avx512::detect() {
        return kernel.run(scan);
    }
    dispatch(scan)
}

#[inline(never)]
fn run_baseline<S: Scan>(scan: S) -> S::Output {
    scan.run(BASELINE)
}

/// For tests: the name and the output of each kernel that can run here.
pub fn with_every_kernel<S: Scan + Clone>(scan: S) -> Vec<(&'static str, S::Output)> {
    let mut outputs = vec![("64 portable lanes", scan.clone().run(Portable::<64>))];
    #[cfg(target_arch = "x86_64")]
    {
        outputs.extend(avx2::Avx2::detect().map(|kernel| ("AVX2", kernel.run(scan.clone()))));
        let avx512 = avx512::Avx512::detect();
        outputs.extend(avx512.map(|kernel| ("AVX-512", kernel.run(scan.clone()))));
    }
    outputs.push(("baseline", run_baseline(scan)));
    outputs
}

/// Remembers what `detect` finds. It takes no lock, which a fork could inherit.
#[cfg(target_arch = "x86_64")]
struct Detected(std::sync::atomic::AtomicU8);

#[cfg(target_arch = "x86_64")]
impl Detected {
    const fn new() -> Self {
        Self(std::sync::atomic::AtomicU8::new(0))
    }

    #[inline(always)]
    fn get(&self, detect: fn() -> bool) -> bool {
        use std::sync::atomic::Ordering::Relaxed;
        #[cold]
        fn find(known: &Detected, detect: fn() -> bool) -> bool {
            let found = detect();
            known.0.store(1 + u8::from(found), Relaxed);
            found
        }
        match self.0.load(Relaxed) {
            2 => true,
            1 => false,
            _ => find(self, detect),
        }
    }
}
