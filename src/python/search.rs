//! Searching a store's threads for plain text, with the matcher of `grep`.

use super::classes::Conversation;
use super::ffi;
use super::runtime::detach_if_large;
use super::to_python::str_of;
use crate::error::{Code, Error, Result};
use crate::find::{Grep, Pattern, Snippet};
use crate::json::Document;
use crate::json::tree::Arena;
use crate::memory;
use crate::model::build::{self, Repeats};
use crate::model::{Message, Record};
use crate::schema::Shape;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyList, PyString};

#[pyclass(name = "_Search", module = "ai_sdk_conversation._core", frozen)]
pub struct Search(Grep);

#[pyclass(name = "_Match", module = "ai_sdk_conversation._core", frozen, get_all)]
pub struct Match {
    message_id: Option<Py<PyString>>,
    before: String,
    matched: String,
    after: String,
}

impl Match {
    fn new(py: Python<'_>, message: Option<&Message>, snippet: Snippet) -> PyResult<Self> {
        let Snippet {
            before,
            matched,
            after,
        } = snippet;
        let message_id = message
            .map(|message| str_of(py, message.id()))
            .transpose()?
            .map(Bound::unbind);
        Ok(Self {
            message_id,
            before,
            matched,
            after,
        })
    }
}

fn pattern_of(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().map(regex::escape).collect();
    let edge = |is_spaced| if is_spaced { r"\s" } else { "" };
    [
        edge(text.starts_with(char::is_whitespace)),
        &words.join(r"\s+"),
        edge(text.ends_with(char::is_whitespace)),
    ]
    .concat()
}

impl Search {
    fn in_message(&self, arena: &mut Arena, message: &Message) -> Result<Option<Snippet>> {
        arena.run(|arena| Ok(self.0.find(arena, message)?.map(Snippet::of)))
    }

    /// A row that is damaged has no match.
    fn in_stored(&self, arena: &mut Arena, row: &[u8]) -> Result<Option<(Message, Snippet)>> {
        if !self.0.may_match(row) {
            return Ok(None);
        }
        match Document::parse(row)
            .and_then(|json| build::record_from(Shape::Message, json.root(), Repeats::LastWins))
        {
            Ok(Record::Message(message)) => Ok(self
                .in_message(arena, &message)?
                .map(|snippet| (message, snippet))),
            Err(error) if error.code == Code::OutOfMemory => Err(error),
            _ => Ok(None),
        }
    }
}

#[pymethods]
impl Search {
    /// Finds any of these spellings, in any letter case, with any white space between the words.
    #[new]
    fn new(spellings: Vec<String>) -> PyResult<Self> {
        let each: Vec<_> = spellings.iter().map(|text| pattern_of(text)).collect();
        Ok(Self(
            Grep::new(Pattern::new(&each.join("|"), true)?).with_tool_names(),
        ))
    }

    fn in_title(&self, py: Python<'_>, title: &str) -> PyResult<Option<Match>> {
        self.0
            .in_text(title)
            .map(|hit| Match::new(py, None, Snippet::of(hit)))
            .transpose()
    }

    /// The match in the first message that has one.
    fn in_conversation(&self, conversation: &Bound<'_, Conversation>) -> PyResult<Option<Match>> {
        let (py, conversation) = (conversation.py(), Conversation::of(conversation));
        let found = detach_if_large(py, conversation.size(), || {
            let arena = &mut Arena::default();
            let found = |message| {
                self.in_message(arena, message)
                    .map(|found| Some(message).zip(found))
                    .transpose()
            };
            conversation.messages.iter().find_map(found).transpose()
        });
        found?
            .map(|(message, snippet)| Match::new(py, Some(message), snippet))
            .transpose()
    }

    /// The match in the JSON of one message.
    fn in_row(&self, py: Python<'_>, row: &[u8]) -> PyResult<Option<Match>> {
        let found = detach_if_large(py, row.len(), || self.in_stored(&mut Arena::default(), row))?;
        found
            .map(|(message, snippet)| Match::new(py, Some(&message), snippet))
            .transpose()
    }

    /// The indexes of the rows that have a match, or are no bytes and so have yet to be read.
    fn among<'py>(&self, rows: &Bound<'py, PyList>) -> PyResult<Bound<'py, PyList>> {
        let py = rows.py();
        let rows = memory::collect(rows.iter().map(|row| {
            row.cast_into()
                .ok()
                .map(|row: Bound<'_, pyo3::types::PyBytes>| PyBackedBytes::from(row))
        }))?;
        let found = py.detach(|| {
            let (arena, mut found) = (&mut Arena::default(), Vec::new());
            for (index, row) in (0..).zip(&rows) {
                if row.as_ref().map_or(Ok(true), |row| {
                    self.in_stored(arena, row).map(|found| found.is_some())
                })? {
                    memory::push(&mut found, index)?;
                }
            }
            Ok::<_, Error>(found)
        })?;
        ffi::new_list(py, found.len(), |at| ffi::new_int(py, found[at]))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Match>()?;
    module.add_class::<Search>()
}
