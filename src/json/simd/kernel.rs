//! What an instruction set must provide. The methods with bodies are plain loops, for those that
//! cannot shuffle bytes, and they say what the others must do.

use super::Bytes;

/// The most lanes that a kernel has.
pub const WIDEST: usize = 64;
/// The room that a packing store may write to. What lies past the packed bytes is unspecified.
pub const ROOM: usize = 4 * WIDEST;

/// A value of this type proves that the processor has its instructions.
/// A `u64` of lanes has one bit for each, lowest first.
pub trait Kernel: Copy {
    const WIDTH: usize;
    type Vector: Copy;
    type Flags: Copy;

    /// Reads the first `WIDTH` bytes, and panics if there are fewer.
    fn load(self, bytes: &[u8]) -> Self::Vector;
    fn store(self, vector: Self::Vector, out: &mut [u8]);
    fn splat(self, byte: u8) -> Self::Vector;

    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn or(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// This wraps.
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn shift_left(self, a: Self::Vector, bits: u8) -> Self::Vector;
    fn shift_right(self, a: Self::Vector, bits: u8) -> Self::Vector;

    fn equal(self, a: Self::Vector, b: Self::Vector) -> Self::Flags;
    fn at_most(self, a: Self::Vector, b: Self::Vector) -> Self::Flags;
    /// Compares as signed bytes.
    fn less(self, a: Self::Vector, b: Self::Vector) -> Self::Flags;
    fn both(self, a: Self::Flags, b: Self::Flags) -> Self::Flags;
    fn either(self, a: Self::Flags, b: Self::Flags) -> Self::Flags;
    fn without(self, a: Self::Flags, b: Self::Flags) -> Self::Flags;
    /// Moves each flag to the next lane.
    fn following(self, flags: Self::Flags) -> Self::Flags;
    fn select(self, flags: Self::Flags, yes: Self::Vector, no: Self::Vector) -> Self::Vector;
    fn bits(self, flags: Self::Flags) -> u64;

    /// Hints that what lies well past the start of `bytes` will be read.
    #[inline(always)]
    fn prefetch(self, _bytes: &[u8]) {}

    /// The low and the high bytes of `WIDTH` units.
    #[inline(always)]
    fn load_units(self, units: &[u16]) -> [Self::Vector; 2] {
        let (mut low, mut high) = ([0; WIDEST], [0; WIDEST]);
        for (lane, unit) in units[..Self::WIDTH].iter().enumerate() {
            [low[lane], high[lane]] = unit.to_le_bytes();
        }
        [self.load(&low), self.load(&high)]
    }

    /// The same for code points, of which one above U+FFFF reads as that.
    #[inline(always)]
    fn load_points(self, points: &[u32]) -> [Self::Vector; 2] {
        let mut units = [0; WIDEST];
        for (unit, &point) in units.iter_mut().zip(&points[..Self::WIDTH]) {
            *unit = point.min(0xffff) as u16;
        }
        self.load_units(&units)
    }

    /// Packs the lanes that are `kept`.
    #[inline(always)]
    fn store_kept(self, vector: Self::Vector, kept: u64, out: &mut [u8; ROOM]) {
        pack(self, [vector], [kept], out);
    }

    /// Packs the units of the lanes that are `kept`, from their low and high bytes.
    #[inline(always)]
    fn store_units(self, halves: [Self::Vector; 2], kept: u64, out: &mut [u16; WIDEST]) {
        let mut bytes = [0; ROOM];
        pack(self, halves, [kept, kept], &mut bytes);
        for (unit, &pair) in out[..Self::WIDTH].iter_mut().zip(bytes.as_chunks().0) {
            *unit = u16::from_le_bytes(pair);
        }
    }

    /// Packs each lane's first byte, and its second if it is among `seconds`.
    #[inline(always)]
    fn store_pairs(self, vectors: [Self::Vector; 2], seconds: u64, out: &mut [u8; ROOM]) {
        pack(self, vectors, [u64::MAX, seconds], out);
    }

    /// The same with a third byte, which only a lane with a second has.
    #[inline(always)]
    fn store_triples(
        self,
        vectors: [Self::Vector; 3],
        seconds: u64,
        thirds: u64,
        out: &mut [u8; ROOM],
    ) {
        pack(self, vectors, [u64::MAX, seconds, thirds], out);
    }

    #[inline(always)]
    fn bytes(self, bytes: &[u8]) -> Bytes<Self> {
        Bytes(self, self.load(bytes))
    }

    #[inline(always)]
    fn all(self, byte: u8) -> Bytes<Self> {
        Bytes(self, self.splat(byte))
    }
}

#[inline(always)]
fn pack<K: Kernel, const N: usize>(
    kernel: K,
    vectors: [K::Vector; N],
    kept: [u64; N],
    out: &mut [u8; ROOM],
) {
    let mut bytes = [[0; WIDEST]; N];
    for n in 0..N {
        kernel.store(vectors[n], &mut bytes[n]);
    }
    let mut length = 0;
    for lane in 0..K::WIDTH {
        for (bytes, kept) in bytes.iter().zip(kept) {
            out[length % ROOM] = bytes[lane];
            length += (kept >> lane & 1) as usize;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Portable, Scan, with_every_kernel};
    use super::*;

    /// Runs every operation on lanes made from a seed, with a kernel and with plain loops.
    #[derive(Clone)]
    struct Everything(u64);

    fn results<K: Kernel>(k: K, mut seed: u64) -> Vec<Vec<u64>> {
        let mut random = || {
            seed = (seed ^ seed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) ^ 1;
            seed.rotate_left(23)
        };
        let mut vector = || k.load(&[(); WIDEST].map(|()| (random() as u8) & 0xb3));
        let (a, b, c) = (vector(), vector(), vector());
        let lanes = |vector| {
            let mut bytes = [0; WIDEST];
            k.store(vector, &mut bytes);
            bytes.map(u64::from).to_vec()
        };
        let (x, y) = (k.at_most(a, b), k.less(b, c));
        let flags = [x, y, k.equal(a, b), k.following(x)];
        let combined = [k.both(x, y), k.either(x, y), k.without(x, y)];
        let mut found = vec![
            flags
                .into_iter()
                .chain(combined)
                .map(|f| k.bits(f))
                .collect(),
        ];
        found.extend([k.and(a, b), k.or(a, b), k.add(a, b), k.select(x, a, c)].map(lanes));
        found.extend((1..8).flat_map(|n| [k.shift_left(a, n), k.shift_right(a, n)].map(lanes)));
        let points = [(); WIDEST].map(|()| (random() % 0x11_0000) as u32 >> (random() % 8));
        found.extend(k.load_points(&points).map(lanes));
        found.extend(k.load_units(&points.map(|point| point as u16)).map(lanes));

        let (seconds, thirds) = (k.bits(k.either(x, y)), k.bits(x));
        let (two, three) = (seconds.count_ones() as usize, thirds.count_ones() as usize);
        let (mut out, mut units) = ([[0; ROOM]; 3], [0; WIDEST]);
        k.store_kept(a, seconds, &mut out[0]);
        k.store_pairs([a, b], seconds, &mut out[1]);
        k.store_triples([a, b, c], seconds, thirds, &mut out[2]);
        k.store_units([a, b], seconds, &mut units);
        for (out, length) in out
            .iter()
            .zip([two, K::WIDTH + two, K::WIDTH + two + three])
        {
            found.push(out[..length].iter().map(|&byte| byte.into()).collect());
        }
        found.push(units[..two].iter().map(|&unit| unit.into()).collect());
        found
    }

    impl Scan for Everything {
        type Output = [Vec<Vec<u64>>; 2];

        fn run<K: Kernel>(self, kernel: K) -> Self::Output {
            let expected = match K::WIDTH {
                16 => results(Portable::<16>, self.0),
                32 => results(Portable::<32>, self.0),
                _ => results(Portable::<64>, self.0),
            };
            [results(kernel, self.0), expected]
        }
    }

    #[test]
    fn every_operation_of_every_kernel_matches_a_plain_loop() {
        for seed in 1..500 {
            for (name, [found, expected]) in with_every_kernel(Everything(seed)) {
                assert_eq!(found, expected, "{name}, seed {seed}");
            }
        }
        let names = with_every_kernel(Everything(1))
            .into_iter()
            .map(|run| run.0);
        println!("kernels: {:?}", names.collect::<Vec<_>>());
    }
}
