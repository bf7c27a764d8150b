//! What every value class can do.

use super::arguments::with_call;
use super::construct::construct;
use super::fields::{Kept, extensions};
use super::repr;
use super::types::View;
use crate::model::Record;
use crate::python::ffi;
use crate::schema::Shape;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString, PyTuple, PyType};

/// Pickles hold these names and wire JSON, so they open in every later release.
pub fn shape_name(shape: Shape) -> &'static str {
    match shape {
        Shape::Conversation => "conversation",
        Shape::Message => "message",
        Shape::Part => "part",
        Shape::Data => "data",
    }
}

/// The whole of a record, which for a conversation has its messages.
#[inline(always)]
pub fn json_of<'py>(py: Python<'py>, record: &Record) -> PyResult<Bound<'py, PyBytes>> {
    match record {
        Record::Conversation(conversation) => ffi::dumped(py, conversation),
        record => ffi::copied_bytes(py, record.fields().json()),
    }
}

#[pymethods]
impl View {
    /// The extension fields: keys that this version of the format does not define, kept as they are.
    #[getter]
    fn extra<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.kept(py, Kept::Extra, || extensions(py, self.record.fields()))
    }

    /// Return a copy with some fields changed. It takes the constructor's keywords.
    ///
    /// Every other field, extension fields included, keeps its exact JSON.
    #[pyo3(signature = (**fields))]
    fn replace<'py>(
        &self,
        py: Python<'py>,
        fields: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        with_call(py, &[], fields, |call| {
            construct(self.record.kind(), &call, Some(&self.record))
        })
    }

    #[pyo3(signature = (**fields))]
    fn __replace__<'py>(
        &self,
        py: Python<'py>,
        fields: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.replace(py, fields)
    }

    fn __eq__(&self, other: &Self) -> PyResult<bool> {
        Ok(self.record.equals(&other.record)?)
    }

    fn __hash__(&self) -> u64 {
        self.record.hash()
    }

    fn __repr__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        ffi::text(py, &repr::of(py, &self.record)?)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let module =
            py.import(ffi::text(py, "ai_sdk_conversation._core")?.cast_into::<PyString>()?)?;
        let json = json_of(py, &self.record)?;
        let shape = ffi::text(py, shape_name(self.record.kind().shape()))?;
        let arguments = ffi::new_tuple(py, &[shape, json.into_any()])?;
        ffi::new_tuple(
            py,
            &[ffi::attribute(&module, "_restore")?, arguments.into_any()],
        )
    }

    /// Makes the class a field of pydantic. Only pydantic calls this, so only then is it imported.
    #[classmethod]
    #[pyo3(signature = (source, handler, /))]
    fn __get_pydantic_core_schema__<'py>(
        class: &Bound<'py, PyType>,
        source: Bound<'py, PyAny>,
        handler: Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let module = class.py().import("ai_sdk_conversation._pydantic")?;
        module.call_method1("core_schema_of", (class, source, handler))
    }

    fn __copy__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__<'py>(this: Bound<'py, Self>, _memo: Bound<'py, PyAny>) -> Bound<'py, Self> {
        this
    }
}
