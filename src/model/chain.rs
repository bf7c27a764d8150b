//! A hash chain over messages, with which a store compares histories without reading them.
//!
//! Version 1: the link of no messages is 32 zero bytes, and each next link is the SHA-256 of the one
//! before and the message's canonical JSON. Stores keep these, so the rule may never change.

use super::Message;
use sha2::{Digest, Sha256};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub type Link = [u8; 32];

/// The links after each of a segment's first messages, as far as they have been asked for.
/// A segment always follows the same messages, so they hold for every list that shares it.
#[derive(Default)]
pub struct Chain(Mutex<Vec<Link>>);

impl Chain {
    fn links(&self) -> MutexGuard<'_, Vec<Link>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The link after `messages`, which begin the segment and follow the link `before`.
    pub fn after(&self, before: Link, messages: &[Message]) -> Link {
        let mut links = self.links();
        for message in messages.iter().skip(links.len()) {
            let previous = links.last().unwrap_or(&before);
            let link = Sha256::new_with_prefix(previous).chain_update(message.json());
            links.push(link.finalize().into());
        }
        messages
            .len()
            .checked_sub(1)
            .map_or(before, |last| links[last])
    }

    /// How many links are known.
    pub fn known(&self) -> usize {
        self.links().len()
    }

    /// What is known of segments that are joined, each cut to a length.
    pub fn joined<'a>(pieces: impl Iterator<Item = (&'a Self, usize)>) -> Self {
        let mut joined = Vec::new();
        for (chain, length) in pieces {
            let links = chain.links();
            joined.extend_from_slice(&links[..length.min(links.len())]);
            if links.len() < length {
                break;
            }
        }
        Self(Mutex::new(joined))
    }
}
