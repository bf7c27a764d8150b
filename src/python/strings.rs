//! From canonical strings to `str`, with a cache of short ones.

use super::objects::{joined_bytes, new_str};
use crate::json::transcode::{Decoder, Points};
use crate::json::{respell, string, unicode};
use pyo3::prelude::*;
use pyo3::types::PyString;
use std::cell::RefCell;
use std::sync::{Mutex, MutexGuard};

/// A string, and the end of its text.
type Built<'py> = PyResult<(Bound<'py, PyString>, usize)>;

/// Several strings as one. Two surrogate halves that meet become one character.
pub fn joined_str<'py>(py: Python<'py>, strings: &[&[u8]]) -> PyResult<Bound<'py, PyString>> {
    if let [only] = strings {
        return str_of(py, only);
    }
    let bodies = strings.iter().map(|string| unicode::body(string));
    let pieces: Vec<_> = [&b"\""[..]]
        .into_iter()
        .chain(bodies)
        .chain([&b"\""[..]])
        .collect();
    str_of(
        py,
        &respell::document(joined_bytes(py, &pieces)?.as_bytes())?,
    )
}

pub fn str_of<'py>(py: Python<'py>, string: &[u8]) -> PyResult<Bound<'py, PyString>> {
    Ok(build_str(py, string, 0)?.0)
}

#[inline]
pub fn build_str<'py>(py: Python<'py>, text: &[u8], at: usize) -> Built<'py> {
    match string::plain_end(text, at) {
        Some(end) => Ok((new_str(py, Points::Ascii(&text[at + 1..end - 1]))?, end)),
        None => decode(py, text, at),
    }
}

fn decode<'py>(py: Python<'py>, text: &[u8], at: usize) -> Built<'py> {
    thread_local!(static DECODER: RefCell<Decoder> = RefCell::default());
    let run = |decoder: &mut Decoder| {
        let (mut pieces, mut at) = (Vec::new(), at + 1);
        loop {
            let points;
            (points, at) = decoder.decode(text, at);
            let piece = new_str(py, points)?;
            if text[at] == b'"' && pieces.is_empty() {
                return Ok((piece, at + 1));
            }
            pieces.push(piece);
            if text[at] == b'"' {
                let whole = PyString::new(py, "").call_method1("join", (pieces,))?;
                return Ok((whole.cast_into()?, at + 1));
            }
        }
    };
    // A finalizer may read a string while its thread is being torn down.
    let shared = DECODER.try_with(|decoder| decoder.try_borrow_mut().map(|mut d| run(&mut d)));
    match shared {
        Ok(Ok(built)) => built,
        _ => run(&mut Decoder::default()),
    }
}

/// Keys and values are cached apart, so that a stream of new values does not push the keys out.
#[derive(Clone, Copy)]
pub enum Place {
    Key,
    Value,
}

const SLOTS: usize = 2048;
const LONGEST: usize = 24;

/// Two fill a cache line.
#[repr(align(32))]
struct Slot {
    /// The string's bytes, padded with zeros. A canonical string holds no zero byte.
    words: [u64; 3],
    string: Option<Py<PyString>>,
}

type Cache = [[Slot; SLOTS]; 2];

static CACHE: Mutex<Cache> = {
    const EMPTY: Slot = Slot {
        words: [0; 3],
        string: None,
    };
    Mutex::new([[EMPTY; SLOTS], [EMPTY; SLOTS]])
};

/// Recent short strings. Trees repeat theirs, and a key that comes from here has its hash already.
/// Whoever finds the cache in use does without it.
#[derive(Default)]
pub struct ShortStrings(Option<MutexGuard<'static, Cache>>);

impl ShortStrings {
    #[inline(always)]
    pub fn build<'py>(
        &mut self,
        py: Python<'py>,
        text: &[u8],
        at: usize,
        place: Place,
    ) -> Built<'py> {
        if self.0.is_none() {
            self.0 = CACHE.try_lock().ok();
        }
        let (Some(cache), Some(end)) = (&mut self.0, string::plain_end(text, at)) else {
            return decode(py, text, at);
        };
        let length = end - at - 2;
        if length > LONGEST {
            return Ok((new_str(py, Points::Ascii(&text[at + 1..end - 1]))?, end));
        }
        let words = padded(text, at + 1, length);
        let mixed = words[0] ^ words[1].rotate_left(21) ^ words[2].rotate_left(42);
        let hash = mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOTS.ilog2());
        let slot = &mut cache[place as usize][hash as usize];
        let difference = (0..3).fold(0, |bits, n| bits | (slot.words[n] ^ words[n]));
        if let (0, Some(string)) = (difference, &slot.string) {
            return Ok((string.bind(py).clone(), end));
        }
        let string = new_str(py, Points::Ascii(&text[at + 1..end - 1]))?;
        slot.words = words;
        if let Some(old) = slot.string.replace(string.clone().unbind()) {
            old.drop_ref(py);
        }
        Ok((string, end))
    }
}

/// The `length` bytes at `at`, then zeros. `plain_end` has seen that 32 bytes can be read there.
#[inline(always)]
fn padded(text: &[u8], at: usize, length: usize) -> [u64; 3] {
    static MASKS: [[u8; 32]; 2] = [[0xff; 32], [0; 32]];
    let (bytes, _) = text[at..at + 32].as_chunks();
    let (mask, _) = MASKS.as_flattened()[32 - length..][..32].as_chunks();
    std::array::from_fn(|n| u64::from_ne_bytes(bytes[n]) & u64::from_ne_bytes(mask[n]))
}
