//! Compressing what a batch writes.

use super::held::Held;
use crate::batch::compress;
use crate::batch::input::Compression;
use crate::python::errors::raise;
use crate::python::ffi;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// One compressed stream.
#[pyclass(name = "_Compressor", module = "ai_sdk_conversation._core")]
pub struct Compressor(Held<Option<compress::Compressor>>);

#[pymethods]
impl Compressor {
    #[new]
    fn new(is_zstd: bool, workers: usize) -> PyResult<Self> {
        let compression = if is_zstd {
            Compression::Zstd
        } else {
            Compression::Gzip
        };
        Ok(Self(
            Some(compress::Compressor::new(compression, workers.max(1))?).into(),
        ))
    }

    /// Take more bytes, or None for the end, and return what is ready to be written.
    fn compress<'py>(
        &mut self,
        py: Python<'py>,
        bytes: Option<&[u8]>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let stream = self.0.get();
        let out = py.detach(|| match bytes {
            Some(bytes) => stream.as_mut().map(|stream| stream.compress(bytes)),
            None => stream.take().map(compress::Compressor::finish),
        });
        ffi::copied_bytes(
            py,
            &out.ok_or_else(|| raise::<PyValueError>("the stream has ended"))??,
        )
    }
}
