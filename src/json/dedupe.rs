//! Resolves repeated keys: the last value wins, in the place of the first.

use super::{scan, string};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

/// An object with repeated keys.
struct Rewrite {
    end: usize,
    /// Each surviving `"key":value`, in order.
    members: Vec<Range<usize>>,
}

/// Respelled `text` without repeated keys, or `None` if it has none.
///
/// Finding the objects first and copying afterwards moves each byte once, however deeply they nest.
pub fn dedupe(text: &[u8]) -> Option<Vec<u8>> {
    let rewrites = find_rewrites(text);
    if rewrites.is_empty() {
        return None;
    }
    let mut out = Vec::with_capacity(text.len());
    // What is left to write, last first: a separator, then a range of the text.
    let mut pending = vec![(None, 0..text.len())];
    while let Some((separator, range)) = pending.pop() {
        out.extend(separator);
        let Some((&start, rewrite)) = rewrites.range(range.clone()).next() else {
            out.extend_from_slice(&text[range]);
            continue;
        };
        out.extend_from_slice(&text[range.start..start]);
        pending.push((Some(b'}'), rewrite.end..range.end));
        for (index, member) in rewrite.members.iter().enumerate().rev() {
            pending.push((Some(if index == 0 { b'{' } else { b',' }), member.clone()));
        }
    }
    Some(out)
}

fn find_rewrites(text: &[u8]) -> BTreeMap<usize, Rewrite> {
    let mut rewrites = BTreeMap::new();
    let mut keys = Vec::new();
    // For each open object, its start and where its keys begin in `keys`.
    let mut open = Vec::new();
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        let start = at;
        at += 1;
        match byte {
            b'"' => {
                at = string::skip(text, start);
                if text.get(at) == Some(&b':') {
                    keys.push((start, at));
                }
            }
            b'{' => open.push((start, keys.len())),
            b'}' => {
                let (object, first_key) = open.pop().unwrap_or_default();
                if scan::repeats(text, &keys[first_key..]) {
                    let members = survivors(text, &keys[first_key..], at);
                    rewrites.insert(object, Rewrite { end: at, members });
                }
                keys.truncate(first_key);
            }
            _ => {}
        }
    }
    rewrites
}

fn survivors(text: &[u8], keys: &[(usize, usize)], object_end: usize) -> Vec<Range<usize>> {
    let mut members = Vec::new();
    let mut places = HashMap::with_hasher(foldhash::fast::RandomState::default());
    for (index, &(start, colon)) in keys.iter().enumerate() {
        let member = start..keys.get(index + 1).map_or(object_end, |next| next.0) - 1;
        let place = *places.entry(&text[start..colon]).or_insert(members.len());
        match members.get_mut(place) {
            Some(earlier) => *earlier = member,
            None => members.push(member),
        }
    }
    members
}

#[cfg(test)]
mod tests {
    use super::dedupe;

    #[test]
    fn the_last_value_takes_the_first_place_at_every_level() {
        let text = br#"[{"a":{"x":1,"x":2},"b":"}","a":[{"y":1,"z":{},"y":{"q":0,"q":[]}}]},7]"#;
        let expected = br#"[{"a":[{"y":{"q":[]},"z":{}}],"b":"}"},7]"#;
        assert_eq!(dedupe(text).unwrap(), expected);
        assert_eq!(dedupe(expected), None);
    }
}
