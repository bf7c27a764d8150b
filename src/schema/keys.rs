//! The wire names of all fields, numbered so that every kind has its own in ascending order. They
//! are worked out from the table at compile time.
//!
//! A member's place in wire order is so known before the kind of its record is, which in `jsonb`
//! order is only at the end.

use super::table::MAX_FIELDS;
use super::{Field, Kind};
use crate::json::Writer;
use crate::json::string::common_length;
use crate::memory::Allocated;

/// A name that some kind of record has for a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(u8);

/// A field of each name, in order.
struct Names {
    fields: [&'static Field; 64],
    count: usize,
}

impl Names {
    /// The number of `key`, or else `count`.
    const fn number(&self, key: &str) -> usize {
        let mut number = 0;
        while number < self.count && !self.fields[number].key.eq_ignore_ascii_case(key) {
            number += 1;
        }
        number
    }
}

/// Takes each name as it is first met, then moves any that stands too early behind its predecessor,
/// until none does. Two kinds that order the same names differently would fail the build here.
const NAMES: Names = {
    let fields = [&Kind::Conversation.fields()[0]; 64];
    let (mut names, mut kind, mut has_moved) = (Names { fields, count: 0 }, 0, false);
    while kind < Kind::ALL.len() {
        let (fields, mut position, mut least) = (Kind::ALL[kind].fields(), 0, 0);
        while position < fields.len() {
            let mut number = names.number(fields[position].key);
            if number == names.count {
                names.fields[number] = &fields[position];
                names.count += 1;
            }
            while number < least {
                names.fields.swap(number, number + 1);
                (number, has_moved) = (number + 1, true);
            }
            (position, least) = (position + 1, number);
        }
        kind += 1;
        if kind == Kind::ALL.len() && has_moved {
            (kind, has_moved) = (0, false);
        }
    }
    names
};

/// `,"key":`, padded to the size of one store.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Prefix {
    bytes: [u8; 32],
    length: u8,
}

/// As many as a set of keys has bits, so that looking one up needs no check.
static PREFIXES: [Prefix; 64] = {
    let (bytes, length) = ([0; 32], 0);
    let mut prefixes = [Prefix { bytes, length }; 64];
    let mut number = 0;
    while number < NAMES.count {
        let (text, prefix) = (
            NAMES.fields[number].prefix.as_bytes(),
            &mut prefixes[number],
        );
        (prefix.bytes.split_at_mut(text.len()).0).copy_from_slice(text);
        prefix.length = text.len() as u8;
        number += 1;
    }
    prefixes
};

/// Where [`GUESSES`] has the key that begins with these four bytes after its opening quote.
/// With this factor no two beginnings share a slot, which a test holds.
#[inline(always)]
const fn guess_slot(start: [u8; 4]) -> usize {
    (u32::from_le_bytes(start).wrapping_mul(0x9e5c_18c9) >> 24) as usize
}

/// Of the keys that share a slot, the shortest has it.
static GUESSES: [Key; 256] = {
    let (mut guesses, mut lengths, mut number) = ([Key(0); 256], [usize::MAX; 256], 0);
    while number < NAMES.count {
        let prefix = NAMES.fields[number].prefix.as_bytes();
        let slot = guess_slot(*prefix.split_at(2).1.first_chunk().unwrap());
        if prefix.len() < lengths[slot] {
            (guesses[slot], lengths[slot]) = (Key(number as u8), prefix.len());
        }
        number += 1;
    }
    guesses
};

impl Key {
    /// For `const` blocks, where a wrong name fails the build.
    pub const fn named(name: &str) -> Self {
        let number = NAMES.number(name);
        assert!(number < NAMES.count);
        Self(number as u8)
    }

    /// The key with this wire name, if there is one.
    #[inline(always)]
    pub fn of(name: &[u8]) -> Option<Self> {
        // Straight-line comparisons with constants, which become one jump by the length.
        macro_rules! compare {
            ($($number:literal)*) => {$(
                if $number < NAMES.count && name == const { NAMES.fields[$number].key.as_bytes() } {
                    return Some(Self($number));
                }
            )*};
        }
        const _: () = assert!(NAMES.count <= 40);
        compare!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
        compare!(20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39);
        None
    }

    /// The key whose `"key":` begins `text`, and the length of that. It is one guess and one
    /// comparison, so it misses some rare keys, which [`Key::of`] finds.
    #[inline(always)]
    pub(super) fn guess(text: &[u8; 16]) -> Option<(Self, usize)> {
        let key = GUESSES[guess_slot([text[1], text[2], text[3], text[4]])];
        let Prefix { bytes, length } = &PREFIXES[key.number()];
        let expected = bytes[1..].first_chunk().expect("inside the padding");
        let length = usize::from(*length) - 1;
        (common_length(text, expected) >= length).then_some((key, length))
    }

    pub fn name(self) -> &'static str {
        static FIELDS: [&Field; 64] = NAMES.fields;
        FIELDS[self.number()].key
    }

    /// The last in wire order of a set of keys, which is not empty.
    #[inline(always)]
    pub(super) fn last_of(bits: u64) -> Self {
        Self(bits.ilog2() as u8)
    }

    #[inline(always)]
    pub(super) const fn number(self) -> usize {
        self.0 as usize % 64
    }

    #[inline(always)]
    pub(super) const fn bit(self) -> u64 {
        1 << self.number()
    }

    /// Writes `,"key":`.
    #[inline(always)]
    pub(super) fn write_prefix(self, out: &mut Writer) -> Allocated {
        let Prefix { bytes, length } = &PREFIXES[self.number()];
        out.first(bytes, (*length).into())
    }
}

#[derive(Clone, Copy)]
struct KeysOfKind {
    keys: [Key; MAX_FIELDS],
    bits: u64,
}

static OF_KINDS: [KeysOfKind; Kind::ALL.len()] = {
    let (keys, bits) = ([Key(0); MAX_FIELDS], 0);
    let (mut kinds, mut index) = ([KeysOfKind { keys, bits }; Kind::ALL.len()], 0);
    while index < Kind::ALL.len() * MAX_FIELDS {
        let (kind, position) = (index / MAX_FIELDS, index % MAX_FIELDS);
        if position < Kind::ALL[kind].fields().len() {
            let key = Key::named(Kind::ALL[kind].fields()[position].key);
            assert!(key.bit() > kinds[kind].bits, "the keys of a kind ascend");
            kinds[kind].keys[position] = key;
            kinds[kind].bits |= key.bit();
        }
        index += 1;
    }
    kinds
};

impl Kind {
    /// One of its fields with its key, for `const` blocks.
    pub const fn keyed_field(self, position: usize) -> Option<(Key, &'static Field)> {
        if position >= self.fields().len() {
            return None;
        }
        let field = &self.fields()[position];
        Some((Key::named(field.key), field))
    }

    /// Its fields in wire order, each with its key.
    #[inline(always)]
    pub fn keyed_fields(self) -> impl Iterator<Item = (Key, &'static Field)> {
        (OF_KINDS[self as usize].keys.iter().copied()).zip(self.fields())
    }

    #[inline(always)]
    pub(super) fn key_bits(self) -> u64 {
        OF_KINDS[self as usize].bits
    }
}

#[test]
fn each_field_has_the_key_of_its_exact_name() {
    for (key, field) in Kind::ALL.iter().flat_map(|kind| kind.keyed_fields()) {
        assert_eq!(Key::of(field.key.as_bytes()), Some(key));
        assert_eq!(key.name(), field.key);
        assert_eq!(Key::of(field.key.to_uppercase().as_bytes()), None);
        let guess =
            |name: &str| Key::guess(format!("\"{name}\":{:16}", 1).as_bytes().first_chunk()?);
        let expected = Some((key, field.key.len() + 3));
        let is_rare = field.rule.is_optional() || field.key == "namespace";
        assert!(
            guess(field.key) == expected || (is_rare && guess(field.key).is_none()),
            "{field:?}"
        );
        assert_eq!(guess(&format!("{}_", field.key)), None);
    }
}
