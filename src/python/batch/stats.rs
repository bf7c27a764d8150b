//! The counts of some records, which merge and pickle.

use crate::batch::ops::stats::Stats;
use crate::batch::ops::{Counted, Plain};
use crate::json::{Document, Writer};
use crate::python::errors::raise;
use crate::python::ffi;
use crate::schema::Kind;
use crate::schema::table::{MESSAGE_STATUSES, ROLES};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

#[pyclass(name = "_Counts", module = "ai_sdk_conversation._core")]
pub struct Counts(pub Stats);

#[pymethods]
impl Counts {
    #[new]
    #[pyo3(signature = (json = None))]
    fn new(json: Option<&[u8]>) -> PyResult<Self> {
        let stats = match json {
            Some(json) => Stats::read(Document::parse(json)?.root()),
            None => Some(Stats::default()),
        };
        let refusal = || {
            raise::<PyValueError>("these counts are from another release of ai-sdk-conversation")
        };
        stats.map(Self).ok_or_else(refusal)
    }

    /// Takes the counts of the records that came next, which lie behind so many sources and lines.
    #[pyo3(signature = (later, sources = 0, lines = 0))]
    fn merge(&mut self, mut later: PyRefMut<'_, Self>, sources: u64, lines: u64) -> PyResult<()> {
        later.0.shift(sources, lines);
        Ok(self.0.merge(std::mem::take(&mut later.0))?)
    }

    fn json<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let mut out = Writer::default();
        self.0.write(&mut out)?;
        ffi::copied_bytes(py, &out)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        Ok((self.json(py)?,))
    }

    /// What the lists `roles`, `statuses` and `known_parts` count. A kind that is no known part has no name.
    #[staticmethod]
    fn names() -> [Vec<&'static str>; 3] {
        let kinds = Kind::ALL.iter().map(|kind| kind.tag().trim_matches('"'));
        [ROLES.into(), MESSAGE_STATUSES.into(), kinds.collect()]
    }
}
