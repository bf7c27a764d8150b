//! The base of every value class: a view of validated Rust data, with what they all can do.

use super::build::{Builder, Containers};
use super::{classes, codec, construct, objects, parts, repr, runtime};
use crate::json::{unicode, walk};
use crate::model::{self, Conversation, Message, RecordRef};
use crate::schema::{Field, Rule, Shape};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyTuple};
use std::sync::OnceLock;

#[derive(Clone)]
pub enum Value {
    Conversation(Conversation),
    Message(Message),
    /// A part or a data object.
    Other(model::Record),
}

impl Value {
    /// Its own fields. A conversation's messages are not among them.
    #[inline]
    pub fn fields(&self) -> RecordRef<'_> {
        match self {
            Self::Conversation(conversation) => conversation.head.as_ref(),
            Self::Message(message) => message.as_ref(),
            Self::Other(record) => record.as_ref(),
        }
    }

    /// The JSON of its fields and whatever follows it in memory, which lets vector code read ahead.
    #[inline]
    fn text(&self) -> &[u8] {
        match self {
            Self::Other(record) => record.text(),
            _ => self.fields().json,
        }
    }

    #[inline(always)]
    fn find(&self, field: &Field) -> Option<usize> {
        match self {
            Self::Other(record) => record.find(field),
            _ => self.fields().find(field),
        }
    }

    pub fn equals(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Conversation(a), Self::Conversation(b)) => a.equals(b),
            _ => self.fields().equals(other.fields()),
        }
    }

    pub fn json<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        match self {
            Self::Conversation(conversation) => objects::joined_bytes(py, &conversation.pieces()),
            _ => objects::joined_bytes(py, &[self.fields().json]),
        }
    }

    /// A new Python object of this value's class.
    #[inline]
    pub fn view(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        match self {
            Self::Other(part) if part.kind().shape() == Shape::Part => parts::view(py, part),
            value => classes::view(py, value.fields().kind, value.into()),
        }
    }
}

/// What conversations, messages, parts and file data have in common.
#[pyclass(
    name = "_Record",
    module = "ai_sdk_conversation._core",
    subclass,
    frozen,
    immutable_type
)]
pub struct Record {
    pub value: Value,
    /// Fields that can be large are converted once for each view. No Python object here refers
    /// back to a view, so there are no cycles to collect.
    cache: [OnceLock<Py<PyAny>>; 4],
}

impl From<Value> for Record {
    #[inline]
    fn from(value: Value) -> Self {
        let cache = Default::default();
        Self { value, cache }
    }
}

pub const CONTENT_SLOT: usize = 0;
const METADATA_SLOT: usize = 1;
const PROVIDER_SLOT: usize = 2;
const EXTRA_SLOT: usize = 3;

/// No record has two fields that share a slot.
fn cache_slot(field: &Field) -> Option<usize> {
    match field.rule {
        Rule::Map | Rule::Any | Rule::OptionalData => Some(CONTENT_SLOT),
        Rule::Str if field.key == "text" => Some(CONTENT_SLOT),
        Rule::OptionalMap if field.key == "metadata" => Some(METADATA_SLOT),
        Rule::OptionalMap => Some(PROVIDER_SLOT),
        _ => None,
    }
}

impl Record {
    /// The Python value of a field that is not a list of records.
    #[inline]
    pub fn get<'py>(&self, py: Python<'py>, field: &Field) -> PyResult<Bound<'py, PyAny>> {
        match cache_slot(field) {
            Some(slot) => self.cached(py, slot, || self.convert(py, field)),
            None => self.convert(py, field),
        }
    }

    #[inline]
    pub fn cached<'py>(
        &self,
        py: Python<'py>,
        slot: usize,
        convert: impl FnOnce() -> PyResult<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if let Some(value) = self.cache[slot].get() {
            return Ok(value.bind(py).clone());
        }
        // Converted outside the lock, since a garbage collection in it can run any code.
        let value = convert()?;
        _ = self.cache[slot].set(value.clone().unbind());
        Ok(value)
    }

    fn convert<'py>(&self, py: Python<'py>, field: &Field) -> PyResult<Bound<'py, PyAny>> {
        let record = self.value.fields();
        let Some(at) = self.value.find(field) else {
            return match field.rule {
                Rule::Flag => Ok(PyBool::new(py, false).to_owned().into_any()),
                Rule::OptionalMap => Ok(objects::new_frozen_dict(py)?.into_any()),
                _ => Ok(py.None().into_bound(py)),
            };
        };
        let bytes = |data: RecordRef<'_>| {
            Ok(objects::decoded_bytes(py, data.base64().unwrap_or_default())?.into_any())
        };
        match (field.rule, &self.value) {
            (Rule::OptionalData, Value::Other(part)) => Value::Other(part.data(at)).view(py),
            (Rule::InlineData, _) => bytes(record.data(at)),
            (Rule::Base64, _) => bytes(record),
            (Rule::ApprovalStatus, _) => {
                let name = unicode::body(walk::value(record.json, at));
                let choice = (field.rule.choices().iter()).position(|c| c.as_bytes() == name);
                runtime::member(py, field.rule, choice.unwrap_or_default())
            }
            _ => frozen(py, self.value.text(), at),
        }
    }
}

/// The value at `at` of canonical `json`, with frozen containers.
#[inline]
pub fn frozen<'py>(py: Python<'py>, json: &[u8], at: usize) -> PyResult<Bound<'py, PyAny>> {
    Builder::new(py, Containers::Frozen).build(json, at)
}

pub fn extensions<'py>(py: Python<'py>, record: RecordRef<'_>) -> PyResult<Bound<'py, PyAny>> {
    frozen(py, &[b"{", record.extensions(), b"}"].concat(), 0)
}

#[pymethods]
impl Record {
    /// The extension fields: keys that this version of the format does not define, kept as they are.
    #[getter]
    fn extra<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.cached(py, EXTRA_SLOT, || extensions(py, self.value.fields()))
    }

    /// Return a copy with some fields changed. It takes the constructor's keywords.
    ///
    /// Every other field, extension fields included, keeps its exact JSON.
    #[pyo3(signature = (**fields))]
    fn replace<'py>(
        &self,
        py: Python<'py>,
        fields: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        construct::replaced(&self.value, fields)?.view(py)
    }

    #[pyo3(signature = (**fields))]
    fn __replace__<'py>(
        &self,
        py: Python<'py>,
        fields: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.replace(py, fields)
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.value.equals(&other.value)
    }

    fn __hash__(&self) -> u64 {
        match &self.value {
            Value::Conversation(conversation) => conversation.hash(),
            value => value.fields().hash(),
        }
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        repr::of(py, &self.value)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let restore = py
            .import("ai_sdk_conversation._core")?
            .getattr("_restore")?;
        let shape = codec::shape_name(self.value.fields().kind.shape());
        (restore, (shape, self.value.json(py)?)).into_pyobject(py)
    }

    fn __copy__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__<'py>(this: Bound<'py, Self>, _memo: Bound<'py, PyAny>) -> Bound<'py, Self> {
        this
    }
}
