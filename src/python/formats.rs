//! Bindings of the formats. `ai_sdk_conversation.formats` is their public face.

use super::classes::{Conversation, view_of};
use super::codec::json_text;
use super::errors::raise;
use super::from_python::{self, record_json};
use super::runtime::detach_if_large;
use super::{ffi, to_python};
use crate::formats::{self, Export, FORMATS, Format, Import, Kind, Loss, Writes, hints, media};
use crate::json::Writer;
use crate::json::tree::{Arena, Parser};
use crate::model::{Bytes, Record};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

type Object<'py> = PyResult<Bound<'py, PyAny>>;

pub fn format_named(name: &str) -> PyResult<&'static Format> {
    Format::named(name).ok_or_else(|| raise::<PyValueError>("there is no such format"))
}

/// The JSON of a record, which is given as text or as values.
fn text_of(record: &Bound<'_, PyAny>) -> PyResult<Bytes> {
    match json_text(record, usize::MAX)? {
        Some(text) => Ok(text.bytes),
        None => Ok(Bytes::Owned(record_json(record)?.0.into_bytes())),
    }
}

#[pyfunction]
#[pyo3(name = "_import")]
fn import<'py>(
    record: &Bound<'py, PyAny>,
    format: &str,
    id: Option<&Bound<'py, PyString>>,
    after: Option<&Bound<'py, Conversation>>,
) -> Object<'py> {
    let (py, text) = (record.py(), text_of(record)?);
    let id = id.map(|id| from_python::json(id)).transpose()?;
    let options = Import {
        format: Some(format_named(format)?),
        id: id.as_ref().and_then(|id| id.value().as_str()),
        after: after.map(Conversation::of),
        is_id_unseen: false,
    };
    let import = || formats::import(&mut Arena::default(), &text, options);
    view_of(
        py,
        Record::Conversation(detach_if_large(py, text.len(), import)?.0),
    )
}

/// The name of a record's format, or "snapshot".
#[pyfunction]
#[pyo3(name = "_detect")]
fn detect<'py>(record: &Bound<'py, PyAny>) -> Object<'py> {
    let name = match formats::identify_text(&mut Arena::default(), &text_of(record)?)? {
        Kind::Snapshot => formats::OWN,
        Kind::Read(format) => format.name,
        other => return Err(other.refusal(None).into()),
    };
    ffi::text(record.py(), name)
}

/// Each loss as its path, its message and the name under which reports count it.
fn loss_list<'py>(py: Python<'py>, losses: &[Loss]) -> PyResult<Bound<'py, PyList>> {
    let list = ffi::empty_list(py)?;
    for loss in losses {
        let [path, message, kind] =
            [&loss.path(), &loss.message, &loss.kind()].map(|text| ffi::text(py, text));
        list.append(ffi::new_tuple(py, &[path?, message?, kind?])?)?;
    }
    Ok(list)
}

/// The record as values, and its losses. With a `remedy` to name, it refuses to drop content.
#[pyfunction]
#[pyo3(name = "_export", signature = (conversation, format, remedy, reasoning, is_verbatim = false))]
fn export<'py>(
    conversation: &Bound<'py, Conversation>,
    format: &str,
    remedy: Option<&str>,
    reasoning: Option<&str>,
    is_verbatim: bool,
) -> Object<'py> {
    let py = conversation.py();
    let field = |name| {
        formats::REASONING_FIELDS
            .into_iter()
            .find(|&known| known == name)
    };
    let unknown = || {
        raise::<PyValueError>(&format!(
            "reasoning must be one of {}",
            formats::REASONING_FIELDS.join(", ")
        ))
    };
    let options = Export {
        reasoning_field: reasoning
            .map(|name| field(name).ok_or_else(unknown))
            .transpose()?,
        rounds_numbers: true,
        is_verbatim,
        remedy,
        ..Export::to(format_named(format)?)
    };
    let (record, losses) = Arena::default().run(|arena| {
        let exported = formats::export(arena, Conversation::of(conversation), options)?;
        Ok((
            to_python::of_node(py, arena, exported.record),
            exported.losses,
        ))
    })?;
    Ok(ffi::new_tuple(py, &[record?, loss_list(py, &losses)?.into_any()])?.into_any())
}

/// The same as the JSON of a file.
#[pyfunction]
#[pyo3(name = "_export_text")]
fn export_text<'py>(
    conversation: &Bound<'py, Conversation>,
    format: &str,
    remedy: Option<String>,
    indent: Option<usize>,
) -> Object<'py> {
    let (py, format, mut out) = (conversation.py(), format_named(format)?, Writer::default());
    let writes = Writes {
        format,
        remedy,
        indent,
    };
    let losses = writes.write(
        &mut Arena::default(),
        Conversation::of(conversation),
        &mut out,
    )?;
    let fields = [
        ffi::copied_bytes(py, &out)?.into_any(),
        loss_list(py, &losses)?.into_any(),
    ];
    Ok(ffi::new_tuple(py, &fields)?.into_any())
}

#[pyfunction]
#[pyo3(name = "_markdown")]
fn markdown<'py>(conversation: &Bound<'py, Conversation>) -> Object<'py> {
    let mut out = Writer::default();
    formats::markdown::write(
        &mut Arena::default(),
        Conversation::of(conversation),
        &mut out,
    )?;
    Ok(ffi::copied_bytes(conversation.py(), &out)?.into_any())
}

/// The defects that imported messages keep: each a message's index, its hints' field, a code, a path and words.
#[pyfunction]
#[pyo3(name = "_kept_defects")]
fn kept_defects<'py>(conversation: &Bound<'py, Conversation>) -> PyResult<Bound<'py, PyList>> {
    let (py, list) = (conversation.py(), ffi::empty_list(conversation.py())?);
    for found in formats::findings(&mut Arena::default(), Conversation::of(conversation))? {
        let index = ffi::new_int(py, found.message_index() as i64)?;
        let [key, code, path, words] =
            [found.format.key, found.code(), &found.path(), found.words()]
                .map(|text| ffi::text(py, text));
        list.append(ffi::new_tuple(py, &[index, key?, code?, path?, words?])?)?;
    }
    Ok(list)
}

/// The value that an import packed.
#[pyfunction]
#[pyo3(name = "_unpacked")]
fn unpacked<'py>(value: &Bound<'py, PyAny>) -> Object<'py> {
    let json = record_json(value)?;
    Arena::default().run(|arena| {
        let opened = formats::unpacked(arena, Parser::new(arena).one(&json.0)?)?;
        Ok(to_python::of_node(value.py(), arena, opened))
    })?
}

/// The media type of the usual kinds of file, from their first bytes.
#[pyfunction]
#[pyo3(name = "_sniffed")]
fn sniffed<'py>(py: Python<'py>, start: &[u8]) -> PyResult<Option<Bound<'py, PyAny>>> {
    media::sniffed(start)
        .map(|name| ffi::text(py, name))
        .transpose()
}

/// Whether another program's object, which stands under the key `parent`, has base64 under `key`.
#[pyfunction]
#[pyo3(name = "_declares_base64")]
fn declares_base64(key: &str, object: &Bound<'_, PyAny>, parent: &str) -> PyResult<bool> {
    let json = record_json(object)?;
    Ok(Arena::default().run(|arena| Ok(media::is_base64(key, arena.parse(&json.0)?, parent)))?)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let names = FORMATS.iter().map(|format| format.name);
    module.add("_FORMATS", pyo3::types::PyTuple::new(module.py(), names)?)?;
    module.add("_PACKED_MARK", hints::pack::MARK)?;
    module.add_function(wrap_pyfunction!(import, module)?)?;
    module.add_function(wrap_pyfunction!(detect, module)?)?;
    module.add_function(wrap_pyfunction!(export, module)?)?;
    module.add_function(wrap_pyfunction!(export_text, module)?)?;
    module.add_function(wrap_pyfunction!(markdown, module)?)?;
    module.add_function(wrap_pyfunction!(kept_defects, module)?)?;
    module.add_function(wrap_pyfunction!(unpacked, module)?)?;
    module.add_function(wrap_pyfunction!(sniffed, module)?)?;
    module.add_function(wrap_pyfunction!(declares_base64, module)?)
}
