//! The lazy, immutable sequence behind `conversation.messages` and `message.parts`.

use super::classes::ConversationMessage;
use super::parts;
use super::record::{Record, Value};
use crate::model::{Message, Messages};
use pyo3::exceptions::{PyIndexError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PySequence, PySlice, PyTuple, PyType};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Clone)]
pub enum Records {
    Messages(Arc<Messages>),
    Parts(Message),
    /// A slice of either.
    Chosen(Arc<[Value]>),
}

impl Records {
    fn len(&self) -> usize {
        match self {
            Self::Messages(messages) => messages.len(),
            Self::Parts(message) => message.part_entries().len(),
            Self::Chosen(values) => values.len(),
        }
    }

    /// An item that still shares its block.
    #[inline]
    fn shared(&self, index: usize) -> Option<Value> {
        match self {
            Self::Messages(messages) => messages.get(index).cloned().map(Value::Message),
            Self::Parts(message) => message.part(index).map(Value::Other),
            Self::Chosen(values) => values.get(index).cloned(),
        }
    }

    /// A view of an item, which may be kept for long on its own.
    #[inline(always)]
    fn view<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Option<Bound<'py, PyAny>>> {
        let message = match self {
            Self::Parts(message) => match message.part(index) {
                Some(part) => return parts::view(py, part).map(Some),
                None => None,
            },
            Self::Messages(messages) => messages.get(index),
            Self::Chosen(values) => match values.get(index) {
                Some(Value::Message(message)) => Some(message),
                other => return other.map(|part| part.clone().view(py)).transpose(),
            },
        };
        message
            .map(|message| ConversationMessage::alone(py, message))
            .transpose()
    }

    fn iter(&self) -> impl Iterator<Item = Value> {
        (0..).map_while(|index| self.shared(index))
    }

    /// The items, if they are all messages.
    pub fn messages(&self) -> Option<Vec<Message>> {
        let message = |value| match value {
            Value::Message(message) => Some(message),
            _ => None,
        };
        self.iter().map(message).collect()
    }

    fn chosen(&self, indices: impl Iterator<Item = usize>) -> Self {
        let mut values: Vec<_> = indices.filter_map(|index| self.shared(index)).collect();
        let together = values.iter().map(|value| value.fields().json.len()).sum();
        for value in &mut values {
            if let Value::Message(message) = value {
                *message = message.kept(together);
            }
        }
        Self::Chosen(values.into())
    }
}

impl<'py> IntoPyObject<'py> for Records {
    type Target = RecordSequence;
    type Output = Bound<'py, RecordSequence>;
    type Error = PyErr;

    #[inline]
    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Bound::new(py, RecordSequence { records: self })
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
        let item = |index| {
            self.records
                .shared(index)
                .expect("an index below the length")
        };
        PyTuple::new(py, (0..self.records.len()).map(item))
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
    #[new]
    fn new(records: Vec<Bound<'_, Record>>) -> Self {
        let values = records.iter().map(|record| record.get().value.clone());
        let records = Records::Chosen(values.collect());
        Self { records }
    }

    fn __len__(&self) -> usize {
        self.records.len()
    }

    fn __getitem__<'py>(&self, index: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, length) = (index.py(), self.records.len() as isize);
        if let Ok(slice) = index.cast::<PySlice>() {
            let slice = slice.indices(length)?;
            let nth = |n: usize| (slice.start + n as isize * slice.step) as usize;
            let chosen = self.records.chosen((0..slice.slicelength).map(nth));
            return Ok(chosen.into_pyobject(py)?.into_any());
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

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        self.tuple(py)?.hash()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        const SHOWN: usize = 3;
        let shown = self
            .records
            .iter()
            .take(SHOWN)
            .map(|value| super::repr::of(py, &value));
        let mut shown = shown.collect::<PyResult<Vec<_>>>()?;
        if self.records.len() > SHOWN {
            shown.push(format!("<{} more>", self.records.len() - SHOWN));
        }
        Ok(format!("[{}]", shown.join(", ")))
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyType>, (Bound<'py, PyTuple>,))> {
        Ok((py.get_type::<Self>(), (self.tuple(py)?,)))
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
