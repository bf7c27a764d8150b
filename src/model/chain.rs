//! A hash chain over messages, with which a store compares histories without reading them.
//!
//! Version 1: the link of no messages is 32 zero bytes, and each next link is the SHA-256 of the one
//! before and the message's canonical JSON. Stores keep these, so the rule may never change.

use super::Message;
use crate::memory::{self, Allocated};
use once_cell::race::OnceBox;
use sha2::{Digest, Sha256};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

pub type Link = [u8; 32];

pub fn link_after(before: Link, message: &Message) -> Link {
    let link = Sha256::new_with_prefix(before).chain_update(message.json());
    link.finalize().into()
}

/// Consecutive links, as far as they have been asked for.
///
/// It has no lock, which a fork could inherit. Threads that work at once write the same values.
#[derive(Default)]
pub struct Chain {
    links: OnceBox<Vec<[AtomicU64; 4]>>,
    known: AtomicUsize,
}

impl Chain {
    pub fn known(&self) -> usize {
        self.known.load(Ordering::Acquire)
    }

    pub fn get(&self, index: usize) -> Option<Link> {
        let words = (index < self.known())
            .then(|| self.links.get())??
            .get(index)?;
        let words = (words.each_ref()).map(|word| word.load(Ordering::Relaxed).to_ne_bytes());
        words.as_flattened().try_into().ok()
    }

    /// Notes `links` from `index` on, which is no further than is known. It has room for `length`.
    pub fn extend(
        &self,
        length: usize,
        index: usize,
        links: impl Iterator<Item = Link>,
    ) -> Allocated {
        let mut links = links.peekable();
        if links.peek().is_none() {
            return Ok(());
        }
        let empty = || memory::collect((0..length).map(|_| Default::default())).map(Box::new);
        let mut known = index;
        for (words, link) in self.links.get_or_try_init(empty)?[index..]
            .iter()
            .zip(links)
        {
            for (word, &bytes) in words.iter().zip(link.as_chunks().0) {
                word.store(u64::from_ne_bytes(bytes), Ordering::Relaxed);
            }
            known += 1;
        }
        self.known.fetch_max(known, Ordering::AcqRel);
        Ok(())
    }
}
