//! Where the members of a record were written, and moving them into wire order.
//!
//! A member is its `,"key":value`. The fields go to the end, last first, so the extensions are left
//! at the front in the order in which they came:
//!
//! ```text
//! written      id    text   x-seen  type
//! text moves   id    x-seen  type   text
//! id moves     x-seen  id    type   text
//! ```

use super::Key;
use std::ops::Range;

/// Offsets are in the whole text.
pub(super) struct Members {
    pub start: usize,
    /// The keys that were written, as bits.
    pub present: u64,
    /// Those of them whose values are known to obey their rules.
    pub validated: u64,
    /// Whether a member came after one that it must precede.
    pub is_shuffled: bool,
    /// Whether nothing is known of some value.
    pub is_doubtful: bool,
    /// By key. Those that are not present hold anything.
    spans: [[usize; 2]; 64],
}

impl Default for Members {
    fn default() -> Self {
        Self {
            start: 0,
            present: 0,
            validated: 0,
            is_shuffled: false,
            is_doubtful: false,
            spans: [[0; 2]; 64],
        }
    }
}

impl Members {
    /// Begins another record.
    #[inline(always)]
    pub fn begin(&mut self, start: usize) {
        (self.start, self.present, self.validated) = (start, 0, 0);
        (self.is_shuffled, self.is_doubtful) = (false, false);
    }

    #[inline(always)]
    pub fn has(&self, key: Key) -> bool {
        self.present & key.bit() != 0
    }

    /// Notes that a member begins at `at`. `false` if its key has been there.
    #[inline(always)]
    pub fn open(&mut self, key: Key, at: usize) -> bool {
        if self.present >= key.bit() {
            self.is_shuffled = true;
            if self.has(key) {
                return false;
            }
        }
        self.present |= key.bit();
        self.spans[key.number()][0] = at;
        true
    }

    #[inline(always)]
    pub fn close(&mut self, key: Key, at: usize) {
        self.spans[key.number()][1] = at;
    }

    /// The place of a member that is present.
    #[inline(always)]
    pub fn of(&self, key: Key) -> Range<usize> {
        let [start, end] = self.spans[key.number()];
        start..end
    }

    /// Moves the members with these keys to the end of `text`, in wire order.
    #[inline(always)]
    pub fn sort(&mut self, mut keys: u64, text: &mut [u8]) {
        let (mut end, mut unsorted) = (text.len(), self.present);
        while keys != 0 {
            let key = Key::last_of(keys);
            (keys, unsorted) = (keys ^ key.bit(), unsorted ^ key.bit());
            if self.of(key).end != end {
                self.move_back(key, &mut text[..end], unsorted);
            }
            end = self.of(key).start;
        }
    }

    /// Moves a member to the end of `text`, which holds it and the `others`.
    #[inline(always)]
    pub fn move_back(&mut self, key: Key, text: &mut [u8], mut others: u64) {
        let Range { start, end } = self.of(key);
        rotate_left(&mut text[start..], end - start);
        self.spans[key.number()] = [text.len() - (end - start), text.len()];
        while others != 0 {
            let span = &mut self.spans[others.trailing_zeros() as usize % 64];
            if span[0] > start {
                *span = span.map(|at| at - (end - start));
            }
            others &= others - 1;
        }
    }
}

/// Most often a long member changes places with a short one, which waits in registers.
#[inline(always)]
fn rotate_left(text: &mut [u8], first: usize) {
    const SHORT: usize = 32;
    let second = text.len() - first;
    if second <= SHORT
        && let (Some(&head), Some(tail)) = (text.first_chunk::<SHORT>(), text.last_chunk::<SHORT>())
    {
        let mut ends = [0; 2 * SHORT];
        ends[..SHORT].copy_from_slice(tail);
        ends[SHORT..].copy_from_slice(&head);
        text.copy_within(..first, second);
        return text[..SHORT].copy_from_slice(&ends[SHORT - second..][..SHORT]);
    }
    text.rotate_left(first);
}

#[test]
fn a_rotation_is_the_librarys() {
    for (length, first) in
        (0..100).flat_map(|length| (0..=length).map(move |first| (length, first)))
    {
        let mut text: Vec<u8> = (0..length).collect();
        let mut expected = text.clone();
        rotate_left(&mut text, first.into());
        expected.rotate_left(first.into());
        assert_eq!(text, expected);
    }
}
