//! Short `repr`s, whatever the size of the value.

use super::build::{Builder, Containers};
use super::record::Value;
use super::strings::str_of;
use crate::json::{unicode, walk};
use crate::model::RecordRef;
use crate::schema::{Kind, Rule, base64};
use pyo3::prelude::*;

/// The most characters of a string, or bytes of a tree, that are shown.
const SHOWN: usize = 60;

pub fn of(py: Python<'_>, value: &Value) -> PyResult<String> {
    let count = match value {
        Value::Conversation(conversation) => conversation.messages.len(),
        Value::Message(message) => message.part_entries().len(),
        Value::Other(_) => 0,
    };
    record(py, value.fields(), count)
}

fn record(py: Python<'_>, of: RecordRef<'_>, children: usize) -> PyResult<String> {
    let size = |data: RecordRef<'_>| {
        format!(
            "<{} bytes>",
            base64::decoded_length(data.base64().unwrap_or_default())
        )
    };
    let mut shown = Vec::new();
    for field in of.kind.fields() {
        let Some(at) = of.find(field) else { continue };
        let value = match field.rule {
            Rule::Version | Rule::Tag => continue,
            Rule::Messages | Rule::Parts if children == 1 => {
                format!("<1 {}>", field.name.trim_end_matches('s'))
            }
            Rule::Messages | Rule::Parts => format!("<{children} {}>", field.name),
            Rule::Base64 => size(of),
            Rule::InlineData => size(of.data(at)),
            Rule::OptionalData => record(py, of.data(at), 0)?,
            _ => brief(py, walk::value(of.json, at))?,
        };
        shown.push(format!("{}={value}", field.name));
        if field.rule == Rule::InlineData {
            shown.extend(extensions(py, "data_extra", of.data(at))?);
        }
    }
    if of.kind == Kind::UnknownPart {
        shown.push(format!("raw={}", brief(py, of.json)?));
    }
    shown.extend(extensions(py, "extra", of)?);
    Ok(format!("{:?}({})", of.kind, shown.join(", ")))
}

fn extensions(py: Python<'_>, name: &str, of: RecordRef<'_>) -> PyResult<Option<String>> {
    let object = [b"{", of.extensions(), b"}"].concat();
    let shown = || Ok(format!("{name}={}", brief(py, &object)?));
    (object != b"{}").then(shown).transpose()
}

fn brief(py: Python<'_>, json: &[u8]) -> PyResult<String> {
    match json[0] {
        b'"' => {
            let body = unicode::body(json);
            let next = |at| {
                if at < body.len() {
                    unicode::point_at(body, at).1
                } else {
                    at
                }
            };
            let end = (0..SHOWN).fold(0, |at, _| next(at));
            let cut = if end < body.len() { "..." } else { "" };
            Ok(format!(
                "{}{cut}",
                str_of(py, &[&json[..=end], b"\""].concat())?.repr()?
            ))
        }
        b'{' if json.len() > SHOWN => Ok("{...}".into()),
        b'[' if json.len() > SHOWN => Ok("[...]".into()),
        _ => Ok(Builder::new(py, Containers::Plain)
            .build(json, 0)?
            .repr()?
            .to_string()),
    }
}
