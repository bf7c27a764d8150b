//! A conversation as plain dicts and lists.
//!
//! A record without extensions begins with keys that the table gives, so its dict starts as a copy
//! of a template that has them, with its type or its role and status filled in.

use super::strings::{next_str, str_of};
use super::trees::{Containers, Trees};
use crate::json::{Cursor, Value};
use crate::model::{Conversation, Message};
use crate::python::ffi;
use crate::schema::table::{MESSAGE_STATUSES, ROLES};
use crate::schema::{Field, Id, Kind, Rule};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString};

type Object<'py> = PyResult<Bound<'py, PyAny>>;

struct Template {
    dict: Py<PyDict>,
    blanks: Vec<Blank>,
    /// The length of the text from the last blank's value to the last of the template's fields.
    tail: usize,
}

/// A field whose value differs from record to record.
struct Blank {
    /// The length of the text between the value before and its own.
    gap: usize,
    key: Py<PyString>,
    /// An id would only push other strings out of the cache.
    is_id: bool,
}

impl Template {
    /// It has the fields before the first optional one. `constant` gives those that are no blanks.
    fn new(
        py: Python<'_>,
        kind: Kind,
        constant: impl Fn(&Field) -> Option<&'static str>,
    ) -> PyResult<Self> {
        let (dict, mut blanks, mut gap) = (ffi::new_dict(py)?, Vec::new(), 0);
        for field in kind
            .fields()
            .iter()
            .take_while(|field| !field.rule.is_optional())
        {
            let (key, value) = (PyString::intern(py, field.key), constant(field));
            dict.set_item(&key, value.map(|value| PyString::intern(py, value)))?;
            gap += field.prefix.len() + value.map_or(0, |value| value.len() + 2);
            if value.is_none() {
                blanks.push(Blank {
                    gap: std::mem::take(&mut gap),
                    key: key.unbind(),
                    is_id: matches!(field.rule, Rule::Id | Rule::CallId),
                });
            }
        }
        let (dict, tail) = (dict.unbind(), gap);
        Ok(Self { dict, blanks, tail })
    }
}

pub struct Templates {
    /// The keys of the two lists.
    messages_key: Py<PyString>,
    parts_key: Py<PyString>,
    /// By role, then status.
    messages: Vec<Template>,
    /// By kind.
    parts: Vec<Template>,
}

impl Templates {
    fn new(py: Python<'_>) -> PyResult<Self> {
        let message = |index: usize| {
            Template::new(py, Kind::ConversationMessage, |field| match field.rule {
                Rule::Role => Some(ROLES[index / MESSAGE_STATUSES.len()]),
                Rule::MessageStatus => Some(MESSAGE_STATUSES[index % MESSAGE_STATUSES.len()]),
                _ => None,
            })
        };
        let part = |&kind: &Kind| {
            let tag =
                |field: &Field| (field.rule == Rule::Tag).then(|| kind.tag().trim_matches('"'));
            Template::new(py, kind, tag)
        };
        Ok(Self {
            messages_key: PyString::intern(py, "messages").unbind(),
            parts_key: PyString::intern(py, "parts").unbind(),
            messages: (0..ROLES.len() * MESSAGE_STATUSES.len())
                .map(message)
                .collect::<PyResult<_>>()?,
            parts: Kind::ALL.iter().map(part).collect::<PyResult<_>>()?,
        })
    }
}

pub fn templates(py: Python<'_>) -> PyResult<&'static Templates> {
    static TEMPLATES: PyOnceLock<Templates> = PyOnceLock::new();
    TEMPLATES.get_or_try_init(py, || Templates::new(py))
}

pub fn encode<'py>(py: Python<'py>, conversation: &Conversation) -> Object<'py> {
    let templates = templates(py)?;
    let _pause = ffi::CollectorPause::new(py);
    let mut encoder = Encoder {
        py,
        templates,
        trees: Trees::new(py, Containers::Plain),
    };
    let root = encoder
        .trees
        .build(&mut conversation.head.fields().value().cursor())?;
    let mut messages = conversation.messages.iter();
    let list = ffi::new_list(py, conversation.messages.len(), |_| {
        encoder.message(messages.next().expect("as many as their number"))
    })?;
    root.set_item(&templates.messages_key, list)?;
    Ok(root)
}

struct Encoder<'a, 'py> {
    py: Python<'py>,
    templates: &'a Templates,
    trees: Trees<'py>,
}

/// Whether the id is the record's first member.
fn has_no_extensions(id: Id) -> bool {
    id.span.start as usize == const { Kind::UnknownPart.field("id") }.prefix.len()
}

impl<'py> Encoder<'_, 'py> {
    fn message(&mut self, message: &Message) -> Object<'py> {
        let (py, cursor) = (self.py, &mut message.value().cursor());
        let dict = match has_no_extensions(message.id_entry()) {
            true => {
                let index = message.role() * MESSAGE_STATUSES.len() + message.status();
                self.filled(&self.templates.messages[index], cursor)?
            }
            false => ffi::new_dict(py)?,
        };
        // The parts are the last member.
        while !cursor.peek().with_slack().starts_with(b",\"parts\":") {
            let key = cursor.next_key().expect("a message has parts");
            dict.set_item(str_of(py, key)?, self.trees.build(cursor)?)?;
        }
        let entries = message.part_entries();
        let parts = ffi::new_list(py, entries.len(), |index| {
            let part = &entries[index];
            let cursor =
                &mut Value::trusted(&message.with_slack()[part.span.start as usize..]).cursor();
            if part.kind == Kind::UnknownPart || !has_no_extensions(part.id) {
                return self.trees.build(cursor);
            }
            let dict = self.filled(&self.templates.parts[part.kind as usize], cursor)?;
            self.trees.add_members(&dict, cursor)?;
            Ok(dict.into_any())
        })?;
        ffi::set_item(&dict, self.templates.parts_key.bind(py), &parts)?;
        Ok(dict.into_any())
    }

    /// A copy of the template with its blanks filled in. The cursor moves past its fields.
    #[inline(always)]
    fn filled(
        &mut self,
        template: &Template,
        cursor: &mut Cursor<'_>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let dict = template.dict.bind(self.py).copy()?;
        for blank in &template.blanks {
            cursor.take(blank.gap);
            let value = match blank.is_id {
                true => next_str(self.py, cursor)?.into_any(),
                false => self.trees.build(cursor)?,
            };
            ffi::set_item(&dict, blank.key.bind(self.py), &value)?;
        }
        cursor.take(template.tail);
        Ok(dict)
    }
}
