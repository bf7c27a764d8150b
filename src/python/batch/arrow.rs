//! The rows of a run as an Arrow C stream.

use super::ChunkResult;
use crate::batch::rows::Rows;
use arrow_array::ffi::FFI_ArrowSchema;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use pyo3::exceptions::PySystemError;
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
        // The message becomes a C string.
        let read =
            Python::try_attach(|py| self.read(py).map_err(|e| e.to_string().replace('\0', "")));
        let read = read.unwrap_or_else(|| Err("Python has shut down".into()));
        read.map_err(ArrowError::InvalidArgumentError).transpose()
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
