//! Resolves repeated keys: the last value wins, in the place of the first.

use super::{Document, Value, string};
use crate::memory::{self, Allocated, push};
use hashbrown::HashMap;
use std::ops::Range;

/// An object with repeated keys.
struct Rewrite {
    object: Range<usize>,
    /// Its surviving members, in [`Plan::members`].
    members: Range<usize>,
}

#[derive(Default)]
struct Plan {
    rewrites: Vec<Rewrite>,
    /// Each a `"key":value` in the text.
    members: Vec<Range<usize>>,
}

/// A value without repeated keys, or `None` if it has none.
///
/// Finding the objects first and copying afterwards moves each byte once, however deeply they nest.
pub fn dedupe(value: Value<'_>) -> Allocated<Option<Document>> {
    let text = value.raw();
    let Plan {
        mut rewrites,
        members,
    } = Plan::of(text)?;
    if rewrites.is_empty() {
        return Ok(None);
    }
    rewrites.sort_unstable_by_key(|rewrite| rewrite.object.start);
    let mut out = memory::with_capacity(text.len())?;
    // What is left to write, last first: a separator, then a range of the text.
    let mut pending = vec![(None, 0..text.len())];
    while let Some((separator, range)) = pending.pop() {
        out.extend(separator);
        let next = rewrites.partition_point(|rewrite| rewrite.object.start < range.start);
        let Some(rewrite) = rewrites
            .get(next)
            .filter(|next| next.object.start < range.end)
        else {
            out.extend_from_slice(&text[range]);
            continue;
        };
        out.extend_from_slice(&text[range.start..rewrite.object.start]);
        push(&mut pending, (Some(b'}'), rewrite.object.end..range.end))?;
        for (index, member) in members[rewrite.members.clone()].iter().enumerate().rev() {
            push(
                &mut pending,
                (Some(if index == 0 { b'{' } else { b',' }), member.clone()),
            )?;
        }
    }
    Ok(Some(Document(out)))
}

impl Plan {
    fn of(text: &[u8]) -> Allocated<Self> {
        let mut plan = Self::default();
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
                        push(&mut keys, start..at)?;
                    }
                }
                b'{' => push(&mut open, (start, keys.len()))?,
                b'}' => {
                    let (object, first_key) = open.pop().unwrap_or_default();
                    plan.add(text, object..at, &keys[first_key..])?;
                    keys.truncate(first_key);
                }
                _ => {}
            }
        }
        Ok(plan)
    }

    fn add(&mut self, text: &[u8], object: Range<usize>, keys: &[Range<usize>]) -> Allocated {
        let first = self.members.len();
        let mut places = HashMap::with_hasher(foldhash::fast::RandomState::default());
        for (index, key) in keys.iter().enumerate() {
            let member = key.start..keys.get(index + 1).map_or(object.end, |next| next.start) - 1;
            places.try_reserve(1)?;
            let place = *places
                .entry(&text[key.clone()])
                .or_insert(self.members.len());
            match self.members.get_mut(place) {
                Some(earlier) => *earlier = member,
                None => push(&mut self.members, member)?,
            }
        }
        if places.len() == keys.len() {
            self.members.truncate(first);
            return Ok(());
        }
        let members = first..self.members.len();
        push(&mut self.rewrites, Rewrite { object, members })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_value_takes_the_first_place_at_every_level() {
        let text = br#"[{"a":{"x":1,"x":2},"b":"}","a":[{"y":1,"z":{},"y":{"q":0,"q":[]}}]},7]"#;
        let expected = br#"[{"a":[{"y":{"q":[]},"z":{}}],"b":"}"},7]"#;
        let deduped = dedupe(Value::trusted(text)).unwrap().unwrap();
        assert_eq!(deduped.as_bytes(), expected);
        assert!(dedupe(deduped.root()).unwrap().is_none());
    }
}
