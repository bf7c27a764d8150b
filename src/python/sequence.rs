//! The sequences behind `conversation.messages` and `message.parts`.
//!
//! A few parts, or a slice, are a tuple of views, which is the fastest thing to iterate. All the
//! messages, or many parts, are a lazy sequence that behaves alike, so that taking one costs one.

use super::classes::ConversationMessage;
use super::objects::new_records;
use super::record::{Record, Value};
use super::{parts, runtime};
use crate::model::{Message, Messages};
use pyo3::exceptions::{PyIndexError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PySequence, PySlice, PyTuple};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

const FEW_PARTS: usize = 32;

#[inline]
pub fn parts_of<'py>(py: Python<'py>, message: &Message) -> PyResult<Bound<'py, PyAny>> {
    let count = message.part_entries().len();
    if count > FEW_PARTS {
        return Records::Parts(message.clone()).lazy(py);
    }
    let view = |index| parts::view(py, message.part(index).expect("an index below the count"));
    Ok(new_records(py, count, view)?.into_any())
}

#[derive(Clone)]
pub enum Records {
    Messages(Arc<Messages>),
    Parts(Message),
}

impl Records {
    pub fn lazy(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        Ok(Bound::new(py, RecordSequence { records: self })?.into_any())
    }

    fn len(&self) -> usize {
        match self {
            Self::Messages(messages) => messages.len(),
            Self::Parts(message) => message.part_entries().len(),
        }
    }

    /// An item that still shares its block.
    fn shared(&self, index: usize) -> Option<Value> {
        match self {
            Self::Messages(messages) => messages.get(index).cloned().map(Value::Message),
            Self::Parts(message) => message.part(index).map(Value::Other),
        }
    }

    /// A view of an item, which may be kept for long on its own.
    #[inline(always)]
    fn view<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Option<Bound<'py, PyAny>>> {
        match self {
            Self::Messages(messages) => match messages.get(index) {
                Some(message) => ConversationMessage::alone(py, message).map(Some),
                None => Ok(None),
            },
            Self::Parts(message) => message
                .part(index)
                .map(|part| parts::view(py, part))
                .transpose(),
        }
    }

    fn iter(&self) -> impl Iterator<Item = Value> {
        (0..).map_while(|index| self.shared(index))
    }

    fn chosen<'py>(
        &self,
        py: Python<'py>,
        indices: impl Iterator<Item = usize>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let values: Vec<_> = indices.filter_map(|index| self.shared(index)).collect();
        let together = values.iter().map(|value| value.fields().json.len()).sum();
        new_records(py, values.len(), |index| match &values[index] {
            Value::Message(message) => Value::Message(message.kept(together)).view(py),
            part => part.clone().view(py),
        })
    }
}

/// An immutable sequence of messages or parts. It equals a list or a tuple of equal items.
#[pyclass(
    name = "_Sequence",
    module = "ai_sdk_conversation._core",
    frozen,
    sequence
)]
pub struct RecordSequence {
    pub records: Records,
}

fn is_same(value: &Value, other: &Bound<'_, PyAny>) -> PyResult<bool> {
    match other.cast::<Record>() {
        Ok(record) => Ok(value.equals(&record.get().value)),
        Err(_) => value.clone().view(other.py())?.eq(other),
    }
}

impl RecordSequence {
    fn tuple<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.records.chosen(py, 0..self.records.len())
    }

    fn equals(&self, other: &Bound<'_, PyAny>) -> PyResult<bool> {
        if other.len()? != self.records.len() {
            return Ok(false);
        }
        for (value, other) in self.records.iter().zip(other.try_iter()?) {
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
        self.records.len()
    }

    fn __getitem__<'py>(&self, index: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, length) = (index.py(), self.records.len() as isize);
        if let Ok(slice) = index.cast::<PySlice>() {
            let slice = slice.indices(length)?;
            let nth = |n: usize| (slice.start + n as isize * slice.step) as usize;
            return Ok(self
                .records
                .chosen(py, (0..slice.slicelength).map(nth))?
                .into_any());
        }
        let index = match index.extract::<isize>() {
            Ok(index) => usize::try_from(if index < 0 { index + length } else { index }).ok(),
            Err(error) if error.is_instance_of::<PyTypeError>(py) => return Err(error),
            Err(_) => None,
        };
        match self.records.view(py, index.unwrap_or(usize::MAX))? {
            Some(view) => Ok(view),
            None => Err(PyIndexError::new_err("index out of range")),
        }
    }

    fn __iter__(&self) -> RecordIterator {
        RecordIterator {
            records: self.records.clone(),
            next: AtomicUsize::new(0),
        }
    }

    fn __contains__(&self, item: &Bound<'_, PyAny>) -> PyResult<bool> {
        Ok(self.count(item)? > 0)
    }

    /// Return how many items equal `value`.
    #[pyo3(signature = (value, /))]
    fn count(&self, value: &Bound<'_, PyAny>) -> PyResult<usize> {
        let matches = self.records.iter().map(|item| is_same(&item, value));
        matches.map(|same| same.map(usize::from)).sum()
    }

    /// Return the first index of `value`, or raise ValueError.
    #[pyo3(signature = (value, start = 0, stop = isize::MAX, /))]
    fn index(&self, value: &Bound<'_, PyAny>, start: isize, stop: isize) -> PyResult<usize> {
        let range = PySlice::new(value.py(), start, stop, 1).indices(self.records.len() as isize)?;
        let items = self.records.iter().enumerate();
        for (index, item) in items.skip(range.start as usize).take(range.slicelength) {
            if is_same(&item, value)? {
                return Ok(index);
            }
        }
        Err(PyValueError::new_err("the value is not in the sequence"))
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
        self.tuple(other.py())?.call_method1("__radd__", (other,))
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        self.tuple(py)?.hash()
    }

    fn __repr__<'py>(this: &Bound<'py, Self>, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let repr = runtime::records(py)?.getattr("__repr__")?;
        repr.call1((this,))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.tuple(py)?.call_method0("__reduce__")
    }
}

#[pyclass(
    name = "_Iterator",
    module = "ai_sdk_conversation._core",
    frozen,
    immutable_type
)]
struct RecordIterator {
    records: Records,
    next: AtomicUsize,
}

#[pymethods]
impl RecordIterator {
    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let index = self.next.fetch_add(1, Ordering::Relaxed);
        self.records.view(py, index)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<RecordSequence>()?;
    // This also lets `match` take it as a sequence, which needs the class to be mutable.
    PySequence::register::<RecordSequence>(module.py())
}
