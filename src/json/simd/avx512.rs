//! The kernel for x86-64 processors with AVX-512 VBMI2, which packs lanes in one instruction.

use super::{Detected, Kernel, ROOM, Scan};
use std::arch::x86_64::*;

#[derive(Clone, Copy)]
pub struct Avx512(());

type V = __m512i;

/// For `permutex2var`, the bytes of two vectors that lie at `first`, and from there on every second.
const fn alternate(first: usize) -> [u8; 64] {
    let (mut order, mut lane) = ([0; 64], 0);
    while lane < 64 {
        order[lane] = (first + 2 * lane) as u8;
        lane += 1;
    }
    order
}

/// For `permutex2var`, the lanes from `first` on, each `size` times: once from the first vector,
/// then from the second.
const fn spread(first: usize, size: usize) -> [u8; 64] {
    let (mut order, mut lane) = ([0; 64], 0);
    while lane < 64 {
        order[lane] = (first + lane / size + if lane % size == 0 { 0 } else { 64 }) as u8;
        lane += 1;
    }
    order
}

static LOW_AND_HIGH: [[u8; 64]; 2] = [alternate(0), alternate(1)];
static PAIRS: [[u8; 64]; 2] = [spread(0, 2), spread(32, 2)];
static FOURS: [[u8; 64]; 4] = [spread(0, 4), spread(16, 4), spread(32, 4), spread(48, 4)];
/// The first byte of each pair, and of each four.
const EVERY_SECOND: u64 = 0x5555_5555_5555_5555;
const EVERY_FOURTH: u64 = 0x1111_1111_1111_1111;

impl Avx512 {
    #[inline(always)]
    pub fn detect() -> Option<Self> {
        static FOUND: Detected = Detected::new();
        let detect = || {
            is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512vbmi")
                && is_x86_feature_detected!("avx512vbmi2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("popcnt")
        };
        FOUND.get(detect).then_some(Self(()))
    }

    #[inline(always)]
    pub fn run<S: Scan>(self, scan: S) -> S::Output {
        #[target_feature(enable = "avx512f,avx512bw,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
        fn run<S: Scan>(scan: S, kernel: Avx512) -> S::Output {
            scan.run(kernel)
        }
        // SAFETY: an `Avx512` exists only where these features were detected.
        unsafe { run(scan, self) }
    }

    in_registers! {
        fn permuted(a: V, b: V, order: V) -> V { _mm512_permutex2var_epi8(a, order, b) }
        fn packed(vector: V, kept: u64) -> V { _mm512_maskz_compress_epi8(kept, vector) }
        // The low bits of `bits`, moved to the set bits of `places`.
        fn deposited(bits: u64, places: u64) -> u64 { _pdep_u64(bits, places) }
    }

    /// The low and the high bytes of the units of `a`, then `b`.
    #[inline(always)]
    fn split(self, a: V, b: V) -> [V; 2] {
        let (low, high) = (self.load(&LOW_AND_HIGH[0]), self.load(&LOW_AND_HIGH[1]));
        [self.permuted(a, b, low), self.permuted(a, b, high)]
    }
}

impl Kernel for Avx512 {
    const WIDTH: usize = 64;
    type Vector = V;
    type Flags = u64;

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> V {
        // SAFETY: `self` proves AVX-512, and the unaligned load reads exactly the slice.
        unsafe { _mm512_loadu_si512(bytes[..64].as_ptr().cast()) }
    }

    #[inline(always)]
    fn store(self, vector: V, out: &mut [u8]) {
        // SAFETY: `self` proves AVX-512, and the unaligned store writes exactly the slice.
        unsafe { _mm512_storeu_si512(out[..64].as_mut_ptr().cast(), vector) }
    }

    in_registers! {
        fn splat(byte: u8) -> V { _mm512_set1_epi8(byte as i8) }
        fn and(a: V, b: V) -> V { _mm512_and_si512(a, b) }
        fn or(a: V, b: V) -> V { _mm512_or_si512(a, b) }
        fn add(a: V, b: V) -> V { _mm512_add_epi8(a, b) }
        fn shift_left(a: V, bits: u8) -> V {
            let words = _mm512_sll_epi16(a, _mm_cvtsi32_si128(bits.into()));
            _mm512_and_si512(words, _mm512_set1_epi8((0xffu8 << bits) as i8))
        }
        fn shift_right(a: V, bits: u8) -> V {
            let words = _mm512_srl_epi16(a, _mm_cvtsi32_si128(bits.into()));
            _mm512_and_si512(words, _mm512_set1_epi8((0xffu8 >> bits) as i8))
        }
        fn equal(a: V, b: V) -> u64 { _mm512_cmpeq_epi8_mask(a, b) }
        fn at_most(a: V, b: V) -> u64 { _mm512_cmple_epu8_mask(a, b) }
        fn less(a: V, b: V) -> u64 { _mm512_cmplt_epi8_mask(a, b) }
        fn both(a: u64, b: u64) -> u64 { _kand_mask64(a, b) }
        fn either(a: u64, b: u64) -> u64 { _kor_mask64(a, b) }
        fn without(a: u64, b: u64) -> u64 { _kandn_mask64(b, a) }
        fn following(flags: u64) -> u64 { _kshiftli_mask64::<1>(flags) }
        fn select(flags: u64, yes: V, no: V) -> V { _mm512_mask_blend_epi8(flags, no, yes) }
    }

    #[inline(always)]
    fn bits(self, flags: u64) -> u64 {
        flags
    }

    #[inline(always)]
    fn load_units(self, units: &[u16]) -> [V; 2] {
        let start = units[..64].as_ptr().cast::<V>();
        // SAFETY: `self` proves AVX-512, and the two loads read exactly the 64 units.
        unsafe { self.split(_mm512_loadu_si512(start), _mm512_loadu_si512(start.add(1))) }
    }

    #[inline(always)]
    fn load_points(self, points: &[u32]) -> [V; 2] {
        let start = points[..64].as_ptr().cast::<V>();
        // SAFETY: `self` proves AVX-512, and the four loads read exactly the 64 points.
        unsafe {
            let (a, b) = (_mm512_loadu_si512(start), _mm512_loadu_si512(start.add(1)));
            let (c, d) = (start.add(2), start.add(3));
            let (c, d) = (_mm512_loadu_si512(c), _mm512_loadu_si512(d));
            // Packing alternates between its two vectors by quarters.
            let order = _mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7);
            self.split(
                _mm512_permutexvar_epi64(order, _mm512_packus_epi32(a, b)),
                _mm512_permutexvar_epi64(order, _mm512_packus_epi32(c, d)),
            )
        }
    }

    #[inline(always)]
    fn store_kept(self, vector: V, kept: u64, out: &mut [u8; ROOM]) {
        self.store(self.packed(vector, kept), out);
    }

    #[inline(always)]
    fn store_pairs(self, [a, b]: [V; 2], seconds: u64, out: &mut [u8; ROOM]) {
        let mut length = 0;
        for (n, order) in PAIRS.iter().enumerate() {
            let pairs = self.permuted(a, b, self.load(order));
            let kept = EVERY_SECOND | self.deposited(seconds >> (32 * n), EVERY_SECOND << 1);
            self.store(self.packed(pairs, kept), &mut out[length..]);
            length += kept.count_ones() as usize;
        }
    }

    #[inline(always)]
    fn store_triples(self, [a, b, c]: [V; 3], seconds: u64, thirds: u64, out: &mut [u8; ROOM]) {
        let mut length = 0;
        for (n, order) in FOURS.iter().enumerate() {
            let order = self.load(order);
            let (pairs, lasts) = (self.permuted(a, b, order), self.permuted(c, c, order));
            let triples = self.select(EVERY_FOURTH << 2, lasts, pairs);
            let kept = EVERY_FOURTH
                | self.deposited(seconds >> (16 * n), EVERY_FOURTH << 1)
                | self.deposited(thirds >> (16 * n), EVERY_FOURTH << 2);
            self.store(self.packed(triples, kept), &mut out[length..]);
            length += kept.count_ones() as usize;
        }
    }
}
