//! Finding strings in a value by their key or their text, in one pass.

use super::patch::Step;
use super::{Cursor, Str, Type, Value};

/// Picks the strings under one of `keys`, and the strings and keys whose canonical JSON holds one
/// of `needles`, in any ASCII case.
pub struct Sieve {
    keys: Vec<String>,
    needles: Vec<String>,
    /// By `slot`, whether a needle may begin with those bytes.
    starts: Box<[bool; 1 << 15]>,
}

/// A string that was picked.
pub struct Hit<'a, 'path> {
    pub path: &'path [Step<'a>],
    /// Whether it is the last key of the path, rather than the value there.
    pub is_key: bool,
    pub string: Str<'a>,
    /// The object or array that holds it.
    pub container: Value<'a>,
}

/// Five bits of each of the first three bytes, which are the same in either case.
fn slot(bytes: &[u8]) -> usize {
    let bits = |index: usize| usize::from(bytes[index] & 31);
    bits(0) << 10 | bits(1) << 5 | bits(2)
}

impl Sieve {
    /// `None` if a needle has fewer than three bytes.
    pub fn new(keys: Vec<String>, needles: Vec<String>) -> Option<Self> {
        let mut starts = Box::new([false; 1 << 15]);
        for needle in &needles {
            starts[slot(needle.as_bytes().get(..3)?)] = true;
        }
        Some(Self {
            keys,
            needles,
            starts,
        })
    }

    /// Reports what it picks in a valid record, in the order of the text.
    pub fn search<'a, E>(
        &self,
        record: Value<'a>,
        report: &mut impl FnMut(Hit<'a, '_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.container(&mut record.cursor(), &mut Vec::new(), report)
    }

    fn container<'a, E>(
        &self,
        cursor: &mut Cursor<'a>,
        path: &mut Vec<Step<'a>>,
        report: &mut impl FnMut(Hit<'a, '_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let container = cursor.peek();
        for index in 0.. {
            let step = match container.of_type() {
                Type::Object => cursor.next_key().map(Step::Key),
                _ => cursor.next_element().then_some(Step::Index(index)),
            };
            let Some(step) = step else { break };
            path.push(step);
            let mut pick = |string, is_key| {
                report(Hit {
                    path,
                    is_key,
                    string,
                    container,
                })
            };
            if let Step::Key(key) = step
                && self.has_needle(key)
            {
                pick(key, true)?;
            }
            match cursor.peek().of_type() {
                Type::Object | Type::Array => self.container(cursor, path, report)?,
                Type::String => {
                    let string = Str::trusted(cursor.skip());
                    if self.has_key(step) || self.has_needle(string) {
                        pick(string, false)?;
                    }
                }
                _ => _ = cursor.skip(),
            }
            path.pop();
        }
        Ok(())
    }

    fn has_needle(&self, string: Str<'_>) -> bool {
        let text = string.raw();
        let begins = |rest: &[u8], needle: &String| {
            let head = rest.get(..needle.len());
            head.is_some_and(|head| head.eq_ignore_ascii_case(needle.as_bytes()))
        };
        text.windows(3).enumerate().any(|(at, window)| {
            self.starts[slot(window)] && self.needles.iter().any(|each| begins(&text[at..], each))
        })
    }

    fn has_key(&self, step: Step<'_>) -> bool {
        matches!(step, Step::Key(key) if self.keys.iter().any(|each| key == each.as_str()))
    }
}
