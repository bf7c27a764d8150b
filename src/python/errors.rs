//! From the core's errors to the exceptions of `_errors.py`.

use super::ffi;
use crate::error::{Code, Error};
use crate::memory::OutOfMemory;
use pyo3::PyTypeInfo;
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

pub fn classes(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    let import = || py.import("ai_sdk_conversation._errors").map(Bound::unbind);
    Ok(MODULE.get_or_try_init(py, import)?.bind(py))
}

pub fn exception<'py>(py: Python<'py>, error: &Error) -> PyResult<Bound<'py, PyAny>> {
    let text = |text: &str| ffi::text(py, text);
    let class = match (error.position, error.code) {
        (Some(_), _) => "ConversationSyntaxException",
        (_, Code::OutOfMemory) => {
            return py
                .get_type::<PyMemoryError>()
                .call1((text(&error.reason)?,));
        }
        (_, Code::DamagedStream | Code::Unreadable | Code::DamagedImport | Code::WouldLose) => {
            "ConversationException"
        }
        (_, Code::UnsupportedVersion) => "ConversationSchemaException",
        _ => "ConversationValidationException",
    };
    let mut arguments = vec![
        text(&error.to_string())?,
        text(error.code.name())?,
        text(&error.path)?,
    ];
    for number in error.position.iter().flat_map(|at| [at.line, at.column]) {
        arguments.push(ffi::new_int(py, number as i64)?);
    }
    arguments.push(text(&error.reason)?);
    ffi::attribute(classes(py)?, class)?.call1(ffi::new_tuple(py, &arguments)?)
}

/// A built-in exception, made at once. `new_err` leaves that until it is raised, and panics there if
/// memory has run out.
#[cold]
pub fn raise<T: PyTypeInfo>(message: &str) -> PyErr {
    Python::attach(|py| {
        let made = ffi::text(py, message).and_then(|text| py.get_type::<T>().call1((text,)));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

impl From<OutOfMemory> for PyErr {
    #[cold]
    fn from(error: OutOfMemory) -> Self {
        Error::from(error).into()
    }
}

impl From<Error> for PyErr {
    #[cold]
    fn from(error: Error) -> Self {
        Python::attach(|py| exception(py, &error).map_or_else(|failure| failure, Self::from_value))
    }
}
