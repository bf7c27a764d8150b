//! Whole conversations in and out: `loads`, `dumps`, `ConversationCodec` and unpickling.

use super::build::{Builder, Containers};
use super::classes::Conversation;
use super::decode::decode;
use super::record::Value;
use super::{detach_if_large, objects, runtime};
use crate::error::Error;
use crate::json::{indent, respell, unicode};
use crate::model::{self, Bytes, Message};
use crate::schema::Shape;
use pyo3::exceptions::{PyTypeError, PyUnicodeEncodeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyList, PyMemoryView, PyString};

/// Read a conversation from JSON text: bytes, bytearray, memoryview or str.
///
/// A byte order mark is skipped. Raises a ConversationException if the text is not a valid
/// snapshot, or is longer than `max_bytes` in UTF-8.
#[pyfunction]
#[pyo3(signature = (data, *, max_bytes = 1073741824))]
fn loads<'py>(data: &Bound<'py, PyAny>, max_bytes: i128) -> PyResult<Bound<'py, PyAny>> {
    let py = data.py();
    let max_bytes = limit(max_bytes)?;
    let refuse_over = |size: usize| match size > max_bytes {
        true => Err(Error::too_large(max_bytes)),
        false => Ok(()),
    };
    let input = if let Ok(text) = data.cast::<PyString>() {
        refuse_over(text.code_point_len()?)?;
        utf8(text)?
    } else if is_bytes_like(data) {
        let is_view = data.is_instance_of::<PyMemoryView>();
        refuse_over(if is_view {
            data.getattr("nbytes")?.extract()?
        } else {
            data.len()?
        })?;
        shared(copied_unless_exact(data)?)
    } else {
        let found = data.get_type().name()?;
        let hint = if data.is_instance_of::<PyDict>() {
            "; use ConversationCodec.decode"
        } else {
            ""
        };
        let message =
            format!("loads() takes bytes, bytearray, memoryview or str, not {found}{hint}");
        return Err(PyTypeError::new_err(message));
    };
    refuse_over(input.len())?;
    let has_surrogates = matches!(input, Bytes::Owned(_));
    match detach_if_large(py, input.len(), || model::load_shared(input)) {
        Ok(conversation) => Value::Conversation(conversation).view(py),
        // Their escapes have moved the columns. With one character for each, the fault is the same.
        Err(error) if has_surrogates && error.position.is_some() => {
            let plain = encoded(data, "replace")?;
            Err(model::load(plain.as_bytes()).err().unwrap_or(error).into())
        }
        Err(error) => Err(error.into()),
    }
}

pub fn limit(max_bytes: i128) -> PyResult<usize> {
    if max_bytes < 0 {
        return Err(PyValueError::new_err("max_bytes may not be negative"));
    }
    Ok(max_bytes.try_into().unwrap_or(usize::MAX))
}

fn encoded<'py>(text: &Bound<'py, PyAny>, errors: &str) -> PyResult<Bound<'py, PyBytes>> {
    let class = text.py().get_type::<PyString>();
    Ok(class
        .call_method1("encode", (text, "utf-8", errors))?
        .cast_into()?)
}

fn shared(bytes: Bound<'_, PyBytes>) -> Bytes {
    Bytes::Shared(Box::new(PyBackedBytes::from(bytes)))
}

fn is_bytes_like(value: &Bound<'_, PyAny>) -> bool {
    value.is_instance_of::<PyBytes>()
        || value.is_instance_of::<PyByteArray>()
        || value.is_instance_of::<PyMemoryView>()
}

/// Only an exact `bytes` is sure never to change while it is read.
fn copied_unless_exact<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
    match value.cast_exact::<PyBytes>() {
        Ok(bytes) => Ok(bytes.clone()),
        Err(_) => Ok(PyMemoryView::from(value)?
            .call_method0("tobytes")?
            .cast_into()?),
    }
}

/// The contents of a `bytes`, `bytearray` or `memoryview`.
pub fn exact_bytes<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyBytes>>> {
    is_bytes_like(value)
        .then(|| copied_unless_exact(value))
        .transpose()
}

/// JSON text as UTF-8. Its lone surrogates, which `json.dumps` can leave raw, become escapes.
fn utf8(text: &Bound<'_, PyString>) -> PyResult<Bytes> {
    let py = text.py();
    match text.encode_utf8() {
        Err(error) if error.is_instance_of::<PyUnicodeEncodeError>(py) => {
            let raw = encoded(text, "surrogatepass")?;
            Ok(Bytes::Owned(unicode::escape_surrogates(raw.as_bytes())))
        }
        encoded => encoded.map(shared),
    }
}

/// Write a conversation as UTF-8 JSON: compact, or on lines indented by `indent` spaces.
#[pyfunction]
#[pyo3(signature = (conversation, *, indent = None))]
fn dumps<'py>(
    conversation: &Bound<'py, Conversation>,
    indent: Option<isize>,
) -> PyResult<Bound<'py, PyBytes>> {
    let py = conversation.py();
    let compact = objects::joined_bytes(py, &Conversation::of(conversation).pieces())?;
    let Some(indent) = indent else {
        return Ok(compact);
    };
    let Ok(indent @ ..=1024) = usize::try_from(indent) else {
        return Err(PyValueError::new_err(
            "indent must be None, or from 0 to 1024",
        ));
    };
    let compact = compact.as_bytes();
    PyBytes::new_with_writer(py, compact.len(), |out| {
        Ok(indent::write(compact, indent, out)?)
    })
}

/// Converts conversations to and from plain JSON values.
#[pyclass(module = "ai_sdk_conversation", frozen, immutable_type)]
struct ConversationCodec;

#[pymethods]
impl ConversationCodec {
    /// Return a conversation as fresh plain dicts and lists.
    #[staticmethod]
    fn encode<'py>(conversation: &Bound<'py, Conversation>) -> PyResult<Bound<'py, PyAny>> {
        let (py, conversation) = (conversation.py(), Conversation::of(conversation));
        let mut builder = Builder::new(py, Containers::Plain);
        let root = builder.build(conversation.head.as_ref().json, 0)?;
        let messages = root
            .get_item(intern!(py, "messages"))?
            .cast_into::<PyList>()?;
        for message in conversation.messages.iter() {
            messages.append(builder.build(message.text(), 0)?)?;
        }
        Ok(root)
    }

    /// Read a conversation from a mapping of JSON values, such as `json.loads` returns.
    ///
    /// Raises a ConversationException if it is not a valid snapshot.
    #[staticmethod]
    fn decode<'py>(mapping: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        Value::Conversation(decode(mapping)?).view(mapping.py())
    }
}

/// Pickles hold these names and wire JSON, so they open in every later release.
pub fn shape_name(shape: Shape) -> &'static str {
    match shape {
        Shape::Conversation => "conversation",
        Shape::Message => "message",
        Shape::Part => "part",
        Shape::Data => "data",
    }
}

/// Rebuild a pickled value.
#[pyfunction]
#[pyo3(name = "_restore")]
fn restore<'py>(shape: &str, json: Bound<'py, PyBytes>) -> PyResult<Bound<'py, PyAny>> {
    let (py, text) = (json.py(), json.as_bytes());
    let shapes = [
        Shape::Conversation,
        Shape::Message,
        Shape::Part,
        Shape::Data,
    ];
    match shapes.into_iter().find(|&known| shape_name(known) == shape) {
        Some(Shape::Conversation) => loads(&json, i128::MAX),
        Some(Shape::Message) => Value::Message(Message::new(respell::document(text)?)?).view(py),
        Some(shape) => Value::Other(model::Record::new(shape, respell::document(text)?)?).view(py),
        None => Err(PyValueError::new_err(
            "this pickle was made by a newer release",
        )),
    }
}

/// The exception for input over `max_bytes`.
#[pyfunction]
#[pyo3(name = "_too_large")]
fn too_large(py: Python<'_>, max_bytes: i128) -> PyResult<Bound<'_, PyAny>> {
    runtime::exception(py, &Error::too_large(limit(max_bytes)?))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<ConversationCodec>()?;
    module.add_function(wrap_pyfunction!(loads, module)?)?;
    module.add_function(wrap_pyfunction!(dumps, module)?)?;
    module.add_function(wrap_pyfunction!(too_large, module)?)?;
    module.add_function(wrap_pyfunction!(restore, module)?)
}
