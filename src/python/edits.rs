//! Edits by path to a record's JSON. Every byte that no edit names is copied as it is.

use super::record::{Record, Value};
use super::writer::Writer;
use crate::json::{dedupe, respell, walk};
use crate::model::{self, Conversation, Head, Message};
use crate::schema::{Repeats, Shape};
use pyo3::exceptions::PyLookupError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use std::collections::HashMap;

/// What happens to one value and below it.
#[derive(Default)]
struct Change<'a> {
    /// The JSON of a member's new key.
    key: Option<&'a [u8]>,
    /// The JSON of the new value. Empty removes the value.
    value: Option<&'a [u8]>,
    /// By the JSON of a key or an index.
    below: HashMap<Vec<u8>, Change<'a>>,
    /// The place of its first edit, which is the order in which new members are added.
    order: usize,
}

/// A path leads to no value.
struct Missing;

impl Change<'_> {
    /// Appends the value at `at`, changed, and returns where the old one ends.
    fn write(mut self, text: &[u8], at: usize, out: &mut Vec<u8>) -> Result<usize, Missing> {
        if self.value.is_some() || self.below.is_empty() {
            let old = walk::value(text, at);
            out.extend_from_slice(self.value.unwrap_or(old));
            return Ok(at + old.len());
        }
        let (is_object, closer) = match text[at] {
            b'{' => (true, b'}'),
            b'[' => (false, b']'),
            _ => return Err(Missing),
        };
        out.push(text[at]);
        let first = out.len();
        let (mut next, mut index) = (at + 1, 0);
        while text[next] != closer {
            let start = next + usize::from(index > 0);
            let key = is_object.then(|| walk::value(text, start));
            let value = key.map_or(start, |key| start + key.len() + 1);
            let change = match key {
                Some(key) => self.below.remove(key),
                None => self.below.remove(index.to_string().as_bytes()),
            };
            let change = change.unwrap_or_default();
            next = if change.value == Some(b"") {
                walk::skip(text, value)
            } else {
                begin_item(key.map(|old| change.key.unwrap_or(old)), first, out);
                change.write(text, value, out)?
            };
            index += 1;
        }
        let mut added: Vec<_> = self.below.into_iter().collect();
        added.sort_by_key(|(_, change)| change.order);
        for (key, change) in added {
            match change.value {
                Some(b"") => {}
                Some(value) if is_object && key[0] == b'"' => {
                    begin_item(Some(change.key.unwrap_or(&key)), first, out);
                    out.extend_from_slice(value);
                }
                _ => return Err(Missing),
            }
        }
        out.push(closer);
        Ok(next + 1)
    }
}

/// Appends what precedes a value in a container whose contents begin at `first`.
fn begin_item(key: Option<&[u8]>, first: usize, out: &mut Vec<u8>) {
    if out.len() > first {
        out.push(b',');
    }
    if let Some(key) = key {
        out.extend_from_slice(key);
        out.push(b':');
    }
}

/// A path, and the JSON of the new key and the new value there.
type Edit<'py> = (
    Vec<Bound<'py, PyAny>>,
    Option<Bound<'py, PyBytes>>,
    Option<Bound<'py, PyBytes>>,
);

/// A record with the edits made, validated anew.
#[pyfunction]
#[pyo3(name = "_edited")]
fn edited<'py>(record: &Bound<'py, Record>, edits: Vec<Edit<'py>>) -> PyResult<Bound<'py, PyAny>> {
    let missing = || PyLookupError::new_err("the path of an edit is not in the record");
    let mut root = Change::default();
    for (order, (path, key, value)) in edits.iter().enumerate() {
        // No record is this deep, and dropping the changes recurses.
        if path.len() > 2 * crate::json::MAX_TREE_DEPTH {
            return Err(missing());
        }
        let mut change = &mut root;
        for step in path {
            let entry = change.below.entry(Writer::json(step)?.to_vec());
            change = entry.or_insert_with(|| Change {
                order,
                ..Change::default()
            });
        }
        change.key = key.as_ref().map(|key| key.as_bytes()).or(change.key);
        change.value = value.as_ref().map(|json| json.as_bytes()).or(change.value);
    }
    let old = &record.get().value;
    let mut spliced = Vec::new();
    root.write(old.fields().json, 0, &mut spliced)
        .map_err(|Missing| missing())?;
    let json = respell::document(&spliced)?;
    let json = dedupe::dedupe(&json)?.unwrap_or(json);
    let new = match (old, old.fields().kind.shape()) {
        (Value::Conversation(old), _) => Value::Conversation(Conversation {
            head: Head::new(json, Repeats::Refuse)?,
            messages: old.messages.clone(),
        }),
        (_, Shape::Message) => Value::Message(Message::new(json)?),
        (_, shape) => Value::Other(model::Record::new(shape, json)?),
    };
    new.view(record.py())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(edited, module)?)
}
