//! Private access to a conversation's indexes, so that finding a part does not grow with the history.
//!
//! A place is the index of a message, and that of a part in it or else None.

use super::classes::{Conversation, view_of};
use super::ffi;
use super::from_python::with_str;
use super::to_python::str_of;
use crate::model::{Place, Record, Reference};
use crate::python::errors::raise;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

fn place(py: Python<'_>, Place { message, part }: Place) -> PyResult<Bound<'_, PyAny>> {
    let index = |index: usize| ffi::new_int(py, index as i64);
    let part = part.map_or_else(|| Ok(py.None().into_bound(py)), index)?;
    Ok(ffi::new_tuple(py, &[index(message)?, part])?.into_any())
}

/// The place of the message or the part with this id, or None.
#[pyfunction]
#[pyo3(name = "_place_of")]
fn place_of<'py>(
    conversation: &Bound<'py, Conversation>,
    id: &Bound<'py, PyString>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let found = with_str(id, |id| {
        Conversation::of(conversation).messages.place_of(id)
    })?;
    found.map(|found| place(id.py(), found)).transpose()
}

/// The place of the call with this call id, then those of its approvals and results in order.
#[pyfunction]
#[pyo3(name = "_places_of_call")]
fn places_of_call<'py>(
    conversation: &Bound<'py, Conversation>,
    call_id: &Bound<'py, PyString>,
) -> PyResult<Bound<'py, PyList>> {
    let (py, messages) = (call_id.py(), &Conversation::of(conversation).messages);
    with_str(call_id, |call_id| {
        let Some(call) = messages.place_of_call(call_id) else {
            return ffi::empty_list(py);
        };
        let others = messages.referring(Reference::CallId, call_id)?;
        ffi::new_list(py, 1 + others.len(), |n| {
            place(py, n.checked_sub(1).map_or(call, |n| others[n]))
        })
    })?
}

/// The places of the approvals with this `approval_id`, in order.
#[pyfunction]
#[pyo3(name = "_places_of_approval")]
fn places_of_approval<'py>(
    conversation: &Bound<'py, Conversation>,
    approval_id: &Bound<'py, PyString>,
) -> PyResult<Bound<'py, PyList>> {
    let (py, messages) = (approval_id.py(), &Conversation::of(conversation).messages);
    let places = with_str(approval_id, |id| {
        messages.referring(Reference::ApprovalId, id)
    })??;
    ffi::new_list(py, places.len(), |n| place(py, places[n]))
}

/// The call ids that have no final result, oldest first. This one reads the whole index.
#[pyfunction]
#[pyo3(name = "_open_calls")]
fn open_calls<'py>(conversation: &Bound<'py, Conversation>) -> PyResult<Bound<'py, PyList>> {
    let (py, open) = (
        conversation.py(),
        Conversation::of(conversation).messages.open_calls()?,
    );
    ffi::new_list(py, open.len(), |n| str_of(py, open[n]).map(Bound::into_any))
}

/// A new view of the part at a place.
#[pyfunction]
#[pyo3(name = "_fresh_part")]
fn fresh_part<'py>(
    conversation: &Bound<'py, Conversation>,
    message: usize,
    position: usize,
) -> PyResult<Bound<'py, PyAny>> {
    let message = Conversation::of(conversation).messages.get(message);
    let message = message.map(|message| message.taken_out()).transpose()?;
    match message.and_then(|message| message.part(position)) {
        Some(part) => view_of(conversation.py(), Record::Part(part)),
        None => Err(raise::<PyIndexError>("no part is there")),
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(open_calls, module)?)?;
    module.add_function(wrap_pyfunction!(fresh_part, module)?)?;
    module.add_function(wrap_pyfunction!(place_of, module)?)?;
    module.add_function(wrap_pyfunction!(places_of_call, module)?)?;
    module.add_function(wrap_pyfunction!(places_of_approval, module)?)
}
