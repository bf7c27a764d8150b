//! Filling feeds from Python iterators of bytes.

use crate::batch::input::Feed;
use crate::memory;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyIterator};
use std::collections::VecDeque;

/// Those that have not ended, in the order of their sources.
#[derive(Default)]
pub struct Feeds(VecDeque<(Feed, Py<PyIterator>)>);

impl Feeds {
    /// `pieces` raises ValueError where its file is damaged.
    pub fn add(&mut self, pieces: Bound<'_, PyIterator>) -> Feed {
        let feed = Feed::default();
        self.0.push_back((feed.clone(), pieces.unbind()));
        feed
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Tops up those that workers have come to, which are among the first `open`.
    pub fn fill(&mut self, py: Python<'_>, open: usize) -> PyResult<()> {
        for index in (0..open.min(self.0.len())).rev() {
            while let Some((feed, pieces)) = self.0.get(index).filter(|(feed, _)| feed.is_hungry())
            {
                match pieces.bind(py).clone().next() {
                    Some(Ok(piece)) => {
                        feed.give(memory::concat(&[piece.cast::<PyBytes>()?.as_bytes()])?);
                        continue;
                    }
                    Some(Err(error)) if error.is_instance_of::<PyValueError>(py) => {
                        feed.end(Some(error.value(py).to_string()))
                    }
                    Some(Err(error)) => return Err(error),
                    None => feed.end(None),
                }
                self.0.remove(index);
            }
        }
        Ok(())
    }
}

impl Drop for Feeds {
    /// Lets go the workers that wait for them.
    fn drop(&mut self) {
        self.0
            .iter()
            .for_each(|(feed, _)| feed.end(Some("the run has ended".into())));
    }
}
