//! What came of one chunk, as Python objects.

use super::arrow::Rows;
use super::stats::Counts;
use crate::batch::ops::load::Loaded;
use crate::batch::ops::{rows, stats, write};
use crate::batch::{Fault, Output};
use crate::error::Code;
use crate::formats::{Digest, OWN};
use crate::memory;
use crate::model::Record;
use crate::python::classes::view_of;
use crate::python::{errors, ffi};
use crate::redact::Kind;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};
use std::collections::BTreeMap;

/// The partial result of an operation.
pub trait Partial {
    fn into_python(self, py: Python<'_>) -> PyResult<Py<PyAny>>;
}

#[pyclass(name = "_Step", module = "ai_sdk_conversation._core", frozen, get_all)]
pub struct Step {
    shard: usize,
    progress: u64,
    line_breaks: Option<usize>,
    records: u64,
    valid: BTreeMap<&'static str, u64>,
    skipped: u64,
    redactions: BTreeMap<&'static str, u64>,
    names_left: u64,
    faults: Py<PyList>,
    unsplit: u64,
    overflow: Py<PyBytes>,
    partial: Py<PyAny>,
}

impl Step {
    pub fn new(py: Python<'_>, output: Output<impl Partial>) -> PyResult<Self> {
        let (summary, faults) = (output.summary, ffi::empty_list(py)?);
        for Fault {
            number,
            line,
            error,
            text,
        } in summary.faults
        {
            if error.code == Code::OutOfMemory {
                return Err(error.into());
            }
            let (value, text) = (
                errors::exception(py, &error)?.unbind(),
                ffi::copied_bytes(py, &text)?.unbind(),
            );
            faults.append(Found {
                number,
                line,
                value,
                format: OWN,
                text,
            })?;
        }
        let redactions = Kind::ALL
            .map(Kind::name)
            .into_iter()
            .zip(summary.redactions.replaced);
        Ok(Self {
            shard: summary.source,
            progress: summary.progress,
            line_breaks: summary.line_breaks,
            records: summary.records,
            valid: summary.valid,
            skipped: summary.skipped,
            redactions: redactions.filter(|&(_, count)| count > 0).collect(),
            names_left: summary.redactions.names_left,
            faults: faults.unbind(),
            unsplit: summary.unsplit,
            overflow: ffi::copied_bytes(py, &summary.overflow)?.unbind(),
            partial: output.partial.into_python(py)?,
        })
    }
}

/// A bad record, or one that was loaded.
#[pyclass(
    name = "_FoundRecord",
    module = "ai_sdk_conversation._core",
    frozen,
    get_all
)]
pub struct Found {
    /// Its place in the chunk, from 1.
    number: u64,
    line: usize,
    /// A conversation or an exception.
    value: Py<PyAny>,
    format: &'static str,
    /// For the rejects, if those are kept.
    text: Py<PyBytes>,
}

impl Partial for Vec<Loaded> {
    fn into_python(self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let list = ffi::empty_list(py)?;
        for Loaded {
            conversation,
            origin,
            format,
            text,
        } in self
        {
            memory::check()?;
            let value = view_of(py, Record::Conversation(conversation))?.unbind();
            let text = ffi::copied_bytes(py, &text)?.unbind();
            list.append(Found {
                number: origin.number,
                line: origin.line,
                value,
                format,
                text,
            })?;
        }
        Ok(list.into_any().unbind())
    }
}

#[pyclass(
    name = "_Written",
    module = "ai_sdk_conversation._core",
    frozen,
    get_all
)]
pub struct Written {
    text: Py<PyBytes>,
    count: u64,
    losses: BTreeMap<String, u64>,
}

impl Partial for write::Written {
    fn into_python(self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let text = ffi::copied_bytes(py, &self.text)?.unbind();
        Ok(Py::new(
            py,
            Written {
                text,
                count: self.count,
                losses: self.losses,
            },
        )?
        .into_any())
    }
}

impl Partial for Vec<Digest> {
    fn into_python(self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        Ok(ffi::copied_bytes(py, self.as_flattened())?
            .into_any()
            .unbind())
    }
}

impl Partial for stats::Stats {
    fn into_python(self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        Ok(Py::new(py, Counts(self))?.into_any())
    }
}

impl Partial for rows::Rows {
    fn into_python(self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        Ok(Py::new(py, Rows::from(self))?.into_any())
    }
}
