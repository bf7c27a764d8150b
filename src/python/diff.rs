//! Private help for the stores, which keeps the cost of a save from growing with the history.

use super::classes::Conversation;
use super::{detach_if_large, objects};
use crate::schema::Kind;
use crate::schema::table::ROLES;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// The last link of the hash chain over a conversation's messages.
#[pyfunction]
#[pyo3(name = "_chain")]
fn chain<'py>(conversation: &Bound<'py, Conversation>) -> Bound<'py, PyBytes> {
    let (py, messages) = (conversation.py(), &Conversation::of(conversation).messages);
    let link = detach_if_large(py, messages.unchained_size(), || {
        messages.link(messages.len())
    });
    PyBytes::new(py, &link)
}

/// The index and JSON of each message of `new` that `old` does not have in the same place.
#[pyfunction]
#[pyo3(name = "_changed_messages")]
fn changed_messages<'py>(
    old: Option<&Bound<'py, Conversation>>,
    new: &Bound<'py, Conversation>,
) -> PyResult<Vec<(usize, Bound<'py, PyBytes>)>> {
    let (py, new) = (new.py(), &Conversation::of(new).messages);
    let old = old.map(|old| &Conversation::of(old).messages);
    let first = old.map_or(0, |old| old.common_length(new));
    let candidates = (first..).map_while(|index| Some((index, new.get(index)?.json())));
    candidates
        .filter(|&(index, json)| {
            old.and_then(|old| old.get(index))
                .is_none_or(|old| old.json() != json)
        })
        .map(|(index, json)| Ok((index, objects::joined_bytes(py, &[json])?)))
        .collect()
}

/// The index of the first message from `start` on that is the user's and has a text part.
#[pyfunction]
#[pyo3(name = "_next_user_text")]
fn next_user_text(conversation: &Bound<'_, Conversation>, start: usize) -> Option<usize> {
    let mut messages = Conversation::of(conversation).messages.iter().skip(start);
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
