//! Where the members of a record were written, so that nothing has to look for them again.

use super::Key;
use std::ops::Range;

/// Offsets are in the whole text. A member begins at the comma or the brace before its key.
pub(super) struct Members {
    pub start: usize,
    /// The keys that were written, as bits.
    pub present: u64,
    /// Those of them whose values are records that have been validated as such.
    pub validated: u64,
    /// Whether a member has a key that no record has.
    pub has_others: bool,
    /// Counted from `start`. Past 4 GiB they wrap, and the record is refused before they are read.
    spans: [[u32; 2]; Key::COUNT],
}

impl Members {
    #[inline(always)]
    pub fn new(start: usize) -> Self {
        Self {
            start,
            present: 0,
            validated: 0,
            has_others: false,
            spans: [[0; 2]; Key::COUNT],
        }
    }

    #[inline(always)]
    pub fn has(&self, key: Key) -> bool {
        self.present & key.bit() != 0
    }

    #[inline(always)]
    pub fn note(&mut self, key: Key, member: Range<usize>) {
        self.present |= key.bit();
        self.spans[key.number()] = [member.start, member.end].map(|at| (at - self.start) as u32);
    }

    /// The place of a member that is present.
    #[inline(always)]
    pub fn of(&self, key: Key) -> Range<usize> {
        let [start, end] = self.spans[key.number()];
        self.start + start as usize..self.start + end as usize
    }
}
