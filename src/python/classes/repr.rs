//! Short `repr`s, whatever the size of the value.

use crate::json::{Str, Type, Value, unicode};
use crate::model::{Fields, Record};
use crate::python::to_python::{plain, str_of};
use crate::schema::{Kind, Rule, base64};
use pyo3::prelude::*;

/// The most characters of a string, or bytes of a tree, that are shown.
const SHOWN: usize = 60;

pub fn of(py: Python<'_>, whole: &Record) -> PyResult<String> {
    let count = match whole {
        Record::Conversation(conversation) => conversation.messages.len(),
        Record::Message(message) => message.part_entries().len(),
        _ => 0,
    };
    record(py, whole.fields(), count)
}

fn record(py: Python<'_>, of: Fields<'_>, children: usize) -> PyResult<String> {
    let data = || of.data().expect("the field is set");
    let size = |data: Fields<'_>| {
        format!(
            "<{} bytes>",
            base64::decoded_length(data.base64().unwrap_or_default())
        )
    };
    let mut shown = Vec::new();
    for field in of.kind().fields() {
        let Some(value) = of.get(field) else { continue };
        let value = match field.rule {
            Rule::Version | Rule::Tag => continue,
            Rule::Messages | Rule::Parts if children == 1 => {
                format!("<1 {}>", field.name.trim_end_matches('s'))
            }
            Rule::Messages | Rule::Parts => format!("<{children} {}>", field.name),
            Rule::Base64 => size(of),
            Rule::InlineData => size(data()),
            Rule::OptionalData => record(py, data(), 0)?,
            _ => brief(py, value)?,
        };
        shown.push(format!("{}={value}", field.name));
        if field.rule == Rule::InlineData {
            shown.extend(extensions(py, "data_extra", data())?);
        }
    }
    if of.kind() == Kind::UnknownPart {
        shown.push(format!("raw={}", brief(py, of.value())?));
    }
    shown.extend(extensions(py, "extra", of)?);
    Ok(format!("{:?}({})", of.kind(), shown.join(", ")))
}

fn extensions(py: Python<'_>, name: &str, of: Fields<'_>) -> PyResult<Option<String>> {
    let shown = || {
        Ok(format!(
            "{name}={}",
            of.with_extensions(|object| brief(py, object))??
        ))
    };
    (!of.extension_members().is_empty()).then(shown).transpose()
}

fn brief(py: Python<'_>, value: Value<'_>) -> PyResult<String> {
    if let Some(string) = value.as_str() {
        let body = string.body();
        let next = |at| {
            if at < body.len() {
                unicode::point_at(body, at).1
            } else {
                at
            }
        };
        let end = (0..SHOWN).fold(0, |at, _| next(at));
        let cut = if end < body.len() { "..." } else { "" };
        let start = [&string.raw()[..=end], b"\""].concat();
        return Ok(format!(
            "{}{cut}",
            str_of(py, Str::trusted(&start))?.repr()?.to_str()?
        ));
    }
    match value.of_type() {
        Type::Object if value.raw().len() > SHOWN => Ok("{...}".into()),
        Type::Array if value.raw().len() > SHOWN => Ok("[...]".into()),
        _ => Ok(plain(py, value)?.repr()?.to_str()?.into()),
    }
}
