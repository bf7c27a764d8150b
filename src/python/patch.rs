//! Private access to JSON: that of a record or a value, edits by path, and the spelling of a path.

use super::classes::{View, view_of};
use super::ffi;
use super::from_python::{self, Json};
use crate::json::patch::{Patch, Refusal, Step};
use crate::json::{self, Document, describe};
use crate::memory::{self, OutOfMemory};
use crate::model::edit;
use crate::python::errors::raise;
use pyo3::exceptions::{PyLookupError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyTuple};

/// The canonical JSON of a JSON value or a record. A conversation's messages are left out.
#[pyfunction]
#[pyo3(name = "_json")]
fn json_of<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
    match value.cast::<View>() {
        Ok(view) => ffi::copied_bytes(value.py(), view.get().record.fields().json()),
        Err(_) => ffi::copied_bytes(value.py(), &from_python::json(value)?.0),
    }
}

/// The JSON of each key and index of a path.
struct Path(Vec<Json>);

impl Path {
    fn new(steps: &Bound<'_, PyAny>) -> PyResult<Self> {
        let mut path = Vec::new();
        for step in steps.try_iter()? {
            memory::check()?;
            memory::push(&mut path, from_python::json(&step?)?)?;
        }
        Ok(Self(path))
    }

    /// `None` for what is neither a key nor an index.
    fn steps(&self) -> impl Iterator<Item = Option<Step<'_>>> {
        self.0.iter().map(|step| match step.value().as_number() {
            Some(json::number::Number::Integer(index)) => index.try_into().ok().map(Step::Index),
            _ => step.value().as_str().map(Step::Key),
        })
    }
}

/// A path such as `$.a[0]`, from its keys and indexes.
#[pyfunction]
#[pyo3(name = "_path")]
fn path(steps: &Bound<'_, PyAny>) -> PyResult<String> {
    Path::new(steps)?
        .steps()
        .try_fold(String::from("$"), |path, step| match step {
            Some(Step::Index(index)) => Ok(format!("{path}[{index}]")),
            Some(Step::Key(key)) => Ok(path + &describe::key_step(key)),
            None => Err(raise::<PyValueError>("a step is a key or an index")),
        })
}

struct Edit {
    path: Path,
    key: Option<Document>,
    /// Holds `None` to remove the value.
    value: Option<Option<Document>>,
}

impl Edit {
    /// From a path, and the JSON of the new key and the new value there. An empty value removes.
    fn new(edit: &Bound<'_, PyAny>) -> PyResult<Self> {
        type Given<'py> = Option<Bound<'py, PyBytes>>;
        let (path, key, value): (Bound<'_, PyTuple>, Given<'_>, Given<'_>) = edit.extract()?;
        let parse = |json: &[u8]| {
            (!json.is_empty())
                .then(|| Document::parse(json))
                .transpose()
        };
        Ok(Self {
            path: Path::new(&path)?,
            key: key.map(|key| Document::parse(key.as_bytes())).transpose()?,
            value: value.map(|value| parse(value.as_bytes())).transpose()?,
        })
    }

    fn add_to<'a>(&'a self, root: &mut Patch<'a>) -> Result<(), Refusal> {
        let steps = memory::collect(self.path.steps().map_while(|step| step))?;
        let patch = root.at(Some(&steps)
            .filter(|steps| steps.len() == self.path.0.len())
            .ok_or(Refusal::Missing)?)?;
        if let Some(key) = &self.key {
            patch.rename(key.root().as_str().ok_or(Refusal::Missing)?);
        }
        match &self.value {
            Some(Some(value)) => patch.set(value.root()),
            Some(None) => patch.remove(),
            None => {}
        }
        Ok(())
    }
}

/// A record with the edits made, validated anew.
#[pyfunction]
#[pyo3(name = "_edited")]
fn edited<'py>(
    record: &Bound<'py, View>,
    edits: &Bound<'py, PyList>,
) -> PyResult<Bound<'py, PyAny>> {
    let missing = || raise::<PyLookupError>("the path of an edit is not in the record");
    let mut parsed = memory::with_capacity(edits.len())?;
    for edit in edits {
        memory::push(&mut parsed, Edit::new(&edit)?)?;
    }
    let mut patch = Patch::default();
    match parsed.iter().try_for_each(|edit| edit.add_to(&mut patch)) {
        Ok(()) => {}
        Err(Refusal::Missing) => return Err(missing()),
        Err(Refusal::OutOfMemory) => return Err(OutOfMemory.into()),
    }
    view_of(
        record.py(),
        edit::patched(&record.get().record, patch)?.ok_or_else(missing)?,
    )
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("_MAX_TREE_DEPTH", json::MAX_TREE_DEPTH)?;
    module.add("_MAX_TREE_NODES", json::MAX_TREE_NODES)?;
    module.add("_MAX_EXPONENT", json::number::MAX_EXPONENT)?;
    module.add_function(wrap_pyfunction!(json_of, module)?)?;
    module.add_function(wrap_pyfunction!(path, module)?)?;
    module.add_function(wrap_pyfunction!(edited, module)?)
}
