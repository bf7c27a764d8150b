//! Bindings of the batch engine. `ai_sdk_conversation.batch` is their public face.

mod arrow;
mod compress;
mod feeds;
mod held;
mod plan;
mod run;
mod stats;
mod step;

use super::codec::limit;
use super::formats::format_named;
use crate::batch::input;
use crate::batch::ops::load::Load;
use crate::batch::ops::rows::Tabulate;
use crate::batch::ops::stats::Count;
use crate::batch::ops::validate::Validate;
use crate::batch::ops::write::Write;
use crate::formats::{Digest, OWN, Writes, markdown};
use feeds::Feeds;
use plan::{Plan, Shard};
use pyo3::prelude::*;
use run::Run;

#[pyfunction]
#[pyo3(name = "_validate", signature = (plan, lists_digests = false))]
fn validate(plan: Plan<'_>, lists_digests: bool) -> PyResult<Run> {
    Run::start(&plan, Validate { lists_digests })
}

#[pyfunction]
#[pyo3(name = "_count")]
fn count(plan: Plan<'_>) -> PyResult<Run> {
    Run::start(&plan, Count::default())
}

#[pyfunction]
#[pyo3(name = "_load", signature = (plan, keeps_text = false))]
fn load(plan: Plan<'_>, keeps_text: bool) -> PyResult<Run> {
    Run::start(&plan, Load { keeps_text })
}

#[pyfunction]
#[pyo3(name = "_write")]
fn write(plan: Plan<'_>, to: &str, remedy: Option<String>) -> PyResult<Run> {
    let operation = match to {
        OWN => Write::Snapshots,
        markdown::NAME => Write::Markdown,
        name => Write::Format(Writes {
            format: format_named(name)?,
            remedy,
            indent: None,
        }),
    };
    Run::start(&plan, operation)
}

#[pyfunction]
#[pyo3(name = "_tabulate")]
fn tabulate(plan: Plan<'_>) -> PyResult<Run> {
    let names = plan
        .shards
        .iter()
        .map(|shard| shard.name.to_string_lossy().into());
    Run::start(
        &plan,
        Tabulate {
            names: names.collect(),
        },
    )
}

/// Whether a file can be read in byte ranges.
#[pyfunction]
#[pyo3(name = "_is_plain_lines")]
fn is_plain_lines(py: Python<'_>, shard: Shard<'_>, max_bytes: i128) -> PyResult<bool> {
    let (source, max_bytes) = (shard.source(&mut Feeds::default()), limit(max_bytes)?);
    Ok(py.detach(|| input::is_plain_lines(&source, max_bytes)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("_DIGEST_SIZE", size_of::<Digest>())?;
    module.add_class::<Run>()?;
    module.add_class::<step::Step>()?;
    module.add_class::<step::Found>()?;
    module.add_class::<step::Written>()?;
    module.add_class::<stats::Counts>()?;
    module.add_class::<arrow::Rows>()?;
    module.add_class::<compress::Compressor>()?;
    module.add_function(wrap_pyfunction!(validate, module)?)?;
    module.add_function(wrap_pyfunction!(count, module)?)?;
    module.add_function(wrap_pyfunction!(load, module)?)?;
    module.add_function(wrap_pyfunction!(write, module)?)?;
    module.add_function(wrap_pyfunction!(tabulate, module)?)?;
    module.add_function(wrap_pyfunction!(is_plain_lines, module)?)?;
    module.add_function(wrap_pyfunction!(arrow::stream, module)?)?;
    module.add_function(wrap_pyfunction!(arrow::schema, module)?)
}
