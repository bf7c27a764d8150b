//! Base64 as Dart reads and writes it.

use crate::json::Writer;
use crate::memory::Allocated;
use base64_simd::{AsOut, STANDARD};
use std::mem::MaybeUninit;

/// The end of the string at `at`, if it is canonical base64: the standard alphabet, padded.
pub fn scan(text: &[u8], at: usize) -> Option<usize> {
    // Checked in pieces, so that the second look at a large attachment finds it in the cache.
    const PIECE: usize = 16 << 10;
    let mut start = at + 1;
    loop {
        let rest = text.get(start..)?;
        // The byte after the piece is searched too, so that padding always meets its quote.
        if let Some(length) = memchr::memchr(b'"', &rest[..rest.len().min(PIECE + 1)]) {
            return STANDARD
                .check(&rest[..length])
                .is_ok()
                .then_some(start + length + 1);
        }
        let piece = rest.get(..PIECE)?;
        if piece.ends_with(b"=") || STANDARD.check(piece).is_err() {
            return None;
        }
        start += PIECE;
    }
}

/// Whether [`respell`] has anything to do.
pub fn is_url_safe(string: &[u8]) -> bool {
    memchr::memchr3(b'-', b'_', b'%', string).is_some()
}

/// Appends a string with the URL-safe alphabet and percent-encoded padding made standard.
pub fn respell(string: &[u8], out: &mut Writer) -> Allocated {
    let standard = |&byte: &u8| match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    };
    out.append(string.len(), |out| {
        let mut rest = string;
        while let Some(percent) = memchr::memchr(b'%', rest) {
            out.extend(rest[..percent].iter().map(standard));
            let (byte, length) = match rest[percent..] {
                [_, b'3', b'D' | b'd', ..] => (b'=', 3),
                _ => (b'%', 1),
            };
            out.push(byte);
            rest = &rest[percent + length..];
        }
        out.extend(rest.iter().map(standard));
    })
}

/// Appends `bytes` as a string.
pub fn write(out: &mut Writer, bytes: &[u8]) -> Allocated {
    out.byte(b'"')?;
    let length = STANDARD.encoded_length(bytes.len());
    out.append(length, |out| STANDARD.encode_append(bytes, out))?;
    out.byte(b'"')
}

/// Appends canonical base64 as a string.
pub fn write_encoded(out: &mut Writer, base64: &[u8]) -> Allocated {
    out.byte(b'"')?;
    out.raw(base64)?;
    out.byte(b'"')
}

/// How many bytes canonical base64 holds.
pub fn decoded_length(base64: &[u8]) -> usize {
    STANDARD.decoded_length(base64).unwrap_or_default()
}

/// Decodes canonical base64 into exactly [`decoded_length`] bytes.
pub fn decode<'a>(base64: &[u8], out: &'a mut [MaybeUninit<u8>]) -> Option<&'a mut [u8]> {
    STANDARD.decode(base64, out.as_out()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_counts_only_at_the_end_also_where_two_pieces_meet() {
        for groups in 4093..4099 {
            let head = "AAAA".repeat(groups);
            let whole = format!("\"{head}AQ==\"");
            assert_eq!(scan(whole.as_bytes(), 0), Some(whole.len()));
            for bad in ["AQ==AAAA\"", "AR==\"", "AQ\"", "AQ=\"", "AAAA"] {
                assert_eq!(scan(format!("\"{head}{bad}").as_bytes(), 0), None);
            }
        }
    }
}
