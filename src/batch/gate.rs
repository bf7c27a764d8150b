//! What depends on the records before: dropping duplicates, and stopping at a limit.
//!
//! Workers read their chunks side by side, and then pass the gate one by one, in input order. So the
//! same records get through for any number of workers.

use crate::formats::Digest;
use crate::memory::Allocated;
use hashbrown::HashSet;
use std::sync::{Condvar, Mutex, PoisonError};

pub struct Gate {
    pub drops_duplicates: bool,
    state: Mutex<State>,
    is_free: Condvar,
}

pub struct State {
    /// The number of the chunk whose turn it is.
    turn: u64,
    seen: HashSet<Digest, foldhash::fast::RandomState>,
    /// How many more may pass.
    left: u64,
}

impl Gate {
    /// Duplicates are dropped if there is a list of those `seen`, which on a cluster earlier shards fill.
    pub fn new(seen: Option<&[Digest]>, limit: Option<u64>) -> Allocated<Option<Self>> {
        let mut state = State {
            turn: 0,
            seen: HashSet::default(),
            left: limit.unwrap_or(u64::MAX),
        };
        state.seen.try_reserve(seen.unwrap_or_default().len())?;
        state.seen.extend(seen.unwrap_or_default());
        Ok((seen.is_some() || limit.is_some()).then(|| Self {
            drops_duplicates: seen.is_some(),
            state: state.into(),
            is_free: Condvar::new(),
        }))
    }

    /// Waits for the turn of a chunk. Each chunk must come, once.
    pub(super) fn pass<T>(&self, chunk: u64, decide: impl FnOnce(&mut State) -> T) -> T {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.is_free.wait_while(state, |state| state.turn != chunk);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        state.turn += 1;
        self.is_free.notify_all();
        decide(&mut state)
    }
}

impl State {
    pub(super) fn is_shut(&self) -> bool {
        self.left == 0
    }

    pub(super) fn admits(&mut self, digest: Option<Digest>) -> Allocated<bool> {
        self.seen.try_reserve(usize::from(digest.is_some()))?;
        let is_new = digest.is_none_or(|digest| self.seen.insert(digest));
        self.left -= u64::from(is_new);
        Ok(is_new)
    }
}
