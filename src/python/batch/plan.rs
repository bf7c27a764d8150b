//! What Python asks of a run.

use super::feeds::Feeds;
use crate::batch::input::{Reads, Source};
use crate::batch::{self, Gate};
use crate::formats::OWN;
use crate::python::codec::limit;
use crate::python::find::Filter;
use crate::python::formats::format_named;
use crate::python::redact::Redactor;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyIterator, PyString};
use std::path::PathBuf;

#[derive(FromPyObject)]
pub struct Shard<'py> {
    pub name: Bound<'py, PyString>,
    path: Option<PathBuf>,
    is_named_lines: bool,
    span: Option<(u64, u64)>,
    pieces: Option<Bound<'py, PyIterator>>,
}

impl Shard<'_> {
    pub fn source(&self, feeds: &mut Feeds) -> Source {
        Source {
            path: self.path.clone(),
            is_named_lines: self.is_named_lines,
            feed: self.pieces.clone().map(|pieces| feeds.add(pieces)),
            range: self.span.map(|(start, end)| start..end),
        }
    }
}

/// `batch._reading.Plan` says what these are.
#[derive(FromPyObject)]
pub struct Plan<'py> {
    pub shards: Vec<Shard<'py>>,
    pub workers: usize,
    format: String,
    max_bytes: i128,
    keeps_rejects: bool,
    filter: Option<Bound<'py, Filter>>,
    seen: Option<Bound<'py, PyBytes>>,
    limit: Option<u64>,
    redactor: Option<Bound<'py, Redactor>>,
}

impl Plan<'_> {
    pub fn native(&self) -> PyResult<batch::Plan> {
        Ok(batch::Plan {
            reads: match self.format.as_str() {
                OWN => Reads::Snapshots,
                "auto" => Reads::Any,
                name => Reads::Format(format_named(name)?),
            },
            max_bytes: limit(self.max_bytes)?,
            keeps_rejects: self.keeps_rejects,
            filter: self.filter.as_ref().map(|filter| filter.get().0.clone()),
            gate: Gate::new(
                self.seen.as_ref().map(|seen| seen.as_bytes().as_chunks().0),
                self.limit,
            )?,
            redactor: self
                .redactor
                .as_ref()
                .map(|redactor| redactor.get().0.clone()),
        })
    }
}
