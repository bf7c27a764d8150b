//! Checking records, and nothing more.

use super::{Needs, Operation, Record};
use crate::error::Result;
use crate::formats::Digest;
use crate::json::tree::Arena;
use crate::memory;

pub struct Validate {
    /// Whether to list the digests of the records that pass, which a cluster compares across its shards.
    pub lists_digests: bool,
}

impl Operation for Validate {
    type Partial = Vec<Digest>;

    fn needs(&self) -> Needs {
        Needs::Verdict
    }

    fn add(&self, digests: &mut Vec<Digest>, record: Record<'_>, _: &mut Arena) -> Result<()> {
        let digest = record.digest.filter(|_| self.lists_digests);
        Ok(digest.map_or(Ok(()), |digest| memory::push(digests, digest))?)
    }

    fn weight(digests: &Vec<Digest>) -> usize {
        size_of_val(&digests[..])
    }
}
