//! The fast path: one pass that accepts a canonical tree within its limits, and nothing else.

use super::{MAX_TREE_DEPTH, MAX_TREE_NODES, number, string};
use std::collections::HashSet;

/// Why a scan stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stop {
    /// Not canonical, and perhaps not JSON.
    #[default]
    Spelling,
    RepeatedKey,
    TooDeep,
    TooManyNodes,
    NonFinite,
}

/// Scans trees. A method gives the end of what it read, or `None` and a reason in [`Scanner::stop`].
#[derive(Default)]
pub struct Scanner {
    /// The keys of every open object, as start and end.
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

    /// Scans the value at `at` as one tree.
    #[inline]
    pub fn tree(&mut self, text: &[u8], at: usize) -> Option<usize> {
        self.begin(at, MAX_TREE_NODES);
        self.value(text, at, 0)
    }

    /// Scans the object at `at` as one tree, as far as the first key that `ends` it (given without
    /// quotes). Returns the offset of that key, or else of the closing brace.
    pub fn leading_members(
        &mut self,
        text: &[u8],
        at: usize,
        ends: impl Fn(&[u8]) -> bool,
    ) -> Option<usize> {
        self.begin(at, MAX_TREE_NODES - 1);
        self.members(text, at, 0, ends)
    }

    #[inline]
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
    fn value(&mut self, text: &[u8], at: usize, depth: usize) -> Option<usize> {
        let Some(nodes_left) = self.nodes_left.checked_sub(1) else {
            return self.fail(Stop::TooManyNodes, self.root);
        };
        self.nodes_left = nodes_left;
        match *text.get(at)? {
            b'"' => string::scan(text, at),
            b'{' => self.object(text, at, depth),
            b'[' => self.array(text, at, depth),
            b't' => literal(text, at, b"true"),
            b'f' => literal(text, at, b"false"),
            b'n' => literal(text, at, b"null"),
            _ => {
                let end = number::scan(text, at).ok()?;
                if !number::is_finite(&text[at..end]) {
                    return self.fail(Stop::NonFinite, at);
                }
                Some(end)
            }
        }
    }

    fn array(&mut self, text: &[u8], start: usize, depth: usize) -> Option<usize> {
        let mut at = start + 1;
        if text.get(at) == Some(&b']') {
            return Some(at + 1);
        }
        if depth == MAX_TREE_DEPTH {
            return self.fail(Stop::TooDeep, start);
        }
        loop {
            at = self.value(text, at, depth + 1)? + 1;
            match *text.get(at - 1)? {
                b',' => {}
                b']' => return Some(at),
                _ => return None,
            }
        }
    }

    fn object(&mut self, text: &[u8], start: usize, depth: usize) -> Option<usize> {
        Some(self.members(text, start, depth, |_| false)? + 1)
    }

    #[inline(always)]
    fn members(
        &mut self,
        text: &[u8],
        start: usize,
        depth: usize,
        ends: impl Fn(&[u8]) -> bool,
    ) -> Option<usize> {
        let mut at = start + 1;
        if text.get(at) == Some(&b'}') {
            return Some(at);
        }
        if depth == MAX_TREE_DEPTH {
            return self.fail(Stop::TooDeep, start);
        }
        let first_key = self.keys.len();
        let mut filter = KeyFilter::default();
        loop {
            if text.get(at) != Some(&b'"') {
                return None;
            }
            let colon = string::scan(text, at)?;
            if ends(&text[at + 1..colon - 1]) {
                break;
            }
            if text.get(colon) != Some(&b':') {
                return None;
            }
            filter.add(text, at, colon);
            self.keys.push((at, colon));
            at = self.value(text, colon + 1, depth + 1)?;
            match *text.get(at)? {
                b',' => at += 1,
                b'}' => break,
                _ => return None,
            }
        }
        if filter.may_repeat && repeats(text, &self.keys[first_key..]) {
            return self.fail(Stop::RepeatedKey, start);
        }
        self.keys.truncate(first_key);
        Some(at)
    }
}

/// The end of `expected`, if that is what stands at `at`.
#[inline(always)]
pub fn literal(text: &[u8], at: usize, expected: &[u8]) -> Option<usize> {
    let end = at + expected.len();
    (text.get(at..end)? == expected).then_some(end)
}

/// A Bloom filter in two registers. It clears most objects of repeated keys without comparing any.
#[derive(Default)]
struct KeyFilter {
    seen: [u64; 2],
    may_repeat: bool,
}

impl KeyFilter {
    #[inline(always)]
    fn add(&mut self, text: &[u8], start: usize, end: usize) {
        // The last eight bytes before the closing quote, without any from before the key.
        let Some(&tail) = text[..end - 1].last_chunk() else {
            self.may_repeat = true;
            return;
        };
        let length = end - 1 - start;
        let tail = u64::from_le_bytes(tail) >> (8 * 8usize.saturating_sub(length));
        let hash = (tail ^ length as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let bits = [1 << (hash >> 58), 1 << (hash >> 52 & 63)];
        self.may_repeat |= (self.seen[0] & bits[0] != 0) & (self.seen[1] & bits[1] != 0);
        self.seen = [self.seen[0] | bits[0], self.seen[1] | bits[1]];
    }
}

/// Whether any two of `keys`, each a start and an end in `text`, are the same.
fn repeats(text: &[u8], keys: &[(usize, usize)]) -> bool {
    const FEW: usize = 16;
    let key = |&(start, end): &(usize, usize)| &text[start..end];
    if keys.len() <= FEW {
        return (1..keys.len()).any(|n| keys[..n].iter().any(|other| key(other) == key(&keys[n])));
    }
    let hasher = foldhash::fast::RandomState::default();
    let mut seen = HashSet::with_capacity_and_hasher(keys.len(), hasher);
    !keys.iter().all(|span| seen.insert(key(span)))
}
