//! Private help for the stores, which keeps the cost of a save from growing with the history.

use super::classes::Conversation;
use super::ffi;
use super::runtime::detach_if_large;
use crate::model::Message;
use crate::schema::Kind;
use crate::schema::table::ROLES;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};

/// The last link of the hash chain over a conversation's messages.
#[pyfunction]
#[pyo3(name = "_chain")]
fn chain<'py>(conversation: &Bound<'py, Conversation>) -> PyResult<Bound<'py, PyBytes>> {
    let (py, messages) = (conversation.py(), &Conversation::of(conversation).messages);
    let link = detach_if_large(py, messages.unchained_size(), || {
        messages.link(messages.len())
    });
    ffi::copied_bytes(py, &link?)
}

/// The index and JSON of each message of `new` that `old` does not have in the same place.
#[pyfunction]
#[pyo3(name = "_changed_messages")]
fn changed_messages<'py>(
    old: Option<&Bound<'py, Conversation>>,
    new: &Bound<'py, Conversation>,
) -> PyResult<Bound<'py, PyList>> {
    let (py, new) = (new.py(), &Conversation::of(new).messages);
    let old = old.map(|old| &Conversation::of(old).messages);
    let first = old.map_or(Ok(0), |old| old.common_length(new))?;
    let mut before = old
        .into_iter()
        .flat_map(|old| old.iter_from(first))
        .map(Message::json);
    let changed = ffi::empty_list(py)?;
    for (index, json) in (first..).zip(new.iter_from(first).map(Message::json)) {
        if before
            .next()
            .is_none_or(|old| !std::ptr::eq(old, json) && old != json)
        {
            let pair = [
                ffi::new_int(py, index as i64)?,
                ffi::copied_bytes(py, json)?.into_any(),
            ];
            changed.append(ffi::new_tuple(py, &pair)?)?;
        }
    }
    Ok(changed)
}

/// The index of the first message from `start` on that is the user's and has a text part.
#[pyfunction]
#[pyo3(name = "_next_user_text")]
fn next_user_text(conversation: &Bound<'_, Conversation>, start: usize) -> Option<usize> {
    let mut messages = Conversation::of(conversation).messages.iter_from(start);
    let found = messages.position(|message| {
        ROLES[message.role()] == "user"
            && message
                .part_entries()
                .iter()
                .any(|part| part.kind == Kind::TextPart)
    });
    found.map(|offset| start + offset)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(chain, module)?)?;
    module.add_function(wrap_pyfunction!(changed_messages, module)?)?;
    module.add_function(wrap_pyfunction!(next_user_text, module)?)
}
