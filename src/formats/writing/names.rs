//! Ids of calls and names of tools that a provider takes. Each follows from those before it alone, so
//! a request begins as the last one did, and the provider's cache holds.

use crate::formats::reading::Ids;
use crate::json::tree::{Arena, Map, Text, text};
use sha2::{Digest, Sha256};

pub const MAX_NAME: usize = 64;

/// Whether it is 1 to `max` letters, digits, underscores and dashes.
pub fn is_plain(name: Text<'_>, max: usize) -> bool {
    (1..=max).contains(&name.body().len()) && name.body().bytes().all(is_plain_byte)
}

fn is_plain_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

/// Makes plain names that differ from each other, and from those that are reserved.
pub struct Renamer<'a> {
    arena: &'a Arena,
    max: usize,
    taken: Ids<'a>,
    given: Map<Text<'a>, Text<'a>>,
}

impl<'a> Renamer<'a> {
    pub fn new(arena: &'a Arena, max: usize) -> Self {
        Self {
            arena,
            max,
            taken: Ids::new(arena, "_"),
            given: Map::default(),
        }
    }

    /// Whether it was free.
    pub fn reserve(&mut self, name: Text<'a>) -> bool {
        self.taken.reserve(name)
    }

    /// The same name for the same `original`.
    pub fn renamed(&mut self, original: Text<'a>) -> Text<'a> {
        // Room for a number after it.
        let room = self.max - 8;
        *self.given.entry(original, || {
            let plain = |(point, _)| {
                u8::try_from(point)
                    .ok()
                    .filter(|&byte| is_plain_byte(byte))
                    .unwrap_or(b'_')
            };
            let start: String = original
                .points()
                .take(room + 1)
                .map(plain)
                .map(char::from)
                .collect();
            let lead = if start.starts_with(|first: char| first == '-' || first.is_ascii_digit()) {
                "_"
            } else {
                ""
            };
            let hash = Sha256::digest(original.body());
            self.taken.take(
                match start.len() > room || start.bytes().all(|byte| byte == b'_') {
                    true => text!(
                        self.arena,
                        "{lead}{}_{:08x}",
                        &start[..start.len().min(room - 9)],
                        u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]])
                    ),
                    false => text!(self.arena, "{lead}{start}"),
                },
            )
        })
    }
}
