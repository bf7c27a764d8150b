//! Whole conversations in and out: `loads`, `dumps`, `ConversationCodec` and unpickling.

use super::classes::{
    Conversation, ConversationMessage, ConversationPart, View, json_of, shape_name, view_of,
};
use super::from_python::{self, copied_unless_exact, is_bytes_like};
use super::runtime::detach_if_large;
use super::{errors, ffi, to_python};
use crate::error::{Code, Error};
use crate::json::syntax::without_mark;
use crate::json::{Document, Value, Writer, indent, transcode, unicode};
use crate::model::build::{self, Repeats};
use crate::model::{self, Bytes, Record};
use crate::python::errors::raise;
use crate::schema::Shape;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::string::PyStringData;
use pyo3::types::{PyBytes, PyDict, PyMemoryView, PyString, PyType};

/// Read a conversation from JSON text: bytes, bytearray, memoryview or str.
///
/// With `type`, read a message or a part. A byte order mark is skipped. Raises a ConversationException if the text is not a valid
/// snapshot, or is longer than `max_bytes` in UTF-8.
#[pyfunction]
#[pyo3(signature = (data, *, max_bytes = 1073741824, r#type = None))]
fn loads<'py>(
    data: &Bound<'py, PyAny>,
    max_bytes: i128,
    r#type: Option<&Bound<'py, PyType>>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = data.py();
    let Some(JsonText {
        bytes: input,
        has_surrogates,
    }) = json_text(data, limit(max_bytes)?)?
    else {
        let found = data.get_type().name()?;
        let hint = if data.is_instance_of::<PyDict>() {
            "; use ConversationCodec.decode"
        } else {
            ""
        };
        let message =
            format!("loads() takes bytes, bytearray, memoryview or str, not {found}{hint}");
        return Err(raise::<PyTypeError>(&message));
    };
    if let Some((class, shape)) = inner_shape(r#type)? {
        let record = build::record_from(
            shape,
            Document::parse(without_mark(&input))?.root(),
            Repeats::LastWins,
        )?;
        return view_as(class, record);
    }
    match detach_if_large(py, input.len(), || model::load_shared(input)) {
        Ok(conversation) => view_of(py, Record::Conversation(conversation)),
        // Their escapes have moved the columns. With one character for each, the fault is the same.
        Err(error) if has_surrogates && error.position.is_some() => {
            let plain = encoded(data, "replace")?;
            Err(model::load(plain.as_bytes()).err().unwrap_or(error).into())
        }
        Err(error) => Err(error.into()),
    }
}

/// The class that was asked for and its shape, unless that is a conversation's.
#[inline(always)]
fn inner_shape<'a, 'py>(
    class: Option<&'a Bound<'py, PyType>>,
) -> PyResult<Option<(&'a Bound<'py, PyType>, Shape)>> {
    match class {
        None => Ok(None),
        Some(class) if class.is_subclass_of::<Conversation>()? => Ok(None),
        Some(class) if class.is_subclass_of::<ConversationMessage>()? => {
            Ok(Some((class, Shape::Message)))
        }
        Some(class) if class.is_subclass_of::<ConversationPart>()? => {
            Ok(Some((class, Shape::Part)))
        }
        Some(class)
            if class.is_subclass_of::<View>()? && !class.is(class.py().get_type::<View>()) =>
        {
            Ok(Some((class, Shape::Data)))
        }
        Some(_) => Err(raise::<PyTypeError>(
            "type must be Conversation, ConversationMessage, ConversationPart or a class of part",
        )),
    }
}

fn view_as<'py>(class: &Bound<'py, PyType>, record: Record) -> PyResult<Bound<'py, PyAny>> {
    let key = if record.kind().shape() == Shape::Data {
        ".kind"
    } else {
        ".type"
    };
    let view = view_of(class.py(), record)?;
    if view.is_instance(class)? {
        return Ok(view);
    }
    let [expected, found] =
        [class.name()?, view.get_type().name()?].map(|name| format!("that of {name}"));
    Err(Error::mismatch(Code::WrongType, &expected, &found)
        .within(key)
        .into())
}

#[inline(always)]
fn record_of<'a>(value: &'a Bound<'_, PyAny>) -> PyResult<&'a Record> {
    if let Ok(conversation) = value.cast_exact::<Conversation>() {
        return Ok(&conversation.as_super().get().record);
    }
    match value.cast::<View>() {
        Ok(view) => Ok(&view.get().record),
        Err(_) => Err(raise::<PyTypeError>(&format!(
            "expected a Conversation, a message or a part, found {}",
            value.get_type().name()?
        ))),
    }
}

pub struct JsonText {
    pub bytes: Bytes,
    /// Whether surrogates were escaped to make it UTF-8.
    has_surrogates: bool,
}

/// `None` if `data` is neither a string nor bytes.
#[inline(always)]
pub fn json_text(data: &Bound<'_, PyAny>, max_bytes: usize) -> PyResult<Option<JsonText>> {
    let refuse_over = |size: usize| match size > max_bytes {
        true => Err(Error::too_large(max_bytes)),
        false => Ok(()),
    };
    let mut has_surrogates = false;
    let bytes = if let Ok(text) = data.cast::<PyString>() {
        refuse_over(text.code_point_len()?)?;
        let encoded = utf8(text)?;
        has_surrogates = encoded.is_none();
        encoded.map_or_else(|| with_surrogates_escaped(text), Ok)?
    } else if is_bytes_like(data) {
        let is_view = data.is_instance_of::<PyMemoryView>();
        refuse_over(if is_view {
            ffi::attribute(data, "nbytes")?.extract()?
        } else {
            data.len()?
        })?;
        shared(copied_unless_exact(data)?)
    } else {
        return Ok(None);
    };
    refuse_over(bytes.len())?;
    Ok(Some(JsonText {
        bytes,
        has_surrogates,
    }))
}

pub fn limit(max_bytes: i128) -> PyResult<usize> {
    if max_bytes < 0 {
        return Err(raise::<PyValueError>("max_bytes may not be negative"));
    }
    Ok(max_bytes.try_into().unwrap_or(usize::MAX))
}

fn encoded<'py>(text: &Bound<'py, PyAny>, errors: &str) -> PyResult<Bound<'py, PyBytes>> {
    let py = text.py();
    let encode = ffi::attribute(&py.get_type::<PyString>(), "encode")?;
    let arguments = [
        text.clone(),
        ffi::text(py, "utf-8")?,
        ffi::text(py, errors)?,
    ];
    Ok(encode.call1(ffi::new_tuple(py, &arguments)?)?.cast_into()?)
}

fn shared(bytes: Bound<'_, PyBytes>) -> Bytes {
    Bytes::Shared(Box::new(PyBackedBytes::from(bytes)))
}

/// The UTF-8 of JSON text, unless it has a surrogate. An exact `str` of ASCII is that already.
fn utf8(text: &Bound<'_, PyString>) -> PyResult<Option<Bytes>> {
    if ffi::narrow(text).is_some_and(<[u8]>::is_ascii) {
        return Ok(Some(Bytes::Shared(Box::new(PyBackedStr::try_from(
            text.clone(),
        )?))));
    }
    let points = ffi::str_data(text)?;
    let encoded = detach_if_large(text.py(), points.as_bytes().len(), || match points {
        PyStringData::Ucs1(points) => transcode::to_utf8(points),
        PyStringData::Ucs2(points) => transcode::to_utf8(points),
        PyStringData::Ucs4(points) => transcode::to_utf8(points),
    });
    Ok(encoded?.map(Bytes::Owned))
}

/// JSON text as UTF-8, with escapes for the surrogates that `json.dumps` can leave raw.
fn with_surrogates_escaped(text: &Bound<'_, PyString>) -> PyResult<Bytes> {
    let raw = encoded(text, "surrogatepass")?;
    Ok(Bytes::Owned(unicode::escape_surrogates(raw.as_bytes())?))
}

/// Write a conversation, a message or a part as UTF-8 JSON: compact, or on lines indented by `indent` spaces.
#[pyfunction]
#[pyo3(signature = (conversation, *, indent = None))]
fn dumps<'py>(
    conversation: &Bound<'py, PyAny>,
    indent: Option<isize>,
) -> PyResult<Bound<'py, PyBytes>> {
    let py = conversation.py();
    let compact = json_of(py, record_of(conversation)?)?;
    let Some(indent) = indent else {
        return Ok(compact);
    };
    let Ok(indent @ ..=1024) = usize::try_from(indent) else {
        return Err(raise::<PyValueError>(
            "indent must be None, or from 0 to 1024",
        ));
    };
    let mut indented = Writer::expecting(compact.as_bytes().len() / 2 * 3);
    indent::write(Value::trusted(compact.as_bytes()), indent, &mut indented)?;
    drop(compact);
    ffi::copied_bytes(py, &indented)
}

/// Converts conversations to and from plain JSON values.
#[pyclass(module = "ai_sdk_conversation", frozen, immutable_type)]
struct ConversationCodec;

#[pymethods]
impl ConversationCodec {
    /// Return a conversation, a message or a part as fresh plain dicts and lists.
    #[staticmethod]
    fn encode<'py>(conversation: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        match record_of(conversation)? {
            Record::Conversation(whole) => to_python::encode(conversation.py(), whole),
            record => to_python::plain(conversation.py(), record.fields().value()),
        }
    }

    /// Read a conversation from a mapping of JSON values, such as `json.loads` returns.
    ///
    /// With `type`, read a message or a part. Raises a ConversationException if it is not valid.
    #[staticmethod]
    #[pyo3(signature = (mapping, *, r#type = None))]
    fn decode<'py>(
        mapping: &Bound<'py, PyAny>,
        r#type: Option<&Bound<'py, PyType>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        match inner_shape(r#type)? {
            Some((class, shape)) => view_as(class, from_python::decode_record(mapping, shape)?),
            None => view_of(
                mapping.py(),
                Record::Conversation(from_python::decode(mapping)?),
            ),
        }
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
        Some(Shape::Conversation) => loads(&json, i128::MAX, None),
        Some(shape) => {
            let json = Document::parse(text)?;
            view_of(py, build::record_from(shape, json.root(), Repeats::Refuse)?)
        }
        None => Err(raise::<PyValueError>(
            "this pickle was made by a newer release",
        )),
    }
}

/// The exception for input over `max_bytes`.
#[pyfunction]
#[pyo3(name = "_too_large")]
fn too_large(py: Python<'_>, max_bytes: i128) -> PyResult<Bound<'_, PyAny>> {
    errors::exception(py, &Error::too_large(limit(max_bytes)?))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<ConversationCodec>()?;
    module.add_function(wrap_pyfunction!(loads, module)?)?;
    module.add_function(wrap_pyfunction!(dumps, module)?)?;
    module.add_function(wrap_pyfunction!(too_large, module)?)?;
    module.add_function(wrap_pyfunction!(restore, module)?)
}
