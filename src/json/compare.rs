//! Equality and hashing of canonical text by value: key order and number spelling do not count.
//!
//! Both recurse, which is safe because validated text is at most a few levels deeper than a tree.

use super::number::{self, Number};
use super::{Cursor, Str, Type, Value};
use crate::memory::{self, Allocated};
use once_cell::race::OnceBox;
use std::borrow::Cow;
use std::hash::{BuildHasher, Hash, Hasher};

pub fn equal(a: Value<'_>, b: Value<'_>) -> Allocated<bool> {
    equal_texts(a.raw(), b.raw())
}

/// The same for callers that know where each value ends.
pub(crate) fn equal_texts(a: &[u8], b: &[u8]) -> Allocated<bool> {
    if a == b {
        return Ok(true);
    }
    let (left, right) = (Value::trusted(a), Value::trusted(b));
    match (left.of_type(), right.of_type()) {
        (Type::Object, Type::Object) => {
            let (left, right) = (sorted_members(left)?, sorted_members(right)?);
            if left.len() != right.len() {
                return Ok(false);
            }
            for (a, b) in left.into_iter().zip(right) {
                if a.0 != b.0 || !equal_texts(a.1, b.1)? {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        (Type::Array, Type::Array) => {
            let (mut left, mut right) = (left.cursor(), right.cursor());
            loop {
                match (left.next_element(), right.next_element()) {
                    (true, true) if equal_texts(left.skip(), right.skip())? => {}
                    (has_more, other_has_more) => return Ok(!has_more && !other_has_more),
                }
            }
        }
        (Type::Number, Type::Number) => Ok(Exact::of(a) == Exact::of(b)),
        _ => Ok(false),
    }
}

fn sorted_members(object: Value<'_>) -> Allocated<Vec<(Str<'_>, &[u8])>> {
    let mut cursor = object.cursor();
    let members = std::iter::from_fn(|| Some((cursor.next_key()?, cursor.skip())));
    let mut members = memory::collect(members)?;
    members.sort_unstable_by_key(|member| member.0);
    Ok(members)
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
#[inline(always)]
fn seed() -> &'static foldhash::quality::RandomState {
    static SEED: OnceBox<foldhash::quality::RandomState> = OnceBox::new();
    SEED.get_or_init(Box::default)
}

pub fn mix(value: impl Hash) -> u64 {
    seed().hash_one(value)
}

#[inline]
pub fn mix_bytes(bytes: &[u8]) -> u64 {
    let mut hasher = seed().build_hasher();
    hasher.write(bytes);
    hasher.finish()
}

pub fn hash(value: Value<'_>) -> u64 {
    hash_next(&mut value.cursor())
}

fn hash_next(cursor: &mut Cursor<'_>) -> u64 {
    let of_type = cursor.peek().of_type();
    let mut sum = of_type as u64;
    match of_type {
        Type::Object => {
            while let Some(key) = cursor.next_key() {
                sum = sum.wrapping_add(mix((key, hash_next(cursor))));
            }
        }
        Type::Array => {
            while cursor.next_element() {
                sum = mix((sum, hash_next(cursor)));
            }
        }
        Type::Number => sum = mix(Exact::of(cursor.skip())),
        _ => sum = mix_bytes(cursor.skip()),
    }
    sum
}
