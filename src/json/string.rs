//! Finding the end of a canonical string, and the rules of its escapes.

use super::blocks::{self, special16};
use super::simd::{self, BASELINE, Kernel, Scan, WIDEST, window, with_window};

/// The end of the string whose opening quote is at `at`, if it is valid and canonical.
#[inline(always)]
pub fn scan(text: &[u8], at: usize) -> Option<usize> {
    match plain_end(text, at) {
        None => simd::dispatch(LongString::<true> { text, at }),
        end => end,
    }
}

/// The same in a text that is known to be UTF-8.
#[inline(always)]
pub fn scan_utf8(text: &str, at: usize) -> Option<usize> {
    let text = text.as_bytes();
    plain_end(text, at).or_else(|| simd::dispatch(LongString::<false> { text, at }))
}

/// The end of a string that is known to be canonical.
#[inline(always)]
pub fn skip(text: &[u8], at: usize) -> usize {
    match plain_end(text, at) {
        Some(end) => end,
        None => simd::dispatch(LongString::<false> { text, at }).unwrap_or(text.len()),
    }
}

/// The end of a short ASCII string without escapes, which most keys and ids are.
#[inline(always)]
pub fn plain_end(text: &[u8], at: usize) -> Option<usize> {
    plain_length(window(text, at)?).map(|length| at + length)
}

/// The same as a length, for the string that `window` begins with.
#[inline(always)]
pub fn plain_length([_, window @ ..]: &[u8; 33]) -> Option<usize> {
    for (lane, offset) in window.as_chunks().0.iter().zip([0, 16]) {
        let found = special16(lane) as u16;
        if found != 0 {
            let stop = found.trailing_zeros() as usize;
            return (lane[stop] == b'"').then_some(offset + stop + 2);
        }
    }
    None
}

/// How many bytes at the start of the two are the same.
#[inline(always)]
pub fn common_length(a: &[u8; 16], b: &[u8; 16]) -> usize {
    let same = BASELINE.equal(BASELINE.load(a), BASELINE.load(b));
    BASELINE.bits(same).trailing_ones() as usize
}

/// The scan of any string. `CHECK` says whether its UTF-8 has yet to be validated.
#[derive(Clone)]
pub struct LongString<'a, const CHECK: bool> {
    pub text: &'a [u8],
    pub at: usize,
}

impl<const CHECK: bool> Scan for LongString<'_, CHECK> {
    type Output = Option<usize>;

    #[inline(always)]
    fn run<K: Kernel>(self, kernel: K) -> Option<usize> {
        let Self { text, at } = self;
        let mut block = at + 1;
        let mut high = 0;
        loop {
            let marks = with_window(
                text,
                block,
                #[inline(always)]
                |window| blocks::marks(kernel, window),
            );
            let mut stops = marks.stops;
            let mut next_block = block + WIDEST;
            while stops != 0 {
                let stop = block + stops.trailing_zeros() as usize;
                match *text.get(stop)? {
                    b'"' => {
                        high |= marks.high & (stops ^ (stops - 1));
                        let valid = !CHECK || high == 0 || is_utf8(&text[at..stop]);
                        return valid.then_some(stop + 1);
                    }
                    b'\\' => {
                        let after = canonical_escape_end(text, stop)?;
                        if after >= next_block {
                            next_block = after;
                            break;
                        }
                        stops &= u64::MAX << (after - block);
                    }
                    _ => return None,
                }
            }
            high |= marks.high;
            block = next_block;
        }
    }
}

#[inline]
pub fn is_utf8(bytes: &[u8]) -> bool {
    simdutf8::basic::from_utf8(bytes).is_ok()
}

/// The two-character escapes of canonical text: the letter, then what it stands for.
const SHORT_ESCAPES: [(u8, u8); 7] = [
    (b'"', b'"'),
    (b'\\', b'\\'),
    (b'b', 0x08),
    (b't', b'\t'),
    (b'n', b'\n'),
    (b'f', 0x0c),
    (b'r', b'\r'),
];

/// By letter, the byte that a short escape stands for; and by byte, its letter. Otherwise zero.
static SHORT: ([u8; 256], [u8; 256]) = {
    let (mut bytes, mut letters) = ([0; 256], [0; 256]);
    let mut index = 0;
    while index < SHORT_ESCAPES.len() {
        let (letter, byte) = SHORT_ESCAPES[index];
        bytes[letter as usize] = byte;
        letters[byte as usize] = letter;
        index += 1;
    }
    (bytes, letters)
};

#[inline(always)]
pub fn short_escape_value(letter: u8) -> Option<u8> {
    Some(SHORT.0[usize::from(letter)]).filter(|&byte| byte != 0)
}

#[inline(always)]
pub fn short_escape_letter(byte: u8) -> Option<u8> {
    Some(SHORT.1[usize::from(byte)]).filter(|&letter| letter != 0)
}

#[inline(always)]
fn canonical_escape_end(text: &[u8], at: usize) -> Option<usize> {
    match short_escape_value(*text.get(at + 1)?) {
        Some(_) => Some(at + 2),
        None => is_canonical_unit(text, at).then_some(at + 6),
    }
}

/// Only a control character without a short escape, or a lone surrogate, is spelled `\uXXXX`.
#[cold]
fn is_canonical_unit(text: &[u8], at: usize) -> bool {
    let Some((point, end)) = escaped_point(text, at) else {
        return false;
    };
    let needed = match point {
        ..0x20 => short_escape_letter(point as u8).is_none(),
        _ => is_surrogate(point),
    };
    needed && !text[at..end].iter().any(u8::is_ascii_uppercase)
}

/// The code point and end of the `\uXXXX` at `at`, joined with the next if they are a pair.
#[inline(always)]
pub fn escaped_point(text: &[u8], at: usize) -> Option<(u32, usize)> {
    let unit = escaped_unit(text, at)?;
    if is_surrogate(unit)
        && let Some(point) = escaped_unit(text, at + 6).and_then(|low| join_halves(unit, low))
    {
        return Some((point, at + 12));
    }
    Some((unit, at + 6))
}

#[inline(always)]
pub fn escaped_unit(text: &[u8], at: usize) -> Option<u32> {
    // Anything but a hex digit is all ones, which survives the shifts to spoil the result.
    static HEX: [u32; 256] = {
        let mut values = [u32::MAX; 256];
        let mut byte = 0;
        while byte < 128 {
            if let Some(value) = (byte as u8 as char).to_digit(16) {
                values[byte] = value;
            }
            byte += 1;
        }
        values
    };
    let &[b'\\', b'u', a, b, c, d] = text.get(at..)?.first_chunk()? else {
        return None;
    };
    let hex = |digit: u8| HEX[usize::from(digit)];
    let unit = hex(a) << 12 | hex(b) << 8 | hex(c) << 4 | hex(d);
    (unit <= 0xffff).then_some(unit)
}

#[inline(always)]
pub fn is_surrogate(point: u32) -> bool {
    (0xd800..0xe000).contains(&point)
}

#[inline(always)]
pub fn join_halves(high: u32, low: u32) -> Option<u32> {
    ((0xd800..0xdc00).contains(&high) && (0xdc00..0xe000).contains(&low))
        .then(|| 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00))
}

#[cfg(test)]
mod tests {
    use super::super::simd::with_every_kernel;
    use super::*;

    fn scan_with_every_kernel(text: &[u8]) -> Option<usize> {
        let end = scan(text, 0);
        for (name, found) in with_every_kernel(LongString::<true> { text, at: 0 }) {
            assert_eq!(found, end, "{name}");
        }
        if let Some(end) = end {
            assert_eq!(skip(text, 0), end);
        }
        end
    }

    #[test]
    fn every_length_and_offset_around_the_vector_width_and_the_end() {
        let pieces: [(&[u8], bool); 17] = [
            (b"", true),
            (br"\n", true),
            (br"\\n", true),
            (br#"\\\""#, true),
            (br"\u001f", true),
            (br"\ud83d", true),
            (br"\ude00\ud83d", true),
            ("é😀".as_bytes(), true),
            (br"\ud83d\ude00", false),
            (br"\u001F", false),
            (br"\u000a", false),
            (br"\u0041", false),
            (br"\/", false),
            (br"\x", false),
            (b"\n", false),
            (b"\xc3", false),
            (b"\xed\xa0\xbd", false),
        ];
        for (piece, canonical) in pieces {
            for before in 0..135 {
                for after in (0..4).chain([15, 16, 31, 32, 63, 64]) {
                    let string = [
                        b"\"",
                        &*vec![b'x'; before],
                        piece,
                        &vec![b'n'; after],
                        b"\"",
                    ];
                    let string = string.concat();
                    for trailer in [0, 1, 40, 70] {
                        let text = [string.clone(), vec![0xff; trailer]].concat();
                        let expected = canonical.then_some(string.len());
                        assert_eq!(scan_with_every_kernel(&text), expected, "{text:?}");
                    }
                    assert_eq!(scan_with_every_kernel(&string[..string.len() - 1]), None);
                }
            }
        }
    }
}
