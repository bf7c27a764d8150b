//! Bindings of redaction. `history.redact` and `batch.transform` are their public face.

use super::classes::{Conversation, view_of};
use super::find::pattern;
use super::runtime::detach_if_large;
use crate::json::tree::Arena;
use crate::model::Record;
use crate::redact::{self, Kind};
use pyo3::prelude::*;
use pyo3::types::PyString;
use std::sync::Arc;

#[pyclass(name = "_Redactor", module = "ai_sdk_conversation._core", frozen)]
pub struct Redactor(pub Arc<redact::Redactor>);

#[pymethods]
impl Redactor {
    #[new]
    fn new(kinds: Vec<String>, patterns: Vec<Bound<'_, PyString>>) -> PyResult<Self> {
        let is_asked = |kind: &Kind| kinds.iter().any(|name| name == kind.name());
        let kinds: Vec<_> = Kind::ALL.into_iter().filter(is_asked).collect();
        let patterns = patterns
            .iter()
            .map(|each| pattern(each, false))
            .collect::<PyResult<_>>()?;
        Ok(Self(Arc::new(redact::Redactor::new(&kinds, patterns)?)))
    }

    fn redact<'py>(&self, conversation: &Bound<'py, Conversation>) -> PyResult<Bound<'py, PyAny>> {
        let (py, old) = (conversation.py(), Conversation::of(conversation));
        match detach_if_large(py, old.size(), || self.0.redact(&mut Arena::default(), old))?.0 {
            Some(new) => view_of(py, Record::Conversation(new)),
            None => Ok(conversation.clone().into_any()),
        }
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Redactor>()
}
