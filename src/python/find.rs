//! Bindings of patterns and filters.

use super::errors::raise;
use super::from_python;
use crate::find::{self, BadPattern, Grep, Pattern};
use crate::memory::{self, OutOfMemory};
use crate::model::conventions::Instant;
use hashbrown::HashSet;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use std::sync::Arc;

impl From<BadPattern> for PyErr {
    fn from(error: BadPattern) -> Self {
        match error {
            BadPattern::Syntax(words) => raise::<PyValueError>(&words),
            BadPattern::OutOfMemory => OutOfMemory.into(),
        }
    }
}

/// The error quotes the pattern.
pub fn pattern(given: &Bound<'_, PyString>, ignores_case: bool) -> PyResult<Pattern> {
    let pattern = Pattern::new(given.to_str()?, ignores_case).map_err(|error| match error {
        BadPattern::Syntax(words) => {
            BadPattern::Syntax(format!("the pattern '{given}' cannot be used: {words}"))
        }
        other => other,
    });
    Ok(pattern?)
}

fn names<S: Default + std::hash::BuildHasher>(
    given: Vec<Bound<'_, PyString>>,
) -> PyResult<HashSet<Vec<u8>, S>> {
    let mut names = HashSet::default();
    names.try_reserve(given.len()).map_err(OutOfMemory::from)?;
    for name in &given {
        memory::check()?;
        names.insert(from_python::with_str(name, |name| {
            memory::concat(&[name.raw()])
        })??);
    }
    Ok(names)
}

#[pyclass(name = "_Filter", module = "ai_sdk_conversation._core", frozen)]
pub struct Filter(pub Arc<find::Filter>);

#[pymethods]
impl Filter {
    #[new]
    #[pyo3(signature = (*, grep, ignore_case, tools, failed, ids, period, sample))]
    fn new(
        grep: Option<Bound<'_, PyString>>,
        ignore_case: bool,
        tools: Option<Vec<Bound<'_, PyString>>>,
        failed: bool,
        ids: Option<Vec<Bound<'_, PyString>>>,
        period: Option<(Instant, Instant)>,
        sample: Option<f64>,
    ) -> PyResult<Self> {
        Ok(Self(Arc::new(find::Filter {
            ids: ids.map(names).transpose()?,
            tools: tools.map(names).transpose()?,
            has_failed: failed,
            period: period.map(|(since, until)| since..until),
            grep: grep
                .map(|grep| pattern(&grep, ignore_case))
                .transpose()?
                .map(Grep::new),
            sample,
        })))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Filter>()
}
