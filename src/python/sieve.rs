//! Finding strings in a record's JSON, without making Python values of the rest.

use super::classes::View;
use super::ffi;
use super::to_python::str_of;
use crate::json::patch::Step;
use crate::json::sieve::{self, Hit};
use crate::json::{Str, Value};
use crate::python::errors::raise;
use crate::schema::base64;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyString, PyTuple};
use std::ops::Range;

/// The longest sibling whose text is given. Those that say what an object is are short.
const SHORT: usize = 256;

/// Picks the strings under one of `keys`, and the strings and keys whose canonical JSON holds one
/// of `needles`, in any ASCII case.
#[pyclass(frozen, name = "_Sieve", module = "ai_sdk_conversation._core")]
struct Sieve(sieve::Sieve);

#[pymethods]
impl Sieve {
    #[new]
    fn new(keys: Vec<String>, needles: Vec<String>) -> PyResult<Self> {
        let too_short = || raise::<PyValueError>("a needle has at least three bytes");
        sieve::Sieve::new(keys, needles)
            .map(Self)
            .ok_or_else(too_short)
    }

    /// What it picks in a record, in the order of the text. A conversation's messages are left out.
    fn strings<'py>(&self, record: &Bound<'py, View>) -> PyResult<Bound<'py, PyList>> {
        let found = ffi::empty_list(record.py())?;
        let root = record.get().record.fields().value();
        self.0.search(root, &mut |hit| {
            found.append(Found::new(record, root, hit)?)
        })?;
        Ok(found)
    }
}

/// A string in a record. Its text is copied only when it is asked for.
#[pyclass(frozen, name = "_Found", module = "ai_sdk_conversation._core")]
struct Found {
    record: Py<View>,
    #[pyo3(get)]
    path: Py<PyTuple>,
    /// Whether it is the last key of the path, rather than the value there.
    #[pyo3(get)]
    is_key: bool,
    /// Where its container begins in the record's JSON, and where it lies itself.
    container: usize,
    string: Range<usize>,
}

impl Found {
    fn new(record: &Bound<'_, View>, root: Value<'_>, hit: Hit<'_, '_>) -> PyResult<Self> {
        let py = record.py();
        let path = hit.path.iter().map(|&step| match step {
            Step::Key(key) => str_of(py, key).map(Bound::into_any),
            Step::Index(index) => ffi::new_int(py, index as i64),
        });
        let start = Value::from(hit.string).offset_in(root);
        Ok(Self {
            record: record.clone().unbind(),
            path: ffi::new_tuple(py, &path.collect::<PyResult<Vec<_>>>()?)?.unbind(),
            is_key: hit.is_key,
            container: hit.container.offset_in(root),
            string: start..start + hit.string.raw().len(),
        })
    }

    fn json(&self) -> &[u8] {
        self.record.get().record.fields().json()
    }

    fn string(&self) -> Str<'_> {
        Str::trusted(&self.json()[self.string.clone()])
    }
}

#[pymethods]
impl Found {
    fn text<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        str_of(py, self.string())
    }

    /// Its bytes, or None unless it is canonical base64.
    fn decoded<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyBytes>>> {
        let string = self.string();
        (base64::scan(string.raw(), 0).map(|_| ffi::decoded_bytes(py, string.body()))).transpose()
    }

    /// The members of the object that holds it. A value is None unless it is a short string.
    fn siblings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let siblings = ffi::new_dict(py)?;
        for member in Value::trusted(&self.json()[self.container..]).members() {
            let short = member
                .value
                .as_str()
                .filter(|string| string.raw().len() <= SHORT);
            siblings.set_item(
                str_of(py, member.key)?,
                short.map(|string| str_of(py, string)).transpose()?,
            )?;
        }
        Ok(siblings)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Sieve>()?;
    module.add_class::<Found>()
}
