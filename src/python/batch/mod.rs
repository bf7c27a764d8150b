//! Bindings of the batch engine. `ai_sdk_conversation.batch` is their public face.

mod arrow;
mod feeds;
mod stats;

use super::classes::view_of;
use super::codec::limit;
use super::formats::format_named;
use super::{errors, ffi};
use crate::batch::compress::{self, Compression};
use crate::batch::stats::Stats;
use crate::batch::{self, Found, Job, Output, Pipeline, Reads, Task, Waited};
use crate::error::Code;
use crate::formats::{OWN, Writes};
use crate::model;
use feeds::Feeds;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyIterator};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

/// How long Ctrl-C may have to wait.
const PATIENCE: Duration = Duration::from_millis(50);

/// How long a feed may have to wait.
const FEEDING: Duration = Duration::from_millis(1);

#[derive(FromPyObject)]
struct Shard<'py> {
    name: Bound<'py, pyo3::types::PyString>,
    path: Option<PathBuf>,
    is_named_lines: bool,
    span: Option<(u64, u64)>,
    pieces: Option<Bound<'py, PyIterator>>,
}

impl Shard<'_> {
    fn source(&self, feeds: &mut Feeds) -> batch::Source {
        batch::Source {
            path: self.path.clone(),
            is_named_lines: self.is_named_lines,
            feed: self.pieces.clone().map(|pieces| feeds.add(pieces)),
            range: self.span.map(|(start, end)| start..end),
        }
    }
}

/// A job that is running. It yields a step for each chunk, in input order.
#[pyclass(name = "_RunningJob", module = "ai_sdk_conversation._core")]
struct RunningJob {
    pipeline: Option<Pipeline>,
    ready: std::vec::IntoIter<Output>,
    stats: Stats,
    feeds: Feeds,
    workers: usize,
}

#[pymethods]
impl RunningJob {
    #[new]
    fn new(
        shards: Vec<Shard<'_>>,
        task: &str,
        workers: usize,
        max_bytes: i128,
        keeps_rejects: bool,
        format: &str,
        writes: Option<(String, Option<String>)>,
    ) -> PyResult<Self> {
        let task = match task {
            "validate" => Task::Validate,
            "stats" => Task::Stats,
            "load" => Task::Load,
            "copy" => Task::Copy,
            "rows" => Task::Rows,
            _ => return Err(PyValueError::new_err("no such task")),
        };
        let job = Job {
            task,
            max_bytes: limit(max_bytes)?,
            keeps_rejects,
            leaders: Default::default(),
            reads: match format {
                OWN => Reads::Snapshots,
                "auto" => Reads::Any,
                name => Reads::Format(format_named(name)?),
            },
            writes: (writes.map(|(name, remedy)| {
                format_named(&name).map(|format| Writes {
                    format,
                    remedy,
                    indent: None,
                })
            }))
            .transpose()?,
            names: shards
                .iter()
                .map(|shard| shard.name.to_string_lossy().into())
                .collect(),
        };
        let mut feeds = Feeds::default();
        let sources = shards
            .iter()
            .map(|shard| shard.source(&mut feeds))
            .collect();
        Ok(Self {
            pipeline: Some(Pipeline::start(job, sources, workers.max(1))?),
            ready: Default::default(),
            stats: Stats::default(),
            feeds,
            workers,
        })
    }

    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__(&mut self, py: Python<'_>) -> PyResult<Option<ChunkResult>> {
        loop {
            if let Some(mut output) = self.ready.next() {
                if let Some(stats) = output.stats.take() {
                    self.stats.merge(*stats)?;
                }
                return ChunkResult::new(py, output).map(Some);
            }
            let Some(pipeline) = &mut self.pipeline else {
                return Ok(None);
            };
            self.feeds.fill(py, self.workers)?;
            let patience = if self.feeds.is_empty() {
                PATIENCE
            } else {
                FEEDING
            };
            match py.detach(|| pipeline.next(patience))? {
                Waited::Outputs(outputs) => self.ready = outputs.into_iter(),
                Waited::NotYet => py.check_signals()?,
                Waited::Done => self.close(),
            }
        }
    }

    /// Stop the workers.
    fn close(&mut self) {
        self.pipeline = None;
        self.feeds = Feeds::default();
        self.ready = Default::default();
    }

    /// What the steps so far have counted.
    fn counts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        stats::to_dict(py, &self.stats)
    }
}

/// A bad record, or one that was loaded.
#[pyclass(
    name = "_FoundRecord",
    module = "ai_sdk_conversation._core",
    frozen,
    get_all
)]
struct FoundRecord {
    line: usize,
    /// A conversation or an exception.
    value: Py<PyAny>,
    format: &'static str,
    /// Where its text is among the chunk's rejects, if it is there.
    span: (usize, usize),
}

/// What came of one chunk.
#[pyclass(name = "_ChunkResult", module = "ai_sdk_conversation._core", frozen)]
struct ChunkResult {
    #[pyo3(get)]
    shard: usize,
    #[pyo3(get)]
    progress: u64,
    #[pyo3(get)]
    line_breaks: Option<usize>,
    #[pyo3(get)]
    valid: BTreeMap<&'static str, u64>,
    #[pyo3(get)]
    unsplit: u64,
    #[pyo3(get)]
    losses: BTreeMap<String, u64>,
    #[pyo3(get)]
    records: Vec<Py<FoundRecord>>,
    #[pyo3(get)]
    rejects: Py<PyBytes>,
    #[pyo3(get)]
    lines: Py<PyBytes>,
    rows: Option<arrow_array::RecordBatch>,
}

impl ChunkResult {
    fn new(py: Python<'_>, output: Output) -> PyResult<Self> {
        let mut records = crate::memory::with_capacity(output.records.len())?;
        for Found {
            line,
            loaded,
            format,
            text,
        } in output.records
        {
            let value = match loaded {
                Ok(conversation) => view_of(py, model::Record::Conversation(conversation))?,
                Err(error) if error.code == Code::OutOfMemory => return Err(error.into()),
                Err(error) => errors::exception(py, &error)?,
            };
            let (value, span) = (value.unbind(), (text.start, text.end));
            records.push(Py::new(
                py,
                FoundRecord {
                    line,
                    value,
                    format,
                    span,
                },
            )?);
        }
        Ok(Self {
            shard: output.source,
            progress: output.progress,
            line_breaks: output.line_breaks,
            valid: output.valid,
            unsplit: output.unsplit,
            losses: output.losses,
            records,
            rejects: ffi::copied_bytes(py, &output.rejects)?.unbind(),
            lines: ffi::copied_bytes(py, &output.lines)?.unbind(),
            rows: output.rows,
        })
    }
}

/// One compressed stream.
#[pyclass(name = "_Compressor", module = "ai_sdk_conversation._core")]
struct Compressor(std::sync::Mutex<Option<compress::Compressor>>);

#[pymethods]
impl Compressor {
    #[new]
    fn new(is_zstd: bool) -> PyResult<Self> {
        let compression = if is_zstd {
            Compression::Zstd
        } else {
            Compression::Gzip
        };
        Ok(Self(Some(compress::Compressor::new(compression)?).into()))
    }

    /// Take more bytes, or None for the end, and return what is ready to be written.
    fn compress<'py>(
        &mut self,
        py: Python<'py>,
        bytes: Option<&[u8]>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let stream = self
            .0
            .get_mut()
            .unwrap_or_else(std::sync::PoisonError::into_inner);
        let out = py.detach(|| match bytes {
            Some(bytes) => stream.as_mut().map(|stream| stream.compress(bytes)),
            None => stream.take().map(compress::Compressor::finish),
        });
        let out = out.ok_or_else(|| PyValueError::new_err("the stream has ended"))??;
        ffi::copied_bytes(py, &out)
    }
}

/// Whether a file can be read in byte ranges.
#[pyfunction]
#[pyo3(name = "_is_plain_lines")]
fn is_plain_lines(py: Python<'_>, shard: Shard<'_>, max_bytes: i128) -> PyResult<bool> {
    let (source, max_bytes) = (shard.source(&mut Feeds::default()), limit(max_bytes)?);
    Ok(py.detach(|| batch::is_plain_lines(&source, max_bytes)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("_LARGEST", batch::stats::LARGEST)?;
    module.add_class::<RunningJob>()?;
    module.add_class::<ChunkResult>()?;
    module.add_class::<FoundRecord>()?;
    module.add_class::<Compressor>()?;
    module.add_function(wrap_pyfunction!(is_plain_lines, module)?)?;
    module.add_function(wrap_pyfunction!(arrow::stream, module)?)?;
    module.add_function(wrap_pyfunction!(arrow::schema, module)?)
}
