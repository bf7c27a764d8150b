//! Whole strings, between canonical JSON and the fixed-width code points that Python keeps.

mod decode;
mod encode;

pub use decode::{Decode, Decoder, Piece, Points};
pub use encode::{
    Encode, Point, encode, encode_narrow, encode_short_between, encode_utf8, to_utf8,
};

#[cfg(test)]
mod tests {
    use super::super::simd::{Kernel, Scan, with_every_kernel};
    use super::super::{Writer, unicode};
    use super::*;

    /// Encodes the points, then decodes that.
    #[derive(Clone)]
    struct RoundTrip<'a, P>(&'a [P]);

    impl<P: Point> Scan for RoundTrip<'_, P> {
        type Output = (Vec<u8>, Vec<u32>, u32);

        fn run<K: Kernel>(self, kernel: K) -> Self::Output {
            let (mut text, decoder) = (Writer::default(), &mut Decoder::default());
            text.byte(b'"').unwrap();
            let (points, out) = (self.0, &mut text);
            Encode::<P, true> { points, out }.run(kernel).unwrap();
            text.byte(b'"').unwrap();
            let body = &text[1..];
            let Piece { points, read } = Decode { decoder, body }.run(kernel).unwrap();
            assert_eq!(read, body.len() - 1);
            (text.to_vec(), points.iter().collect(), points.limit())
        }
    }

    fn round_trips_as<P: Point + TryFrom<u32>>(
        points: &[u32],
        expected: &(Vec<u8>, Vec<u32>, u32),
    ) {
        let narrowed: Result<Vec<P>, _> = points.iter().map(|&point| point.try_into()).collect();
        for (name, found) in
            (narrowed.iter()).flat_map(|points| with_every_kernel(RoundTrip(points)))
        {
            assert_eq!(&found, expected, "{name}");
        }
    }

    /// The scalar twin is `spell`, a character at a time.
    fn round_trips_with_every_kernel(points: &[u32]) {
        let spelled = points.iter().map(|&point| unicode::spell(point));
        let body = spelled.flat_map(|(bytes, length)| bytes.into_iter().take(length));
        let text: Vec<u8> = [b'"'].into_iter().chain(body).chain([b'"']).collect();
        let widest = points.iter().copied().max().unwrap_or(0);
        let limits = [0x7f, 0xff, 0xffff, 0x10ffff];
        let limit = limits.into_iter().find(|&limit| widest <= limit).unwrap();
        let expected = (text, points.to_vec(), limit);
        round_trips_as::<u8>(points, &expected);
        round_trips_as::<u16>(points, &expected);
        round_trips_as::<u32>(points, &expected);

        let mut out = Writer::default();
        if widest <= 0xff {
            let narrow: Vec<_> = points.iter().map(|&point| point as u8).collect();
            encode_narrow(&narrow, &mut out).unwrap();
            assert_eq!(*out, expected.0);
        }
        let text: Option<String> = points.iter().map(|&point| char::from_u32(point)).collect();
        assert_eq!(
            to_utf8(points).unwrap(),
            text.clone().map(String::into_bytes)
        );
        if let Some(text) = text {
            out.truncate(0);
            encode_utf8(&text, &mut out).unwrap();
            assert_eq!(*out, expected.0);
        }
    }

    #[test]
    fn every_kind_of_character_at_every_offset_among_every_other() {
        let kinds = [
            0, 9, 10, 13, 0x22, 0x5c, 0x6e, 0x7f, 0x80, 0xff, 0x10a, 0x7ff, 0x800, 0xd83d, 0xffff,
            0x10000, 0x10ffff,
        ];
        for filler in kinds {
            for odd in kinds {
                for before in 0..67 {
                    for after in [0, 1, 17, 65] {
                        let points = [vec![filler; before], vec![odd], vec![filler; after]];
                        round_trips_with_every_kernel(&points.concat());
                    }
                }
            }
        }
    }

    #[test]
    fn every_code_point_survives() {
        // Falling, so that no high surrogate comes before a low one.
        let points: Vec<_> = (0..=0x10ffff).rev().collect();
        points.chunks(4096).for_each(round_trips_with_every_kernel);
    }
}
