//! Number literals: their grammar, which of them Dart refuses, their value, and how a float is written.

use super::Writer;
use super::simd::window;
use crate::memory::Allocated;

/// Dart ignores the digits of a literal whose exponent is beyond this in either direction.
pub const MAX_EXPONENT: u32 = 400;

/// The end of the literal at `at`, or the offset of the byte that breaks the grammar.
#[inline]
pub fn scan(text: &[u8], at: usize) -> Result<usize, usize> {
    let digits = |from: usize| {
        let mut end = from;
        while text.get(end).is_some_and(u8::is_ascii_digit) {
            end += 1;
        }
        if end == from { Err(from) } else { Ok(end) }
    };
    let mut end = at + usize::from(text.get(at) == Some(&b'-'));
    end = match text.get(end) {
        Some(b'0') => end + 1,
        _ => digits(end)?,
    };
    if text.get(end) == Some(&b'.') {
        end = digits(end + 1)?;
    }
    if let Some(b'e' | b'E') = text.get(end) {
        end = digits(end + 1 + usize::from(matches!(text.get(end + 1), Some(b'+' | b'-'))))?;
    }
    Ok(end)
}

/// The end of the literal at `at` if it has up to seven digits and nothing else, as most do.
#[inline(always)]
pub fn scan_integer(text: &[u8], at: usize) -> Option<usize> {
    let bytes: &[u8; 8] = window(text, at)?;
    // A digit is 0x30 to 0x39, so it has the high half 3 both before and after 6 is added.
    let word = u64::from_le_bytes(*bytes);
    let halves = (word ^ 0x3030_3030_3030_3030)
        | (word.wrapping_add(0x0606_0606_0606_0606) ^ 0x3030_3030_3030_3030);
    let length = (halves & 0xf0f0_f0f0_f0f0_f0f0).trailing_zeros() as usize / 8;
    let is_whole = !matches!(bytes.get(length)?, b'.' | b'e' | b'E');
    (is_whole && (length == 1 || length > 1 && bytes[0] != b'0')).then_some(at + length)
}

/// Whether Dart reads the literal as a finite number.
#[inline]
pub fn is_finite(literal: &[u8]) -> bool {
    let exponent = literal.iter().position(|byte| byte | 0x20 == b'e');
    // The largest float has 309 digits.
    (exponent.is_none() && literal.len() < 309) || is_finite_when_parsed(literal, exponent)
}

#[cold]
fn is_finite_when_parsed(literal: &[u8], exponent: Option<usize>) -> bool {
    let (mantissa, exponent) = literal.split_at(exponent.unwrap_or(literal.len()));
    let digits = exponent.iter().filter(|byte| byte.is_ascii_digit());
    let magnitude = digits.fold(0u32, |sum, digit| {
        sum.saturating_mul(10).saturating_add((digit - b'0').into())
    });
    if magnitude > MAX_EXPONENT {
        return exponent[1] == b'-' || !mantissa.iter().any(|byte| matches!(byte, b'1'..=b'9'));
    }
    parse_float(literal).is_finite()
}

fn parse_float(literal: &[u8]) -> f64 {
    let parsed = str::from_utf8(literal).ok().and_then(|s| s.parse().ok());
    parsed.unwrap_or(f64::NAN)
}

#[derive(Debug, PartialEq)]
pub enum Number<'a> {
    Integer(i64),
    /// The literal of an integer beyond 64 bits.
    Big(&'a [u8]),
    Float(f64),
}

/// The value of a literal that [`is_finite`].
#[inline]
pub fn value(literal: &[u8]) -> Number<'_> {
    let digits = literal.strip_prefix(b"-").unwrap_or(literal);
    let negative = digits.len() < literal.len();
    if !digits.iter().all(u8::is_ascii_digit) {
        let float = parse_float(literal);
        // Hundreds of digits can outweigh an exponent below -400. Dart reads that as zero.
        let zero = if negative { -0.0 } else { 0.0 };
        return Number::Float(if float.is_finite() { float } else { zero });
    }
    let sign = if negative { -1 } else { 1 };
    let integer = digits.iter().try_fold(0i64, |sum, digit| {
        sum.checked_mul(10)?
            .checked_add(sign * i64::from(digit - b'0'))
    });
    integer.map_or(Number::Big(literal), Number::Integer)
}

/// Whether a literal of a tree is finite, and not one of Python's words.
pub fn is_json(literal: &str) -> bool {
    literal.ends_with(|last: char| last.is_ascii_digit()) && is_finite(literal.as_bytes())
}

/// Whether a literal is an integer, or has the digits of the float that it is read as.
pub fn survives_float(literal: &str) -> bool {
    fn digits(literal: &str) -> impl Iterator<Item = u8> {
        let mantissa = literal.split(['e', 'E']).next().unwrap_or_default();
        let significant = mantissa.trim_matches(['-', '0', '.']);
        significant.bytes().filter(u8::is_ascii_digit)
    }
    let float = parse_float(literal.as_bytes());
    !literal.contains(['.', 'e', 'E'])
        || !float.is_finite()
        || digits(literal).eq(digits(zmij::Buffer::new().format_finite(float)))
}

/// Appends a finite float as Dart writes it.
pub(super) fn write_float(out: &mut Writer, float: f64) -> Allocated {
    let mut buffer = zmij::Buffer::new();
    let shortest = buffer.format_finite(float);
    let Some((mantissa, exponent)) = shortest.split_once('e') else {
        return out.raw(shortest.as_bytes());
    };
    // zmij turns to exponents sooner than Dart does, at both ends.
    let (sign, mantissa) = mantissa.split_at(usize::from(float < 0.0));
    let digits = || mantissa.replace('.', "");
    let written = match exponent.parse::<i32>().unwrap_or_default() {
        power @ -6..0 => format!("{sign}0.{}{}", "0".repeat((-1 - power) as usize), digits()),
        power @ 0..21 => format!("{sign}{:0<1$}.0", digits(), power as usize + 1),
        power => format!("{sign}{mantissa}e{power:+}"),
    };
    out.raw(written.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_are_written_as_dart_writes_them() {
        for (float, expected) in [
            (0.0, "0.0"),
            (-0.0, "-0.0"),
            (100.0, "100.0"),
            (1e-5, "0.00001"),
            (-1.5e-6, "-0.0000015"),
            (1.234e-7, "1.234e-7"),
            (1234567890123456.8, "1234567890123456.8"),
            (1e16, "10000000000000000.0"),
            (9223372036854775808.0, "9223372036854776000.0"),
            (-1e21, "-1e+21"),
            (5e-324, "5e-324"),
            (f64::MAX, "1.7976931348623157e+308"),
        ] {
            let mut out = Writer::default();
            write_float(&mut out, float).unwrap();
            assert_eq!(str::from_utf8(&out), Ok(expected));
        }
    }

    #[test]
    fn a_short_integer_ends_where_the_grammar_says() {
        for (digits, next) in ["", "0", "00", "07", "7", "1234567", "12345678"]
            .into_iter()
            .flat_map(|d| (0..=255).map(move |n| (d, n)))
        {
            let text = [digits.as_bytes(), &[next], b",       "].concat();
            assert!(
                scan_integer(&text, 0).is_none_or(|end| scan(&text, 0) == Ok(end)),
                "{text:?}"
            );
        }
        assert_eq!(scan_integer(b"1234567,", 0), Some(7));
    }

    #[test]
    fn an_exponent_beyond_400_decides_alone() {
        let zeros = "0".repeat(800);
        assert!(!is_finite(format!("0.{zeros}1e401").as_bytes()));
        assert!(is_finite(b"-0.0E+99999999999999999999"));
        let huge = format!("1{zeros}e-401");
        assert!(is_finite(huge.as_bytes()));
        assert_eq!(value(huge.as_bytes()), Number::Float(0.0));
    }
}
