//! What comes of one chunk.

use crate::error::Error;
use crate::redact::Counts;
use std::collections::BTreeMap;

/// A bad record.
pub struct Fault {
    /// Its place in the chunk, from 1.
    pub number: u64,
    pub line: usize,
    pub error: Error,
    /// What to keep among the rejects.
    pub text: Vec<u8>,
}

/// What every operation reports.
#[derive(Default)]
pub struct Summary {
    pub source: usize,
    pub progress: u64,
    pub line_breaks: Option<usize>,
    /// How many records the chunk has, good or bad.
    pub records: u64,
    /// How many of each format were good.
    pub valid: BTreeMap<&'static str, u64>,
    /// How many of those were not selected.
    pub skipped: u64,
    pub redactions: Counts,
    pub faults: Vec<Fault>,
    /// How many of those may really be several records.
    pub unsplit: u64,
    /// More for the rejects, of a record too large that an earlier chunk has reported.
    pub overflow: Vec<u8>,
    /// Whether the limit has been reached, so that nothing after this counts.
    pub is_last: bool,
}

pub struct Output<P> {
    pub summary: Summary,
    pub partial: P,
    /// Roughly how much memory both hold.
    pub(super) weight: usize,
}

impl Summary {
    pub(super) fn weight(&self) -> usize {
        let faults = self.faults.iter().map(|fault| 512 + fault.text.len());
        1024 + self.overflow.len() + faults.sum::<usize>()
    }
}
