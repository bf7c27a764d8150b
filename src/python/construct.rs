//! Constructors and `replace`: keywords become JSON in wire order, which the validator then judges.

use super::classes::ConversationMessage;
use super::parts::ConversationPart;
use super::record::{Record, Value};
use super::sequence::{RecordSequence, Records};
use super::writer::{Failure, Writer, Written, wrong_type};
use super::{codec, objects};
use crate::error::{Code, Error};
use crate::json::{describe, literals, unicode, walk};
use crate::model::{self, Conversation, Head, Message, Messages, RecordRef};
use crate::schema::table::MAX_FIELDS;
use crate::schema::{Field, Kind, Repeats, Rule, Shape, base64, expectation};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFrozenSet, PySet, PyString, PyTuple};
use std::sync::Arc;

type Given<'py> = Option<Bound<'py, PyAny>>;

pub fn new(
    kind: Kind,
    args: &Bound<'_, PyTuple>,
    keywords: Option<&Bound<'_, PyDict>>,
) -> PyResult<Record> {
    let mut arguments = Arguments::parse(kind, keywords)?;
    match args.as_slice() {
        [] => {}
        [bytes] if kind == Kind::ConversationFileBytes => arguments.set("bytes", bytes.clone())?,
        _ if kind == Kind::ConversationFileBytes => {
            return Err(arguments.misuse("takes one positional argument"));
        }
        _ => return Err(arguments.misuse("takes keyword arguments only")),
    }
    Ok(arguments.build(None)?.into())
}

pub fn replaced(base: &Value, keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Value> {
    Ok(Arguments::parse(base.fields().kind, keywords)?.build(Some(base))?)
}

struct Arguments<'py> {
    kind: Kind,
    fields: [Given<'py>; MAX_FIELDS],
    extra: Given<'py>,
    data_extra: Given<'py>,
    raw: Given<'py>,
}

impl<'py> Arguments<'py> {
    fn parse(kind: Kind, keywords: Option<&Bound<'py, PyDict>>) -> PyResult<Self> {
        let mut arguments = Self {
            kind,
            fields: Default::default(),
            extra: None,
            data_extra: None,
            raw: None,
        };
        let mut position = 0;
        while let Some((name, value)) = keywords.and_then(|k| objects::next_item(k, &mut position))
        {
            arguments.set(name.cast::<PyString>()?.to_str()?, value)?;
        }
        Ok(arguments)
    }

    fn set(&mut self, name: &str, value: Bound<'py, PyAny>) -> PyResult<()> {
        let is_named = |field: &Field| field.name == name && field.rule != Rule::Tag;
        let slot = match (
            self.kind.fields().iter().position(is_named),
            name,
            self.kind,
        ) {
            (Some(position), ..) => &mut self.fields[position],
            (_, "raw", Kind::UnknownPart) => &mut self.raw,
            (_, "data_extra", Kind::RedactedReasoningPart) => &mut self.data_extra,
            (_, "extra", kind) if kind != Kind::UnknownPart => &mut self.extra,
            _ => return Err(self.misuse(&format!("got an unexpected keyword argument '{name}'"))),
        };
        match slot.replace(value) {
            Some(_) => Err(self.misuse(&format!("got multiple values for argument '{name}'"))),
            None => Ok(()),
        }
    }

    fn misuse(&self, complaint: &str) -> PyErr {
        PyTypeError::new_err(format!("{:?}() {complaint}", self.kind))
    }

    fn missing(&self, name: &str) -> Failure {
        self.misuse(&format!("missing required argument '{name}'"))
            .into()
    }

    fn build(&self, base: Option<&Value>) -> Written<Value> {
        let old = base.map(Value::fields);
        if self.kind == Kind::UnknownPart {
            return Ok(Value::Other(model::Record::new(
                Shape::Part,
                self.unknown_part(old)?,
            )?));
        }
        let mut writer = Writer::new();
        write_extensions(&mut writer, self.kind, self.extra.as_ref(), old)?;
        for (field, given) in self.kind.fields().iter().zip(&self.fields) {
            let written = self.write_field(&mut writer, field, given.as_ref(), old);
            written.map_err(|failure| failure.within(&describe::key_step(field.key.as_bytes())))?;
        }
        writer.close(0, b'{');
        Ok(match self.kind.shape() {
            Shape::Conversation => Value::Conversation(Conversation {
                head: Head::new(writer.out, Repeats::Refuse)?,
                messages: self.message_list(base)?,
            }),
            Shape::Message => Value::Message(Message::new(writer.out)?),
            shape => Value::Other(model::Record::new(shape, writer.out)?),
        })
    }

    fn write_field(
        &self,
        writer: &mut Writer,
        field: &Field,
        given: Option<&Bound<'py, PyAny>>,
        old: Option<RecordRef<'_>>,
    ) -> Written {
        let start = writer.out.len();
        writer.out.extend_from_slice(field.prefix.as_bytes());
        let value_start = writer.out.len();
        match (field.rule, given, old) {
            (Rule::Messages, ..) => writer.out.extend_from_slice(b"[]"),
            (Rule::InlineData, ..) => self.write_inline_data(writer, field, given, old)?,
            (Rule::Parts, Some(parts), _) => write_parts(writer, parts)?,
            (Rule::Base64, Some(bytes), _) => write_base64(writer, bytes, "bytes")?,
            (Rule::OptionalData, Some(data), _) if !data.is_none() => {
                let old = old.and_then(|old| Some(old.data(old.find(field)?)));
                write_data(writer, data, old)?
            }
            (Rule::Any | Rule::Map | Rule::OptionalMap, Some(tree), _) => {
                writer.field(tree)?;
                if let Some(old) = old.and_then(|old| old.get(field)) {
                    literals::restore(&mut writer.out, value_start, old);
                }
            }
            (Rule::Version, Some(version), _) => write_version(writer, version)?,
            (rule, Some(value), _) => {
                writer
                    .field(value)
                    .map_err(|failure| match failure.is_invalid() {
                        true => wrong_type(Code::WrongType, &expectation(rule), value),
                        false => failure,
                    })?
            }
            (_, None, Some(old)) => writer.append(old.get(field).unwrap_or(b"null"))?,
            (rule, None, None) => writer.append(match rule {
                Rule::Tag => self.kind.tag().as_bytes(),
                Rule::Version => b"1",
                Rule::MessageStatus => b"\"complete\"",
                Rule::Bool => b"false",
                _ if rule.is_optional() => b"null",
                _ => return Err(self.missing(field.name)),
            })?,
        }
        if field.rule.is_unset(&writer.out[value_start..]) {
            writer.out.truncate(start);
        }
        Ok(())
    }

    /// Here the bytes and their extension fields are two arguments, and each can change alone.
    fn write_inline_data(
        &self,
        writer: &mut Writer,
        field: &Field,
        given: Option<&Bound<'py, PyAny>>,
        old: Option<RecordRef<'_>>,
    ) -> Written {
        let object = given.and_then(as_data);
        let old = object.or_else(|| old.and_then(|old| Some(old.data(old.find(field)?))));
        match (given, old) {
            (None, None) => Err(self.missing(field.name)),
            (Some(given), Some(data)) if data.kind != Kind::ConversationFileBytes => {
                Err(wrong_type(Code::WrongType, "bytes", given))
            }
            _ => {
                let bytes = given.filter(|_| object.is_none());
                write_file_bytes(writer, bytes, self.data_extra.as_ref(), old, "bytes")
            }
        }
    }

    fn message_list(&self, base: Option<&Value>) -> Written<Arc<Messages>> {
        let position = self.kind.fields().len() - 1;
        let given = match (&self.fields[position], base) {
            (Some(given), _) => given,
            (None, Some(Value::Conversation(base))) => return Ok(base.messages.clone()),
            (None, _) => return Err(self.missing("messages")),
        };
        match given
            .cast::<RecordSequence>()
            .map(|sequence| &sequence.get().records)
        {
            Ok(Records::Messages(messages)) => Ok(messages.clone()),
            _ => Ok(Arc::new(Messages::new(messages(given, 0)?)?)),
        }
    }

    /// `raw` is the part. Without it, a new `id` or `type` is written into the old one.
    fn unknown_part(&self, old: Option<RecordRef<'_>>) -> Written<Vec<u8>> {
        let mut json = match (&self.raw, old) {
            (Some(raw), None) => Writer::json(raw)?,
            (Some(raw), Some(old)) => {
                let mut json = Writer::json(raw)?;
                literals::restore(&mut json, 0, old.json);
                json
            }
            (None, Some(old)) => old.json.to_vec(),
            (None, None) => return Err(self.missing("raw")),
        };
        for (field, given) in self.kind.fields().iter().zip(&self.fields) {
            let step = describe::key_step(field.key.as_bytes());
            let value = match (given, old.and_then(|old| old.get(field))) {
                (Some(given), _) => Writer::json(given).map_err(|failure| failure.within(&step))?,
                (None, Some(old)) => old.to_vec(),
                (None, None) => return Err(self.missing(field.name)),
            };
            if field.key == "type" && Kind::of_part(&value) != Kind::UnknownPart {
                let reason = format!("this type is known: build a {:?}", Kind::of_part(&value));
                return Err(Error::new(Code::ReservedName, reason).within(&step).into());
            }
            let at = (json[0] == b'{').then(|| walk::last_member(&json, 0, field.key));
            match at.flatten().map(|at| at..walk::skip(&json, at)) {
                Some(range) if self.raw.is_none() => drop(json.splice(range, value)),
                Some(range) if json[range.clone()] == value => {}
                _ => {
                    let reason =
                        format!("raw must be a mapping that holds the part's {}", field.key);
                    return Err(Error::new(Code::RawMismatch, reason).within(&step).into());
                }
            }
        }
        Ok(json)
    }
}

/// Writes extension fields, each after a comma.
fn write_extensions(
    writer: &mut Writer,
    kind: Kind,
    given: Option<&Bound<'_, PyAny>>,
    old: Option<RecordRef<'_>>,
) -> Written {
    let mut object;
    let members = match (given, old) {
        (Some(given), _) if !given.is_none() => {
            object = Writer::json(given)?;
            if object[0] != b'{' {
                return Err(wrong_type(
                    Code::WrongType,
                    "a mapping of extension fields",
                    given,
                ));
            }
            if let Some(member) = walk::members(&object, 0).find(|m| kind.position(m.key).is_some())
            {
                let reason = "an extension field may not have the name of one of the record's own";
                let error = Error::new(Code::ReservedName, reason);
                return Err(error.within(&describe::key_step(member.key)).into());
            }
            if let Some(old) = old.map(RecordRef::extensions).filter(|old| !old.is_empty()) {
                literals::restore(&mut object, 0, &[b"{", old, b"}"].concat());
            }
            unicode::body(&object)
        }
        (None, Some(old)) => old.extensions(),
        _ => &[],
    };
    if !members.is_empty() {
        writer.out.push(b',');
    }
    writer.append(members)
}

pub fn write_version(writer: &mut Writer, version: &Bound<'_, PyAny>) -> Written {
    let expected = || expectation(Rule::Version);
    (writer.field(version)).map_err(|_| wrong_type(Code::UnsupportedVersion, &expected(), version))
}

fn as_data<'a>(value: &'a Bound<'_, PyAny>) -> Option<RecordRef<'a>> {
    let record = value.cast::<Record>().ok()?.get().value.fields();
    (record.kind.shape() == Shape::Data).then_some(record)
}

/// Plain bytes in place of other bytes keep the data object's extension fields.
fn write_data(writer: &mut Writer, data: &Bound<'_, PyAny>, old: Option<RecordRef<'_>>) -> Written {
    const EXPECTED: &str = "bytes, ConversationFileBytes or ConversationFileProviderReference";
    match as_data(data) {
        Some(data) => writer.append(data.json),
        None => {
            let old = old.filter(|old| old.kind == Kind::ConversationFileBytes);
            write_file_bytes(writer, Some(data), None, old, EXPECTED)
        }
    }
}

fn write_file_bytes(
    writer: &mut Writer,
    bytes: Option<&Bound<'_, PyAny>>,
    extra: Option<&Bound<'_, PyAny>>,
    old: Option<RecordRef<'_>>,
    expected: &str,
) -> Written {
    const KIND: Kind = Kind::ConversationFileBytes;
    const BYTES: &Field = KIND.field("bytes");
    let open = writer.out.len();
    write_extensions(writer, KIND, extra, old)?;
    for text in [
        const { KIND.field("kind") }.prefix,
        KIND.tag(),
        BYTES.prefix,
    ] {
        writer.append(text.as_bytes())?;
    }
    match bytes {
        Some(bytes) => write_base64(writer, bytes, expected)?,
        None => writer.append(old.and_then(|old| old.get(BYTES)).unwrap_or(b"null"))?,
    }
    writer.close(open, b'{');
    Ok(())
}

fn write_base64(writer: &mut Writer, value: &Bound<'_, PyAny>, expected: &str) -> Written {
    let Some(bytes) = codec::exact_bytes(value)? else {
        return Err(wrong_type(Code::WrongType, expected, value));
    };
    writer.reserve(bytes.as_bytes().len().div_ceil(3) * 4)?;
    base64::write(&mut writer.out, bytes.as_bytes());
    Ok(())
}

fn write_parts(writer: &mut Writer, parts: &Bound<'_, PyAny>) -> Written {
    let open = writer.out.len();
    each_record(parts, 0, |part| {
        let Ok(part) = part.cast::<ConversationPart>() else {
            return Err(wrong_type(Code::WrongType, "a ConversationPart", part));
        };
        writer.out.push(b',');
        writer.append(part.as_super().get().value.fields().json)
    })?;
    writer.close(open, b'[');
    Ok(())
}

/// The messages of an iterable, the first of which will have the index `first`.
pub fn messages(given: &Bound<'_, PyAny>, first: usize) -> Written<Vec<Message>> {
    if let Ok(sequence) = given.cast_exact::<RecordSequence>()
        && let Records::Messages(messages) = &sequence.get().records
    {
        return Ok(messages.iter().cloned().collect());
    }
    let mut messages = Vec::new();
    each_record(given, first, |message| {
        let Ok(message) = message.cast::<ConversationMessage>() else {
            return Err(wrong_type(
                Code::WrongType,
                "a ConversationMessage",
                message,
            ));
        };
        messages.push(ConversationMessage::of(message).clone());
        Ok(())
    })
    .map_err(|failure| failure.within(".messages"))?;
    Ok(messages)
}

fn each_record(
    iterable: &Bound<'_, PyAny>,
    first: usize,
    mut visit: impl FnMut(&Bound<'_, PyAny>) -> Written,
) -> Written {
    // These iterate too, but in no order, or so that an empty one would pass for an empty list.
    let is_mistake = iterable.is_instance_of::<PyString>()
        || iterable.is_instance_of::<PyBytes>()
        || iterable.is_instance_of::<PyDict>()
        || iterable.is_instance_of::<PySet>()
        || iterable.is_instance_of::<PyFrozenSet>();
    let items = match iterable.try_iter() {
        Ok(items) if !is_mistake => items,
        Err(error) if !error.is_instance_of::<PyTypeError>(iterable.py()) => Err(error)?,
        _ => {
            return Err(wrong_type(
                Code::WrongType,
                "a list or another iterable",
                iterable,
            ));
        }
    };
    for (index, item) in (first..).zip(items) {
        visit(&item?).map_err(|failure| failure.within(&format!("[{index}]")))?;
    }
    Ok(())
}
