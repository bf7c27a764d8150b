//! What counts as bytes.

use crate::python::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyMemoryView};

pub fn is_bytes_like(value: &Bound<'_, PyAny>) -> bool {
    value.is_instance_of::<PyBytes>()
        || value.is_instance_of::<PyByteArray>()
        || value.is_instance_of::<PyMemoryView>()
}

/// Only an exact `bytes` is sure never to change while it is read.
pub fn copied_unless_exact<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
    match value.cast_exact::<PyBytes>() {
        Ok(bytes) => Ok(bytes.clone()),
        Err(_) => Ok(
            ffi::attribute(PyMemoryView::from(value)?.as_any(), "tobytes")?
                .call0()?
                .cast_into()?,
        ),
    }
}

/// The contents of a `bytes`, `bytearray` or `memoryview`.
pub fn exact_bytes<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyBytes>>> {
    is_bytes_like(value)
        .then(|| copied_unless_exact(value))
        .transpose()
}
