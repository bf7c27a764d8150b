//! From canonical strings to `str`, with a cache of short ones.

use crate::json::transcode::{Decoder, Piece, Points};
use crate::json::{Cursor, Document, Str, Value, Writer};
use crate::python::ffi::{self, new_str};
use pyo3::prelude::*;
use pyo3::types::PyString;
use std::cell::RefCell;
use std::sync::{Mutex, MutexGuard};

type Built<'py> = PyResult<Bound<'py, PyString>>;

/// Several strings as one. Two surrogate halves that meet become one character.
pub fn joined_str<'a, 'py>(py: Python<'py>, strings: impl Iterator<Item = Str<'a>>) -> Built<'py> {
    let mut strings = strings.peekable();
    let first = strings.next();
    if let (Some(only), None) = (first, strings.peek()) {
        return str_of(py, only);
    }
    let mut joined = Writer::default();
    joined.byte(b'"')?;
    (first.into_iter().chain(strings)).try_for_each(|string| joined.raw(string.body()))?;
    joined.byte(b'"')?;
    next_str(py, &mut Document::parse(&joined)?.root().cursor())
}

pub fn str_of<'py>(py: Python<'py>, string: Str<'_>) -> Built<'py> {
    next_str(py, &mut Value::from(string).cursor())
}

/// Reads the string at the cursor.
#[inline(always)]
pub fn next_str<'py>(py: Python<'py>, cursor: &mut Cursor<'_>) -> Built<'py> {
    match Points::of_plain(cursor.peek().with_slack()) {
        Some(points) => {
            cursor.take(points.count() + 2);
            new_str(py, points)
        }
        None => decode(py, cursor),
    }
}

#[inline(never)]
fn decode<'py>(py: Python<'py>, cursor: &mut Cursor<'_>) -> Built<'py> {
    thread_local!(static DECODER: RefCell<Decoder> = RefCell::default());
    let text = cursor.peek().with_slack();
    let mut run = |decoder: &mut Decoder| {
        let (mut pieces, mut at) = (None, 1);
        let string = loop {
            let Piece { points, read } = decoder.decode(&text[at..])?;
            let piece = new_str(py, points)?;
            at += read;
            let list = match pieces {
                None if text[at] == b'"' => break piece,
                None => pieces.insert(ffi::empty_list(py)?),
                Some(ref list) => list,
            };
            list.append(piece)?;
            if text[at] == b'"' {
                break ffi::attribute(&ffi::text(py, "")?, "join")?
                    .call1((list,))?
                    .cast_into()?;
            }
        };
        cursor.take(at + 1);
        Ok(string)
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
pub enum Position {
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
    pub fn next<'py>(
        &mut self,
        py: Python<'py>,
        cursor: &mut Cursor<'_>,
        position: Position,
    ) -> Built<'py> {
        let text = cursor.peek().with_slack();
        let Some(points) = Points::of_plain(text) else {
            return decode(py, cursor);
        };
        cursor.take(points.count() + 2);
        if self.0.is_none() {
            self.0 = CACHE.try_lock().ok();
        }
        let (Some(cache), ..=LONGEST) = (&mut self.0, points.count()) else {
            return new_str(py, points);
        };
        let words = padded(text, 1, points.count());
        let mixed = words[0] ^ words[1].rotate_left(21) ^ words[2].rotate_left(42);
        let hash = mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOTS.ilog2());
        let slot = &mut cache[position as usize][hash as usize];
        let difference = (0..3).fold(0, |bits, n| bits | (slot.words[n] ^ words[n]));
        if let (0, Some(string)) = (difference, &slot.string) {
            return Ok(string.bind(py).clone());
        }
        let string = new_str(py, points)?;
        slot.words = words;
        if let Some(old) = slot.string.replace(string.clone().unbind()) {
            old.drop_ref(py);
        }
        Ok(string)
    }
}

/// The `length` bytes at `at`, then zeros. `of_plain` has seen that 32 bytes can be read there.
#[inline(always)]
fn padded(text: &[u8], at: usize, length: usize) -> [u64; 3] {
    static MASKS: [[u8; 32]; 2] = [[0xff; 32], [0; 32]];
    let (bytes, _) = text[at..at + 32].as_chunks();
    let (mask, _) = MASKS.as_flattened()[32 - length..][..32].as_chunks();
    std::array::from_fn(|n| u64::from_ne_bytes(bytes[n]) & u64::from_ne_bytes(mask[n]))
}
