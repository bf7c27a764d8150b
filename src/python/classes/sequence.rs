//! The lazy sequence behind `conversation.messages`, and behind the `parts` of a message with many.
//! It behaves like the tuples that hold a few parts or a slice.

use super::types::{RecordSequence, View, view_of};
use crate::model::Record;
use crate::python::errors::raise;
use crate::python::{ffi, runtime};
use pyo3::exceptions::{PyIndexError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PySequence, PySlice, PyTuple};
use std::sync::atomic::{AtomicUsize, Ordering};

fn is_same(record: &Record, other: &Bound<'_, PyAny>) -> PyResult<bool> {
    match other.cast::<View>() {
        Ok(view) => Ok(record.equals(&view.get().record)?),
        Err(_) => view_of(other.py(), record.clone())?.eq(other),
    }
}

impl RecordSequence {
    fn tuple<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.items.chosen(py, self.items.len(), |n| n)
    }

    fn equals(&self, other: &Bound<'_, PyAny>) -> PyResult<bool> {
        if other.len()? != self.items.len() {
            return Ok(false);
        }
        for (value, other) in self.items.records().zip(other.try_iter()?) {
            if !is_same(&value, &other?)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

#[pymethods]
impl RecordSequence {
    fn __len__(&self) -> usize {
        self.items.len()
    }

    fn __getitem__<'py>(&self, index: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, length) = (index.py(), self.items.len() as isize);
        if let Ok(slice) = index.cast::<PySlice>() {
            let slice = slice.indices(length)?;
            let nth = |n: usize| (slice.start + n as isize * slice.step) as usize;
            return Ok(self.items.chosen(py, slice.slicelength, nth)?.into_any());
        }
        let index = match index.extract::<isize>() {
            Ok(index) => usize::try_from(if index < 0 { index + length } else { index }).ok(),
            Err(error) if error.is_instance_of::<PyTypeError>(py) => return Err(error),
            Err(_) => None,
        };
        match self.items.view(py, index.unwrap_or(usize::MAX))? {
            Some(view) => Ok(view),
            None => Err(raise::<PyIndexError>("index out of range")),
        }
    }

    fn __iter__(this: Py<Self>) -> RecordIterator {
        RecordIterator {
            sequence: this,
            next: AtomicUsize::new(0),
        }
    }

    fn __contains__(&self, item: &Bound<'_, PyAny>) -> PyResult<bool> {
        Ok(self.count(item)? > 0)
    }

    /// Return how many items equal `value`.
    #[pyo3(signature = (value, /))]
    fn count(&self, value: &Bound<'_, PyAny>) -> PyResult<usize> {
        let matches = self.items.records().map(|item| is_same(&item, value));
        matches.map(|same| same.map(usize::from)).sum()
    }

    /// Return the first index of `value`, or raise ValueError.
    #[pyo3(signature = (value, start = 0, stop = isize::MAX, /))]
    fn index(&self, value: &Bound<'_, PyAny>, start: isize, stop: isize) -> PyResult<usize> {
        let range = PySlice::new(value.py(), start, stop, 1).indices(self.items.len() as isize)?;
        let items = self.items.records().enumerate();
        for (index, item) in items.skip(range.start as usize).take(range.slicelength) {
            if is_same(&item, value)? {
                return Ok(index);
            }
        }
        Err(raise::<PyValueError>("the value is not in the sequence"))
    }

    fn __eq__(&self, other: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        let py = other.py();
        if other.is_instance_of::<Self>()
            || other.is_instance_of::<PyList>()
            || other.is_instance_of::<PyTuple>()
        {
            return pyo3::IntoPyObjectExt::into_py_any(self.equals(other)?, py);
        }
        Ok(py.NotImplemented())
    }

    fn __add__<'py>(&self, other: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.tuple(other.py())?.add(other)
    }

    fn __radd__<'py>(&self, other: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        ffi::attribute(self.tuple(other.py())?.as_any(), "__radd__")?.call1((other,))
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        self.tuple(py)?.hash()
    }

    fn __repr__<'py>(this: &Bound<'py, Self>, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let repr = ffi::attribute(runtime::records(py)?, "__repr__")?;
        repr.call1((this,))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        ffi::attribute(self.tuple(py)?.as_any(), "__reduce__")?.call0()
    }
}

#[pyclass(
    name = "_Iterator",
    module = "ai_sdk_conversation._core",
    frozen,
    immutable_type
)]
struct RecordIterator {
    sequence: Py<RecordSequence>,
    next: AtomicUsize,
}

#[pymethods]
impl RecordIterator {
    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let index = self.next.fetch_add(1, Ordering::Relaxed);
        self.sequence.get().items.view(py, index)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.py().get_type::<RecordIterator>();
    module.add_class::<RecordSequence>()?;
    // This also lets `match` take it as a sequence, which needs the class to be mutable.
    PySequence::register::<RecordSequence>(module.py())
}
