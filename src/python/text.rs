//! Private access to the JSON of a record or a value, and to the spelling of a path.

use super::objects;
use super::record::Record;
use super::writer::Writer;
use crate::json::{self, describe, unicode};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// The canonical JSON of a JSON value or a record. A conversation's messages are left out.
#[pyfunction]
#[pyo3(name = "_json")]
fn json_of<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
    match value.cast::<Record>() {
        Ok(record) => objects::joined_bytes(value.py(), &[record.get().value.fields().json]),
        Err(_) => objects::joined_bytes(value.py(), &[&Writer::json(value)?]),
    }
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
    module.add_function(wrap_pyfunction!(path, module)?)
}
