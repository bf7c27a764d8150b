//! Equality and hashing of canonical text by value: key order and number spelling do not count.
//!
//! Both recurse, which is safe because validated text is at most a few levels deeper than a tree.

use super::number::{self, Number};
use super::{string, walk};
use std::borrow::Cow;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::LazyLock;

pub fn equal(a: &[u8], b: &[u8]) -> bool {
    if a == b {
        return true;
    }
    match (a[0], b[0]) {
        (b'{', b'{') => {
            let (a, b) = (sorted_members(a), sorted_members(b));
            a.len() == b.len() && (a.iter().zip(&b)).all(|(a, b)| a.0 == b.0 && equal(a.1, b.1))
        }
        (b'[', b'[') => {
            let mut others = walk::elements(b, 0).map(|at| walk::value(b, at));
            let matches = |at| others.next().is_some_and(|b| equal(walk::value(a, at), b));
            walk::elements(a, 0).all(matches) && others.next().is_none()
        }
        (b'-' | b'0'..=b'9', b'-' | b'0'..=b'9') => Exact::of(a) == Exact::of(b),
        _ => false,
    }
}

fn sorted_members(object: &[u8]) -> Vec<(&[u8], &[u8])> {
    let members = walk::members(object, 0).map(|m| (m.key, walk::value(object, m.at)));
    let mut members: Vec<_> = members.collect();
    members.sort_unstable_by_key(|member| member.0);
    members
}

/// A number in the one form that every literal of its value shares.
#[derive(PartialEq, Hash)]
enum Exact<'a> {
    Integer(i64),
    Big(Cow<'a, [u8]>),
    Fraction(u64),
}

impl<'a> Exact<'a> {
    fn of(literal: &'a [u8]) -> Self {
        const LIMIT: f64 = -(i64::MIN as f64);
        match number::value(literal) {
            Number::Integer(integer) => Self::Integer(integer),
            Number::Big(digits) => Self::Big(digits.into()),
            Number::Float(float) if float.fract() != 0.0 => Self::Fraction(float.to_bits()),
            Number::Float(float) if (-LIMIT..LIMIT).contains(&float) => Self::Integer(float as i64),
            Number::Float(float) => Self::Big(format!("{float:.0}").into_bytes().into()),
        }
    }
}

/// Random for each process, so that no file can be made whose ids all collide.
static SEED: LazyLock<foldhash::quality::RandomState> = LazyLock::new(Default::default);

pub fn mix(value: impl Hash) -> u64 {
    SEED.hash_one(value)
}

#[inline]
pub fn mix_bytes(bytes: &[u8]) -> u64 {
    let mut hasher = SEED.build_hasher();
    hasher.write(bytes);
    hasher.finish()
}

pub fn hash(text: &[u8]) -> u64 {
    hash_at(text, 0).0
}

/// The hash of the value at `start`, and its end.
fn hash_at(text: &[u8], start: usize) -> (u64, usize) {
    let opener = text[start];
    if !matches!(opener, b'{' | b'[') {
        let scalar = walk::value(text, start);
        let hash = match opener {
            b'-' | b'0'..=b'9' => mix(Exact::of(scalar)),
            _ => mix_bytes(scalar),
        };
        return (hash, start + scalar.len());
    }
    let mut sum = u64::from(opener);
    let mut at = start + 1;
    while text[at] != opener + 2 {
        at += usize::from(text[at] == b',');
        let item;
        if opener == b'{' {
            let key = &text[at..string::skip(text, at)];
            (item, at) = hash_at(text, at + key.len() + 1);
            sum = sum.wrapping_add(mix((key, item)));
        } else {
            (item, at) = hash_at(text, at);
            sum = mix((sum, item));
        }
    }
    (sum, at + 1)
}
