//! An operation that is running, as an iterator of steps.

use super::feeds::Feeds;
use super::held::Held;
use super::plan::Plan;
use super::step::{Partial, Step};
use crate::batch::ops::Operation;
use crate::batch::{Output, Pipeline, Waited};
use pyo3::prelude::*;
use std::time::Duration;

/// How long Ctrl-C may have to wait.
const PATIENCE: Duration = Duration::from_millis(50);
/// How long a feed may have to wait.
const FEEDING: Duration = Duration::from_millis(1);

/// It yields a step for each chunk, in input order.
#[pyclass(name = "_Run", module = "ai_sdk_conversation._core")]
pub struct Run(Held<Option<Box<dyn Steps>>>);

impl Run {
    pub fn start<O: Operation<Partial: Partial>>(plan: &Plan<'_>, operation: O) -> PyResult<Self> {
        let (mut feeds, workers) = (Feeds::default(), plan.workers.max(1));
        let sources = plan
            .shards
            .iter()
            .map(|shard| shard.source(&mut feeds))
            .collect();
        let pipeline = Pipeline::start(plan.native()?, operation, sources, workers)?;
        let running = Running {
            pipeline,
            ready: Default::default(),
            feeds,
            workers,
            is_over: false,
        };
        Ok(Self(Some(Box::new(running) as Box<dyn Steps>).into()))
    }
}

#[pymethods]
impl Run {
    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__(&mut self, py: Python<'_>) -> PyResult<Option<Step>> {
        let step = self
            .0
            .get()
            .as_mut()
            .map_or(Ok(None), |steps| steps.next(py))?;
        if step.is_none() {
            self.close();
        }
        Ok(step)
    }

    /// Stop the workers.
    fn close(&mut self) {
        *self.0.get() = None;
    }
}

trait Steps: Send {
    fn next(&mut self, py: Python<'_>) -> PyResult<Option<Step>>;
}

struct Running<O: Operation> {
    pipeline: Pipeline<O>,
    ready: std::vec::IntoIter<Box<Output<O::Partial>>>,
    feeds: Feeds,
    workers: usize,
    is_over: bool,
}

impl<O: Operation<Partial: Partial>> Steps for Running<O> {
    fn next(&mut self, py: Python<'_>) -> PyResult<Option<Step>> {
        while !self.is_over {
            if let Some(output) = self.ready.next() {
                self.is_over = output.summary.is_last;
                return Step::new(py, *output).map(Some);
            }
            self.feeds.fill(py, self.workers)?;
            let patience = if self.feeds.is_empty() {
                PATIENCE
            } else {
                FEEDING
            };
            match py.detach(|| self.pipeline.next(patience))? {
                Waited::Outputs(outputs) => self.ready = outputs.into_iter(),
                Waited::NotYet => py.check_signals()?,
                Waited::Done => self.is_over = true,
            }
        }
        Ok(None)
    }
}
