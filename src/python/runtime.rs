//! What the bindings need of Python: the enums, the frozen containers, and letting go of the GIL.

use crate::schema::Rule;
use pyo3::PyTypeInfo;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PyMapping, PyTuple, PyType};

/// Work on this many bytes runs without the GIL. For less it is not worth it: beside a busy
/// thread, getting the GIL back costs milliseconds.
const LARGE_INPUT: usize = 1 << 20;

pub fn detach_if_large<T: Send>(
    py: Python<'_>,
    bytes: usize,
    work: impl FnOnce() -> T + Send,
) -> T {
    if bytes < LARGE_INPUT {
        work()
    } else {
        py.detach(work)
    }
}

/// A class of `_frozen.py`. Its objects are filled as if they were of `Base`, so it must extend that.
#[inline(always)]
fn frozen<'py, Base: PyTypeInfo>(
    py: Python<'py>,
    class: &'static PyOnceLock<Py<PyType>>,
    name: &str,
) -> PyResult<&'py Bound<'py, PyType>> {
    let import = || {
        let class = py.import("ai_sdk_conversation._frozen")?.getattr(name)?;
        let class = class.cast_into::<PyType>()?;
        match class
            .mro()
            .iter()
            .any(|base| base.is(py.get_type::<Base>()))
        {
            true => Ok(class.unbind()),
            false => Err(PyTypeError::new_err(format!(
                "{name} has the wrong base class"
            ))),
        }
    };
    Ok(class.get_or_try_init(py, import)?.bind(py))
}

#[inline]
pub fn frozen_dict(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    frozen::<PyDict>(py, &CLASS, "FrozenDict")
}

#[inline]
pub fn frozen_list(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    frozen::<PyList>(py, &CLASS, "FrozenList")
}

#[inline]
pub fn records(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    frozen::<PyTuple>(py, &CLASS, "Records")
}

/// The enum member for one of the [`Rule::choices`].
#[inline]
pub fn member(py: Python<'_>, rule: Rule, choice: usize) -> PyResult<Bound<'_, PyAny>> {
    static MEMBERS: [PyOnceLock<Vec<Py<PyAny>>>; 3] = [const { PyOnceLock::new() }; 3];
    let (members, class) = match rule {
        Rule::Role => (&MEMBERS[0], "ConversationRole"),
        Rule::MessageStatus => (&MEMBERS[1], "ConversationMessageStatus"),
        _ => (&MEMBERS[2], "ApprovalStatus"),
    };
    let members = members.get_or_try_init(py, || {
        let class = py.import("ai_sdk_conversation._enums")?.getattr(class)?;
        let member = |value: &&str| class.call1((value,)).map(Bound::unbind);
        rule.choices().iter().map(member).collect()
    })?;
    Ok(members[choice].bind(py).clone())
}

/// Finds all of these now.
pub fn resolve(py: Python<'_>) -> PyResult<()> {
    for class in [frozen_dict, frozen_list, records] {
        class(py)?;
    }
    for rule in [Rule::Role, Rule::MessageStatus, Rule::ApprovalStatus] {
        member(py, rule, 0)?;
    }
    py.get_type::<PyMapping>();
    Ok(())
}
