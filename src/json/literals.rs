//! Keeping the literals of the numbers that an edit leaves alone.
//!
//! A tree that goes through Python comes back with each fraction as a float. Where the old tree has
//! a literal of that very float in the same place, the literal stays:
//!
//! ```text
//! old       {"total":12345678901234567.89,"rate":0.50}
//! new       {"total":12345678901234568.0,"rate":0.25,"title":"Fares"}
//! restored  {"total":12345678901234567.89,"rate":0.25,"title":"Fares"}
//! ```

use super::number::{self, Number};
use super::walk;
use std::collections::HashMap;
use std::ops::Range;

/// Gives the value that `text` ends with, from `at` on, the literals of the canonical value `old`.
pub fn restore(text: &mut Vec<u8>, at: usize, old: &[u8]) {
    let mut found = Vec::new();
    search(text, at, old, &mut found);
    let Some(first) = found.first().map(|(range, _)| range.start) else {
        return;
    };
    let tail = text.split_off(first);
    let mut copied = 0;
    for (range, literal) in found {
        text.extend_from_slice(&tail[copied..range.start - first]);
        text.extend_from_slice(literal);
        copied = range.end - first;
    }
    text.extend_from_slice(&tail[copied..]);
}

/// The recursion is no deeper than `old`, which is a valid tree.
fn search<'a>(text: &[u8], at: usize, old: &'a [u8], found: &mut Vec<(Range<usize>, &'a [u8])>) {
    match (text[at], old[0]) {
        (b'{', b'{') => {
            let members = walk::members(old, 0).filter(|m| old[m.at] != b'"');
            let before: HashMap<_, _> = members.map(|m| (m.key, walk::value(old, m.at))).collect();
            for member in walk::members(text, at).take_while(|_| !before.is_empty()) {
                if let Some(old) = before.get(member.key) {
                    search(text, member.at, old, found);
                }
            }
        }
        (b'[', b'[') => {
            for (new, before) in walk::elements(text, at).zip(walk::elements(old, 0)) {
                search(text, new, walk::value(old, before), found);
            }
        }
        (b'-' | b'0'..=b'9', b'-' | b'0'..=b'9') => {
            let new = walk::value(text, at);
            if new != old && float_bits(new).is_some_and(|bits| float_bits(old) == Some(bits)) {
                found.push((at..at + new.len(), old));
            }
        }
        _ => {}
    }
}

fn float_bits(literal: &[u8]) -> Option<u64> {
    match number::value(literal) {
        Number::Float(float) => Some(float.to_bits()),
        _ => None,
    }
}
