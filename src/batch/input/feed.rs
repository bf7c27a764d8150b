//! A source whose bytes the caller makes, such as a member of a zip file.
//!
//! The caller's own thread fills it between its waits for output, so no worker ever runs the caller's code.

use std::collections::VecDeque;
use std::io::{self, Cursor, Read};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

/// How much may wait for a worker.
const AHEAD: usize = 4 << 20;

#[derive(Default)]
struct State {
    pieces: VecDeque<Cursor<Vec<u8>>>,
    size: usize,
    is_open: bool,
    /// With what went wrong, if it ended early.
    end: Option<Option<String>>,
}

#[derive(Clone, Default)]
pub struct Feed(Arc<(Mutex<State>, Condvar)>);

impl Feed {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a worker has come to it, and it has room.
    pub fn is_hungry(&self) -> bool {
        let state = self.lock();
        state.is_open && state.end.is_none() && state.size < AHEAD
    }

    pub fn give(&self, piece: Vec<u8>) {
        let mut state = self.lock();
        state.size += piece.len();
        state.pieces.push_back(Cursor::new(piece));
        self.0.1.notify_all();
    }

    pub fn end(&self, damage: Option<String>) {
        self.lock().end.get_or_insert(damage);
        self.0.1.notify_all();
    }
}

impl Read for Feed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut state = self.lock();
        state.is_open = true;
        loop {
            if let Some(piece) = state.pieces.front_mut() {
                match piece.read(buffer)? {
                    0 if !buffer.is_empty() => _ = state.pieces.pop_front(),
                    count => {
                        state.size -= count;
                        return Ok(count);
                    }
                }
            } else if let Some(damage) = state.end.clone() {
                return damage.map_or(Ok(0), |words| {
                    Err(io::Error::new(io::ErrorKind::InvalidData, words))
                });
            } else {
                state = self.0.1.wait(state).unwrap_or_else(PoisonError::into_inner);
            }
        }
    }
}
