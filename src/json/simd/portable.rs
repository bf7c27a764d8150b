//! A kernel of plain loops. It serves other processors, and the rest are tested against it.

use super::Kernel;
use std::array::from_fn;

#[derive(Clone, Copy)]
pub struct Portable<const N: usize>;

fn flags<const N: usize>(a: [u8; N], b: [u8; N], holds: impl Fn(u8, u8) -> bool) -> u64 {
    (0..N).fold(0, |bits, n| bits | u64::from(holds(a[n], b[n])) << n)
}

impl<const N: usize> Kernel for Portable<N> {
    const WIDTH: usize = N;
    type Vector = [u8; N];
    type Flags = u64;

    fn load(self, bytes: &[u8]) -> [u8; N] {
        *bytes.first_chunk().expect("a whole vector")
    }

    fn store(self, vector: [u8; N], out: &mut [u8]) {
        out[..N].copy_from_slice(&vector);
    }

    fn splat(self, byte: u8) -> [u8; N] {
        [byte; N]
    }

    fn and(self, a: [u8; N], b: [u8; N]) -> [u8; N] {
        from_fn(|n| a[n] & b[n])
    }

    fn or(self, a: [u8; N], b: [u8; N]) -> [u8; N] {
        from_fn(|n| a[n] | b[n])
    }

    fn add(self, a: [u8; N], b: [u8; N]) -> [u8; N] {
        from_fn(|n| a[n].wrapping_add(b[n]))
    }

    fn shift_left(self, a: [u8; N], bits: u8) -> [u8; N] {
        a.map(|byte| byte << bits)
    }

    fn shift_right(self, a: [u8; N], bits: u8) -> [u8; N] {
        a.map(|byte| byte >> bits)
    }

    fn equal(self, a: [u8; N], b: [u8; N]) -> u64 {
        flags(a, b, |a, b| a == b)
    }

    fn at_most(self, a: [u8; N], b: [u8; N]) -> u64 {
        flags(a, b, |a, b| a <= b)
    }

    fn less(self, a: [u8; N], b: [u8; N]) -> u64 {
        flags(a, b, |a, b| (a as i8) < (b as i8))
    }

    fn both(self, a: u64, b: u64) -> u64 {
        a & b
    }

    fn either(self, a: u64, b: u64) -> u64 {
        a | b
    }

    fn without(self, a: u64, b: u64) -> u64 {
        a & !b
    }

    fn following(self, flags: u64) -> u64 {
        flags << 1 & u64::MAX >> (64 - N)
    }

    fn select(self, flags: u64, yes: [u8; N], no: [u8; N]) -> [u8; N] {
        from_fn(|n| if flags >> n & 1 == 1 { yes[n] } else { no[n] })
    }

    fn bits(self, flags: u64) -> u64 {
        flags
    }
}
