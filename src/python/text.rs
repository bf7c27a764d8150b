//! Private access to a record's own JSON, for edits that must leave every other byte as it is.

use super::objects;
use super::record::{Record, Value};
use super::strings::str_of;
use super::writer::Writer;
use crate::json::{self, dedupe, describe, respell, unicode, walk};
use crate::model::{self, Conversation, Head, Message};
use crate::schema::{Repeats, Shape, base64};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyInt, PyList, PyTuple};

/// The canonical JSON of a JSON value or a record. A conversation's messages are left out.
#[pyfunction]
#[pyo3(name = "_json")]
fn json_of<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
    match value.cast::<Record>() {
        Ok(record) => objects::joined_bytes(value.py(), &[record.get().value.fields().json]),
        Err(_) => objects::joined_bytes(value.py(), &[&Writer::json(value)?]),
    }
}

/// Every object in a record's JSON that has `key`: its path, and for each of its members the
/// offsets of the key, of the value and of the end.
#[pyfunction]
#[pyo3(name = "_objects")]
fn objects_with<'py>(record: &Bound<'py, Record>, key: &str) -> PyResult<Bound<'py, PyList>> {
    let mut search = Search {
        text: record.get().value.fields().json,
        key: key.as_bytes(),
        path: Vec::new(),
        found: PyList::empty(record.py()),
    };
    if memchr::memmem::find(search.text, format!("\"{key}\":").as_bytes()).is_some() {
        search.visit(0)?;
    }
    Ok(search.found)
}

enum Step<'a> {
    Key(&'a [u8]),
    Index(usize),
}

struct Search<'a, 'py> {
    text: &'a [u8],
    key: &'a [u8],
    path: Vec<Step<'a>>,
    found: Bound<'py, PyList>,
}

impl Search<'_, '_> {
    /// Returns the end of the value at `start`.
    fn visit(&mut self, start: usize) -> PyResult<usize> {
        let text = self.text;
        let opener = text[start];
        if !matches!(opener, b'{' | b'[') || text[start + 1] == opener + 2 {
            return Ok(walk::skip(text, start));
        }
        let mut members = Vec::new();
        let mut end = start;
        for index in 0.. {
            let key = end + 1;
            let value = if opener == b'{' {
                walk::skip(text, key) + 1
            } else {
                key
            };
            self.path.push(if key < value {
                Step::Key(&text[key..value - 1])
            } else {
                Step::Index(index)
            });
            end = self.visit(value)?;
            self.path.pop();
            members.extend((key < value).then_some((key, value, end)));
            if text[end] != b',' {
                break;
            }
        }
        if members
            .iter()
            .any(|&(key, value, _)| unicode::body(&text[key..value - 1]) == self.key)
        {
            self.report(&members)?;
        }
        Ok(end + 1)
    }

    fn report(&self, members: &[(usize, usize, usize)]) -> PyResult<()> {
        let py = self.found.py();
        let path = self.path.iter().map(|step| match step {
            Step::Key(key) => str_of(py, key).map(Bound::into_any),
            Step::Index(index) => Ok(PyInt::new(py, *index).into_any()),
        });
        let path = PyTuple::new(py, path.collect::<PyResult<Vec<_>>>()?)?;
        let offsets = PyDict::new(py);
        for member in members {
            offsets.set_item(str_of(py, &self.text[member.0..member.1 - 1])?, member)?;
        }
        self.found.append((path, offsets))
    }
}

/// A record with ranges of its JSON replaced, validated anew. Of a repeated key the last value wins.
#[pyfunction]
#[pyo3(name = "_patched")]
fn patched<'py>(
    record: &Bound<'py, Record>,
    mut patches: Vec<(usize, usize, Bound<'py, PyBytes>)>,
) -> PyResult<Bound<'py, PyAny>> {
    let old = &record.get().value;
    let (text, shape) = (old.fields().json, old.fields().kind.shape());
    let overlap = || PyValueError::new_err("the patches overlap, or lie outside the record");
    patches.sort_by_key(|patch| (patch.0, patch.1));
    let (mut spliced, mut at) = (Vec::new(), 0);
    for (start, end, replacement) in &patches {
        spliced.extend_from_slice(text.get(at..*start).ok_or_else(overlap)?);
        spliced.extend_from_slice(replacement.as_bytes());
        at = *end;
    }
    spliced.extend_from_slice(text.get(at..).ok_or_else(overlap)?);
    let json = respell::document(&spliced)?;
    let json = dedupe::dedupe(&json)?.unwrap_or(json);
    let new = match (old, shape) {
        (Value::Conversation(old), _) => Value::Conversation(Conversation {
            head: Head::new(json, Repeats::Refuse)?,
            messages: old.messages.clone(),
        }),
        (_, Shape::Message) => Value::Message(Message::new(json)?),
        _ => Value::Other(model::Record::new(shape, json)?),
    };
    new.view(record.py())
}

/// The bytes of the string at `at` of a record's JSON, or None unless it is canonical base64.
#[pyfunction]
#[pyo3(name = "_decode_base64")]
fn decode_base64<'py>(
    record: &Bound<'py, Record>,
    at: usize,
) -> PyResult<Option<Bound<'py, PyBytes>>> {
    let text = record.get().value.fields().json;
    let end = (text.get(at) == Some(&b'"'))
        .then(|| base64::scan(text, at))
        .flatten();
    end.map(|end| objects::decoded_bytes(record.py(), unicode::body(&text[at..end])))
        .transpose()
}

/// A path such as `$.a[0]`, from its keys and indexes.
#[pyfunction]
#[pyo3(name = "_path")]
fn path(steps: Vec<Bound<'_, PyAny>>) -> PyResult<String> {
    let mut path = String::from("$");
    for step in steps {
        path += &match step.extract::<usize>() {
            Ok(index) => format!("[{index}]"),
            Err(_) => match &Writer::json(&step)?[..] {
                key @ [b'"', ..] => describe::key_step(unicode::body(key)),
                _ => return Err(PyValueError::new_err("a step is a key or an index")),
            },
        };
    }
    Ok(path)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("_MAX_TREE_DEPTH", json::MAX_TREE_DEPTH)?;
    module.add("_MAX_TREE_NODES", json::MAX_TREE_NODES)?;
    module.add("_MAX_EXPONENT", json::number::MAX_EXPONENT)?;
    module.add_function(wrap_pyfunction!(json_of, module)?)?;
    module.add_function(wrap_pyfunction!(objects_with, module)?)?;
    module.add_function(wrap_pyfunction!(patched, module)?)?;
    module.add_function(wrap_pyfunction!(decode_base64, module)?)?;
    module.add_function(wrap_pyfunction!(path, module)?)
}
