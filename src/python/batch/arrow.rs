//! The rows of a run as an Arrow C stream.

use super::held::Held;
use crate::batch::ops::rows;
use crate::python::classes::Conversation;
use arrow_array::ffi::FFI_ArrowSchema;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use pyo3::exceptions::{PyKeyboardInterrupt, PySystemError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyIterator, PyString};

/// Chunks are joined to about this many bytes, since a small file makes only a few rows.
const BATCH_BYTES: usize = 8 << 20;

/// Some rows. The stream takes them, and leaves it empty.
#[pyclass(name = "_Rows", module = "ai_sdk_conversation._core")]
pub struct Rows(Held<rows::Rows>);

impl From<rows::Rows> for Rows {
    fn from(rows: rows::Rows) -> Self {
        Self(rows.into())
    }
}

#[pymethods]
impl Rows {
    #[new]
    fn new() -> Self {
        rows::Rows::default().into()
    }

    fn add(
        &mut self,
        conversation: &Bound<'_, Conversation>,
        source: &Bound<'_, PyString>,
        line: usize,
        number: u64,
    ) -> PyResult<()> {
        Ok(self.0.get().add(
            Conversation::of(conversation),
            &source.to_string_lossy(),
            line,
            number,
        )?)
    }

    fn shift(&mut self, records: i64, lines: i64) {
        self.0.get().shift(records, lines);
    }
}

/// Pulls from a Python iterator of rows, which is where bad records and progress are dealt with.
struct Reader {
    steps: Option<Py<PyIterator>>,
    schema: SchemaRef,
}

impl Reader {
    fn read(&mut self, py: Python<'_>) -> PyResult<Option<RecordBatch>> {
        let Some(steps) = &self.steps else {
            return Ok(None);
        };
        let mut rows = rows::Rows::default();
        for step in steps.bind(py).clone() {
            rows.merge(std::mem::take(
                step?.cast::<Rows>()?.try_borrow_mut()?.0.get(),
            ))?;
            if rows.size() >= BATCH_BYTES {
                return Ok(Some(rows.finish()));
            }
        }
        self.steps = None;
        Ok((rows.size() > 0).then(|| rows.finish()))
    }
}

impl Iterator for Reader {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let read = Python::try_attach(|py| self.read(py).map_err(|error| in_words(py, &error)));
        let read = read.unwrap_or_else(|| Err("Python has shut down".into()));
        read.map_err(ArrowError::InvalidArgumentError).transpose()
    }
}

/// An exception crosses the C interface as a C string. Ctrl-C is also signalled anew, so that Python
/// raises it as soon as the library returns.
fn in_words(py: Python<'_>, error: &PyErr) -> String {
    let words = error.to_string().replace('\0', "");
    if error.is_instance_of::<PyKeyboardInterrupt>(py) {
        _ = py
            .import("_thread")
            .and_then(|thread| thread.call_method0("interrupt_main"));
    }
    words
}

impl Drop for Reader {
    /// Stops the workers now. Without the GIL, letting go of the steps would be put off.
    fn drop(&mut self) {
        if let Some(steps) = self.steps.take() {
            Python::try_attach(|_| drop(steps));
        }
    }
}

impl RecordBatchReader for Reader {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

fn rows_schema() -> SchemaRef {
    rows::Rows::default().finish().schema()
}

/// A capsule of an `ArrowArrayStream` over an iterator of rows.
#[pyfunction]
#[pyo3(name = "_arrow_stream")]
pub fn stream(steps: Bound<'_, PyIterator>) -> PyResult<Bound<'_, PyCapsule>> {
    let py = steps.py();
    let (steps, schema) = (Some(steps.unbind()), rows_schema());
    let stream = FFI_ArrowArrayStream::new(Box::new(Reader { steps, schema }));
    PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
}

/// A capsule of the rows' `ArrowSchema`.
#[pyfunction]
#[pyo3(name = "_arrow_schema")]
pub fn schema(py: Python<'_>) -> PyResult<Bound<'_, PyCapsule>> {
    let schema = FFI_ArrowSchema::try_from(&*rows_schema());
    let schema = schema.map_err(|error| PySystemError::new_err(error.to_string()))?;
    PyCapsule::new_with_value(py, schema, c"arrow_schema")
}
