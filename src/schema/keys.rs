//! The wire names of all fields, numbered. They are worked out from the table at compile time.
//!
//! A member's key is looked up here before the kind of its record is known, which in `jsonb` order
//! is only at the end.

use super::table::MAX_FIELDS;
use super::{Field, Kind};
use crate::json::Writer;
use crate::memory::Allocated;

/// A name that some kind of record has for a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(u8);

/// The first field of each name, and how many there are.
const DISTINCT: ([&Field; 64], usize) = {
    let (mut found, mut count) = ([&Kind::Conversation.fields()[0]; 64], 0);
    let mut index = 0;
    while index < Kind::ALL.len() * MAX_FIELDS {
        let (fields, position) = (Kind::ALL[index / MAX_FIELDS].fields(), index % MAX_FIELDS);
        if position < fields.len() && number_among(&found, count, fields[position].key) == count {
            found[count] = &fields[position];
            count += 1;
        }
        index += 1;
    }
    (found, count)
};

/// The place of `key` among the first `count` of `fields`, or else `count`.
const fn number_among(fields: &[&Field], count: usize, key: &str) -> usize {
    let mut number = 0;
    while number < count && !fields[number].key.eq_ignore_ascii_case(key) {
        number += 1;
    }
    number
}

/// `,"key":`, padded to the size of one store.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Prefix {
    bytes: [u8; 31],
    length: u8,
}

static PREFIXES: [Prefix; Key::COUNT] = {
    let (bytes, length) = ([0; 31], 0);
    let mut prefixes = [Prefix { bytes, length }; Key::COUNT];
    let mut number = 0;
    while number < Key::COUNT {
        let text = DISTINCT.0[number].prefix.as_bytes();
        let prefix = &mut prefixes[number];
        (prefix.bytes.split_at_mut(text.len()).0).copy_from_slice(text);
        prefix.length = text.len() as u8;
        number += 1;
    }
    prefixes
};

impl Key {
    pub const COUNT: usize = DISTINCT.1;

    /// For `const` blocks, where a wrong name fails the build.
    pub const fn named(name: &str) -> Self {
        let number = number_among(&DISTINCT.0, Self::COUNT, name);
        assert!(number < Self::COUNT);
        Self(number as u8)
    }

    /// The key with this wire name, if there is one.
    #[inline(always)]
    pub fn of(name: &[u8]) -> Option<Self> {
        // Straight-line comparisons with constants, which become one jump by the length.
        macro_rules! compare {
            ($($number:literal)*) => {$(
                if $number < Self::COUNT && name == const { DISTINCT.0[$number].key.as_bytes() } {
                    return Some(Self($number));
                }
            )*};
        }
        const _: () = assert!(Key::COUNT <= 40);
        compare!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
        compare!(20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39);
        None
    }

    pub fn name(self) -> &'static str {
        static FIELDS: [&Field; 64] = DISTINCT.0;
        FIELDS[self.number()].key
    }

    #[inline(always)]
    pub(super) const fn number(self) -> usize {
        self.0 as usize
    }

    #[inline(always)]
    pub(super) const fn bit(self) -> u64 {
        1 << self.0
    }

    /// Writes `,"key":`.
    #[inline(always)]
    pub(super) fn write_prefix(self, out: &mut Writer) -> Allocated {
        let Prefix { bytes, length } = &PREFIXES[self.number()];
        out.first(bytes, (*length).into())
    }
}

/// By kind, the key of each field and the bits of them all.
static OF_KINDS: [([Key; MAX_FIELDS], u64); Kind::ALL.len()] = {
    let mut kinds = [([Key(0); MAX_FIELDS], 0); Kind::ALL.len()];
    let mut index = 0;
    while index < Kind::ALL.len() * MAX_FIELDS {
        let (kind, position) = (index / MAX_FIELDS, index % MAX_FIELDS);
        if position < Kind::ALL[kind].fields().len() {
            let key = Key::named(Kind::ALL[kind].fields()[position].key);
            kinds[kind].0[position] = key;
            kinds[kind].1 |= key.bit();
        }
        index += 1;
    }
    kinds
};

impl Kind {
    /// Its fields in wire order, each with its key.
    #[inline(always)]
    pub fn keyed_fields(self) -> impl Iterator<Item = (Key, &'static Field)> {
        OF_KINDS[self as usize].0.iter().copied().zip(self.fields())
    }

    #[inline(always)]
    pub(super) fn key_bits(self) -> u64 {
        OF_KINDS[self as usize].1
    }
}

#[test]
fn each_field_has_the_key_of_its_exact_name() {
    for (key, field) in Kind::ALL.iter().flat_map(|kind| kind.keyed_fields()) {
        assert_eq!(Key::of(field.key.as_bytes()), Some(key));
        assert_eq!(key.name(), field.key);
        assert_eq!(Key::of(field.key.to_uppercase().as_bytes()), None);
    }
}
