//! Counts as plain Python values.

use crate::batch::stats::Stats;
use crate::json::Str;
use crate::python::to_python::str_of;
use crate::schema::table::{MESSAGE_STATUSES, ROLES};
use crate::schema::{Kind, Shape};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

pub fn to_dict<'py>(py: Python<'py>, stats: &Stats) -> PyResult<Bound<'py, PyDict>> {
    let by_name = |counts: &mut dyn Iterator<Item = (&[u8], u64)>| {
        let dict = PyDict::new(py);
        for (name, count) in counts {
            dict.set_item(str_of(py, Str::trusted(name))?, count)?;
        }
        PyResult::Ok(dict)
    };
    let known = Kind::ALL.iter().zip(stats.known_parts);
    let known =
        known.filter(|(kind, _)| kind.shape() == Shape::Part && **kind != Kind::UnknownPart);
    let known = known.map(|(kind, count)| (kind.tag().as_bytes(), count));
    let unknown = stats
        .unknown_parts
        .iter()
        .map(|(name, &count)| (&name[..], count));
    let tools = || stats.tools.iter().map(|(name, counts)| (&name[..], counts));
    let largest = stats.largest.iter().map(|large| {
        Ok((
            large.size,
            large.source,
            large.line,
            str_of(py, Str::trusted(&large.id))?,
        ))
    });
    let totals = [
        ("unanswered_calls", stats.unanswered_calls),
        ("pending_approvals", stats.pending_approvals),
        ("inline_bytes", stats.inline_bytes),
    ];
    let counts = [
        ("totals", totals.into_py_dict(py)?),
        ("roles", ROLES.iter().zip(stats.roles).into_py_dict(py)?),
        (
            "statuses",
            MESSAGE_STATUSES
                .iter()
                .zip(stats.statuses)
                .into_py_dict(py)?,
        ),
        ("parts", by_name(&mut known.chain(unknown))?),
        (
            "calls",
            by_name(&mut tools().map(|(name, tool)| (name, tool.calls)))?,
        ),
        (
            "errors",
            by_name(&mut tools().map(|(name, tool)| (name, tool.errors)))?,
        ),
        (
            "unknown",
            by_name(&mut tools().map(|(name, tool)| (name, tool.unknown)))?,
        ),
        ("sizes", stats.sizes.iter().into_py_dict(py)?),
    ];
    let counts = counts.into_py_dict(py)?;
    counts.set_item("largest", largest.collect::<PyResult<Vec<_>>>()?)?;
    Ok(counts)
}
