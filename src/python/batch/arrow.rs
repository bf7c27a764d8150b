//! The rows of a run as an Arrow C stream.

use super::ChunkResult;
use crate::batch::rows::Rows;
use arrow_array::ffi::FFI_ArrowSchema;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use pyo3::exceptions::{PyKeyboardInterrupt, PySystemError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyIterator};

/// Chunks are joined to about this many bytes, since a small file makes only a few rows.
const BATCH_BYTES: usize = 8 << 20;

/// Pulls from a Python iterator of steps, which is where bad records and progress are dealt with.
struct Reader {
    steps: Option<Py<PyIterator>>,
    schema: SchemaRef,
}

impl Reader {
    fn read(&mut self, py: Python<'_>) -> PyResult<Option<RecordBatch>> {
        let Some(steps) = &self.steps else {
            return Ok(None);
        };
        let (mut rows, mut size) = (Rows::new()?, 0);
        for step in steps.bind(py).clone() {
            if let Some(batch) = &step?.cast::<ChunkResult>()?.get().rows {
                rows.append(batch)?;
                size += batch.get_array_memory_size();
            }
            if size >= BATCH_BYTES {
                let batch = rows.finish()?;
                if batch.num_rows() > 0 {
                    return Ok(Some(batch));
                }
                size = 0;
            }
        }
        self.steps = None;
        Ok(Some(rows.finish()?).filter(|batch| batch.num_rows() > 0))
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

fn rows_schema() -> PyResult<SchemaRef> {
    Ok(Rows::new()?.finish()?.schema())
}

/// A capsule of an `ArrowArrayStream` over an iterator of steps.
#[pyfunction]
#[pyo3(name = "_arrow_stream")]
pub fn stream(steps: Bound<'_, PyIterator>) -> PyResult<Bound<'_, PyCapsule>> {
    let py = steps.py();
    let (steps, schema) = (Some(steps.unbind()), rows_schema()?);
    let stream = FFI_ArrowArrayStream::new(Box::new(Reader { steps, schema }));
    PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
}

/// A capsule of the rows' `ArrowSchema`.
#[pyfunction]
#[pyo3(name = "_arrow_schema")]
pub fn schema(py: Python<'_>) -> PyResult<Bound<'_, PyCapsule>> {
    let schema = FFI_ArrowSchema::try_from(&*rows_schema()?);
    let schema = schema.map_err(|error| PySystemError::new_err(error.to_string()))?;
    PyCapsule::new_with_value(py, schema, c"arrow_schema")
}
