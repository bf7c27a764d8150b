//! One pass over a tree that holds it to its limits: either where it lies, if it is canonical, or
//! while respelling it. It words no error.

use super::respell::{Next, Token};
use super::simd::{items_at, window};
use super::{MAX_TREE_DEPTH, MAX_TREE_NODES, Writer, number, respell, string};
use crate::memory::{self, Allocated};
use hashbrown::HashSet;

/// Why a scan stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stop {
    /// Not spelled as the scan demands, and perhaps not JSON.
    #[default]
    Spelling,
    RepeatedKey,
    TooDeep,
    TooManyNodes,
    NonFinite,
    OutOfMemory,
}

/// How a scan reads tokens. A method gives the end of what it read, or `None`.
trait Spelling {
    fn token(text: &[u8], at: usize) -> Option<Token>;
    fn after_key(text: &[u8], at: usize) -> Option<Token>;
    fn after_value(text: &[u8], at: usize) -> Option<Next>;
    fn string(&mut self, text: &[u8], at: usize) -> Option<usize>;
    /// Takes a token that has one spelling.
    fn scalar(&mut self, text: &[u8], at: usize, end: usize) -> Option<usize>;
    fn punctuation(&mut self, byte: u8) -> Option<()>;
    /// The canonical text, and the place in it that goes with `at`.
    fn canonical<'a>(&'a self, text: &'a [u8], at: usize) -> (&'a [u8], usize);
}

struct InPlace;

impl Spelling for InPlace {
    #[inline(always)]
    fn token(text: &[u8], at: usize) -> Option<Token> {
        Some((at, *text.get(at)?))
    }

    #[inline(always)]
    fn after_key(text: &[u8], at: usize) -> Option<Token> {
        match window(text, at)? {
            &[b':', byte] => Some((at + 1, byte)),
            _ => None,
        }
    }

    #[inline(always)]
    fn after_value(text: &[u8], at: usize) -> Option<Next> {
        Some(match Self::token(text, at)? {
            (_, b',') => Next::Item(Self::token(text, at + 1)?),
            other => Next::End(other),
        })
    }

    #[inline(always)]
    fn string(&mut self, text: &[u8], at: usize) -> Option<usize> {
        string::scan(text, at)
    }

    #[inline(always)]
    fn scalar(&mut self, _: &[u8], _: usize, end: usize) -> Option<usize> {
        Some(end)
    }

    #[inline(always)]
    fn punctuation(&mut self, _: u8) -> Option<()> {
        Some(())
    }

    #[inline(always)]
    fn canonical<'a>(&'a self, text: &'a [u8], at: usize) -> (&'a [u8], usize) {
        (text, at)
    }
}

impl Spelling for Writer {
    #[inline(always)]
    fn token(text: &[u8], at: usize) -> Option<Token> {
        respell::token(text, at)
    }

    #[inline(always)]
    fn after_key(text: &[u8], at: usize) -> Option<Token> {
        respell::after_key(text, at)
    }

    #[inline(always)]
    fn after_value(text: &[u8], at: usize) -> Option<Next> {
        respell::after_value(text, at)
    }

    #[inline(always)]
    fn string(&mut self, text: &[u8], at: usize) -> Option<usize> {
        respell::string(text, at, self).ok()
    }

    #[inline(always)]
    fn scalar(&mut self, text: &[u8], at: usize, end: usize) -> Option<usize> {
        self.start_of(&text[at..], end - at).ok().map(|()| end)
    }

    #[inline(always)]
    fn punctuation(&mut self, byte: u8) -> Option<()> {
        self.byte(byte).ok()
    }

    #[inline(always)]
    fn canonical<'a>(&'a self, _: &'a [u8], _: usize) -> (&'a [u8], usize) {
        (self.with_slack(), self.len())
    }
}

/// Scans trees. A method gives the end of what it read, or `None` and a reason in [`Scanner::stop`].
#[derive(Default)]
pub struct Scanner {
    /// The keys of every open object, as start and end in the canonical text.
    keys: Vec<(usize, usize)>,
    nodes_left: usize,
    root: usize,
    stop: Option<(Stop, usize)>,
}

impl Scanner {
    /// Why the last scan failed, and the offset of the value at fault.
    pub fn stop(&self) -> (Stop, usize) {
        self.stop.unwrap_or((Stop::Spelling, self.root))
    }

    /// Scans the canonical value at `at` as one tree.
    #[inline]
    pub fn tree(&mut self, text: &[u8], at: usize) -> Option<usize> {
        self.begin(at, MAX_TREE_NODES);
        self.value(&mut InPlace, text, (at, *text.get(at)?), 0)
    }

    /// Scans the value that begins with `token` as one tree in any spelling, and appends it to `out`.
    #[inline(always)]
    pub fn respell(&mut self, text: &[u8], token: Token, out: &mut Writer) -> Option<usize> {
        if token.1 == b'"' {
            return respell::string(text, token.0, out).ok();
        }
        self.respell_other(text, token, out)
    }

    #[inline(never)]
    fn respell_other(&mut self, text: &[u8], token: Token, out: &mut Writer) -> Option<usize> {
        self.begin(token.0, MAX_TREE_NODES - 1);
        self.other(out, text, token, 0)
    }

    /// Scans the canonical object at `at` as one tree, as far as the first key that `ends` it (given
    /// without quotes). Returns the offset of that key, or else of the closing brace.
    pub fn leading_members(
        &mut self,
        text: &[u8],
        at: usize,
        ends: impl Fn(&[u8]) -> bool,
    ) -> Option<usize> {
        self.begin(at, MAX_TREE_NODES - 1);
        self.members(&mut InPlace, text, at, 0, ends)
    }

    #[inline(always)]
    fn begin(&mut self, root: usize, nodes: usize) {
        self.keys.clear();
        self.nodes_left = nodes;
        self.root = root;
        self.stop = None;
    }

    #[cold]
    fn fail(&mut self, stop: Stop, at: usize) -> Option<usize> {
        self.stop = Some((stop, at));
        None
    }

    #[inline(always)]
    fn value<S: Spelling>(
        &mut self,
        spelling: &mut S,
        text: &[u8],
        token: Token,
        depth: usize,
    ) -> Option<usize> {
        let Some(nodes_left) = self.nodes_left.checked_sub(1) else {
            return self.fail(Stop::TooManyNodes, self.root);
        };
        self.nodes_left = nodes_left;
        match token {
            (at, b'"') => spelling.string(text, at),
            _ => self.other(spelling, text, token, depth),
        }
    }

    #[inline(always)]
    fn other<S: Spelling>(
        &mut self,
        spelling: &mut S,
        text: &[u8],
        (at, first): Token,
        depth: usize,
    ) -> Option<usize> {
        let end = match first {
            b'{' => return self.object(spelling, text, at, depth),
            b'[' => return self.array(spelling, text, at, depth),
            b't' => literal(text, at, b"true")?,
            b'f' => literal(text, at, b"false")?,
            b'n' => literal(text, at, b"null")?,
            _ => match number::scan_integer(text, at) {
                Some(end) => end,
                None => self.other_number(text, at)?,
            },
        };
        spelling.scalar(text, at, end)
    }

    #[inline(never)]
    fn other_number(&mut self, text: &[u8], at: usize) -> Option<usize> {
        let end = number::scan(text, at).ok()?;
        match number::is_finite(&text[at..end]) {
            true => Some(end),
            false => self.fail(Stop::NonFinite, at),
        }
    }

    fn array<S: Spelling>(
        &mut self,
        spelling: &mut S,
        text: &[u8],
        start: usize,
        depth: usize,
    ) -> Option<usize> {
        spelling.punctuation(b'[')?;
        let mut token = S::token(text, start + 1)?;
        if token.1 != b']' {
            if depth == MAX_TREE_DEPTH {
                return self.fail(Stop::TooDeep, start);
            }
            token = loop {
                match S::after_value(text, self.value(spelling, text, token, depth + 1)?)? {
                    Next::Item(next) => token = next,
                    Next::End(closer @ (_, b']')) => break closer,
                    Next::End(_) => return None,
                }
                spelling.punctuation(b',')?;
            };
        }
        spelling.punctuation(b']')?;
        Some(token.0 + 1)
    }

    fn object<S: Spelling>(
        &mut self,
        spelling: &mut S,
        text: &[u8],
        start: usize,
        depth: usize,
    ) -> Option<usize> {
        spelling.punctuation(b'{')?;
        let closer = self.members(spelling, text, start, depth, |_| false)?;
        spelling.punctuation(b'}')?;
        Some(closer + 1)
    }

    #[inline(always)]
    fn members<S: Spelling>(
        &mut self,
        spelling: &mut S,
        text: &[u8],
        start: usize,
        depth: usize,
        ends: impl Fn(&[u8]) -> bool,
    ) -> Option<usize> {
        let (mut at, mut byte) = S::token(text, start + 1)?;
        if byte == b'}' {
            return Some(at);
        }
        if depth == MAX_TREE_DEPTH {
            return self.fail(Stop::TooDeep, start);
        }
        let first_key = self.keys.len();
        let mut filter = KeyFilter::default();
        loop {
            if byte != b'"' {
                return None;
            }
            let key_start = spelling.canonical(text, at).1;
            let after_key = spelling.string(text, at)?;
            if ends(&text[at + 1..after_key - 1]) {
                break;
            }
            let (canonical, key_end) = spelling.canonical(text, after_key);
            filter.add(canonical, key_start, key_end);
            if memory::push(&mut self.keys, (key_start, key_end)).is_err() {
                return self.fail(Stop::OutOfMemory, start);
            }
            spelling.punctuation(b':')?;
            let end = self.value(spelling, text, S::after_key(text, after_key)?, depth + 1)?;
            match S::after_value(text, end)? {
                Next::Item(next) => (at, byte) = next,
                Next::End((closer, b'}')) => {
                    at = closer;
                    break;
                }
                Next::End(_) => return None,
            }
            spelling.punctuation(b',')?;
        }
        if filter.clashes & 1 == 1 {
            match repeats(spelling.canonical(text, at).0, &self.keys[first_key..]) {
                Ok(false) => {}
                Ok(true) => return self.fail(Stop::RepeatedKey, start),
                Err(_) => return self.fail(Stop::OutOfMemory, start),
            }
        }
        self.keys.truncate(first_key);
        Some(at)
    }
}

/// The end of `expected`, if that is what stands at `at`.
#[inline(always)]
pub fn literal(text: &[u8], at: usize, expected: &[u8]) -> Option<usize> {
    (items_at(text, at, expected.len())? == expected).then(|| at + expected.len())
}

/// A Bloom filter in two registers. It clears most objects of repeated keys without comparing any.
#[derive(Default)]
struct KeyFilter {
    seen: [u64; 2],
    /// The lowest bit is set if a key may have come twice.
    clashes: u64,
}

impl KeyFilter {
    /// Adds the key that lies between `start` and `end`, by its length and its ends.
    #[inline(always)]
    fn add(&mut self, text: &[u8], start: usize, end: usize) {
        let length = end - start;
        let ends = match window(text, start).zip(window(text, end.wrapping_sub(4))) {
            Some((&first, &last)) if length >= 4 => {
                u64::from(u32::from_le_bytes(first)) << 32 | u64::from(u32::from_le_bytes(last))
            }
            _ => text[start + 1].into(),
        };
        let hash = (ends ^ length as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let bits = [hash >> 58, hash >> 52 & 63];
        self.clashes |= self.seen[0] >> bits[0] & self.seen[1] >> bits[1];
        self.seen = [self.seen[0] | 1 << bits[0], self.seen[1] | 1 << bits[1]];
    }
}

/// Whether any two of `keys`, each a start and an end in `text`, are the same.
fn repeats(text: &[u8], keys: &[(usize, usize)]) -> Allocated<bool> {
    const FEW: usize = 16;
    let key = |&(start, end): &(usize, usize)| &text[start..end];
    if keys.len() <= FEW {
        let is_repeat = |n: usize| keys[..n].iter().any(|other| key(other) == key(&keys[n]));
        return Ok((1..keys.len()).any(is_repeat));
    }
    let mut seen = HashSet::with_hasher(foldhash::fast::RandomState::default());
    seen.try_reserve(keys.len())?;
    Ok(!keys.iter().all(|span| seen.insert(key(span))))
}
