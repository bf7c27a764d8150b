//! Constructors and `replace`: each argument is written as its field, and `model::build` does the rest.

use super::arguments::{Arguments, Given};
use super::types::{
    ConversationMessage, Items, Object, RecordSequence, View, message_view, part_view, view_of,
};
use crate::error::Code;
use crate::formats::hints::forget;
use crate::json::{Type, Writer, literals};
use crate::memory;
use crate::model::build;
use crate::model::{Conversation, Fields, Message, Messages, Record, edit};
use crate::python::ffi::{Call, Constructor};
use crate::python::from_python::{self, Json, Written, each_element, write_tree, wrong_type};
use crate::schema::table::MAX_FIELDS;
use crate::schema::{Assembler, Draft, Field, Key, Kind, Known, Rule, Shape, base64, expectation};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFrozenSet, PyList, PySet, PyString};
use std::sync::Arc;

/// The constructor of the kind with this number.
pub struct New<const KIND: u8>;

impl<const KIND: u8> Constructor for New<KIND> {
    /// Has the fields in straight-line code, so that each one's rule is known at compile time.
    fn construct<'py>(call: Call<'_, 'py>) -> Object<'py> {
        let mut arguments = Arguments::none(Self::KIND);
        arguments.bind(&call)?;
        built(
            call.py,
            Self::KIND,
            &arguments,
            None,
            #[inline(always)]
            |draft| {
                if arguments.extra().is_some() {
                    draft.apart(|draft| {
                        write_extensions(draft, Self::KIND, arguments.extra(), None)
                    })?;
                }
                macro_rules! write_fields {
                ($($position:literal)*) => {$(
                    if let Some(keyed) = const { Self::KIND.keyed_field($position) } {
                        write_or_default(draft, Self::KIND, keyed, arguments.fields()[$position], &arguments, None)?;
                    }
                )*};
            }
                const _: () = assert!(MAX_FIELDS == 13);
                write_fields!(0 1 2 3 4 5 6 7 8 9 10 11 12);
                Ok(())
            },
        )
    }
}

impl<const KIND: u8> New<KIND> {
    const KIND: Kind = Kind::ALL[KIND as usize];
}

/// A new record of any kind, which has from `old` whatever the call leaves out.
#[inline(never)]
pub fn construct<'py>(kind: Kind, call: &Call<'_, 'py>, old: Option<&Record>) -> Object<'py> {
    let mut arguments = Arguments::none(kind);
    arguments.bind(call)?;
    if kind == Kind::UnknownPart {
        return view_of(call.py, unknown_part(&arguments, old)?);
    }
    let new = built(
        call.py,
        kind,
        &arguments,
        old,
        #[inline(never)]
        |draft| {
            write_extensions(draft, kind, arguments.extra(), old.map(Record::fields))?;
            let mut fields = kind.keyed_fields().zip(arguments.fields());
            fields.try_for_each(|(keyed, &given)| {
                write_or_default(draft, kind, keyed, given, &arguments, old)
            })
        },
    )?;
    let Some(old) = old
        .map(Record::fields)
        .filter(|&old| forget::may_hold_copies(old))
    else {
        return Ok(new);
    };
    let mut given = kind.fields().iter().zip(arguments.fields());
    let has_arguments = given.any(|(field, given)| field.name == "arguments" && given.is_some());
    let new = new.cast::<View>()?.get().record.fields();
    view_of(call.py, forget::without_copies(old, new, has_arguments)?)
}

#[inline(always)]
fn built<'py>(
    py: Python<'py>,
    kind: Kind,
    arguments: &Arguments<'_, 'py>,
    old: Option<&Record>,
    write: impl FnOnce(&mut Draft<'_>) -> Written,
) -> Object<'py> {
    match kind.shape() {
        Shape::Part => part_view(py, build::part(write)?),
        Shape::Message => message_view(py, build::message(write)?),
        Shape::Data => view_of(py, Record::Data(build::data(write)?)),
        Shape::Conversation => {
            let (head, messages) = (build::head(write)?, message_list(arguments, old)?);
            view_of(py, Record::Conversation(Conversation { head, messages }))
        }
    }
}

#[inline(always)]
fn write_or_default(
    draft: &mut Draft<'_>,
    kind: Kind,
    keyed @ (key, field): (Key, &Field),
    given: Given<'_, '_>,
    arguments: &Arguments<'_, '_>,
    old: Option<&Record>,
) -> Written {
    let written = match (given, old) {
        _ if field.rule == Rule::InlineData => {
            write_inline_data(draft, keyed, given, arguments, old)
        }
        (Some(given), _) if field.rule.is_optional() => {
            draft.apart(|draft| write_field(draft, key, field, given, old))
        }
        (Some(given), _) if field.rule != Rule::Messages => {
            write_field(draft, key, field, given, old)
        }
        (_, Some(old)) => Ok(edit::keep_field(draft, old, keyed)?),
        _ if build::default_field(draft, kind, keyed)? => return Ok(()),
        _ => return Err(arguments.missing(field.name).into()),
    };
    written.map_err(|failure| failure.within(&field.step()))
}

#[inline(always)]
fn write_field(
    draft: &mut Draft<'_>,
    key: Key,
    field: &Field,
    given: &Bound<'_, PyAny>,
    old: Option<&Record>,
) -> Written {
    match field.rule {
        rule if given.is_none() && rule.is_optional() => Ok(()),
        Rule::Parts => write_parts(draft, given),
        Rule::OptionalData => draft.nested(key, |assembler| write_data(assembler, given, old)),
        Rule::Base64 => draft.field(key, |out| write_base64(out, given, "bytes")),
        Rule::Version => draft.field(key, |out| from_python::write_version(out, given)),
        rule => draft.field(
            key,
            #[inline(always)]
            |out| {
                let (start, is_tree) = (
                    out.len(),
                    matches!(rule, Rule::Any | Rule::Map | Rule::OptionalMap),
                );
                let known = write_tree(out, given).map_err(|failure| {
                    match !is_tree && failure.is_invalid() {
                        true => wrong_type(Code::WrongType, &expectation(rule), given),
                        false => failure,
                    }
                })?;
                if let Some(old) = old.filter(|_| is_tree).and_then(|old| old.get(field)) {
                    literals::restore(out, start, old)?;
                }
                Ok(known)
            },
        ),
    }
}

#[inline(never)]
fn write_extensions(
    draft: &mut Draft<'_>,
    kind: Kind,
    given: Given<'_, '_>,
    old: Option<Fields<'_>>,
) -> Written {
    let given = match (given, old) {
        (Some(given), _) if !given.is_none() => given,
        (None, Some(old)) => return Ok(edit::keep_extensions(draft, old)?),
        _ => return Ok(()),
    };
    let mut json = from_python::json(given)?;
    if json.value().of_type() != Type::Object {
        return Err(wrong_type(
            Code::WrongType,
            "a mapping of extension fields",
            given,
        ));
    }
    if let Some(old) = old {
        old.with_extensions(|old| literals::restore(&mut json.0, 0, old))??;
    }
    build::extensions(draft, kind, json.value()).map_err(Into::into)
}

fn as_data<'a>(value: &'a Bound<'_, PyAny>) -> Option<Fields<'a>> {
    match &value.cast::<View>().ok()?.get().record {
        Record::Data(data) => Some(data.fields()),
        _ => None,
    }
}

/// Plain bytes in place of other bytes keep the data object's extension fields.
fn write_data(
    assembler: &mut Assembler,
    given: &Bound<'_, PyAny>,
    old: Option<&Record>,
) -> Written<Known> {
    const EXPECTED: &str = "bytes, ConversationFileBytes or ConversationFileProviderReference";
    if let Some(data) = as_data(given) {
        return Ok(assembler.out.raw(data.json()).map(|()| Known::Valid)?);
    }
    let old = old
        .and_then(|old| old.fields().data())
        .filter(|old| old.kind() == BYTES);
    write_file_bytes(assembler, None, old, |out| {
        write_base64(out, given, EXPECTED)
    })
}

/// Here the bytes and their extension fields are two arguments, and each can change alone.
#[inline(never)]
fn write_inline_data(
    draft: &mut Draft<'_>,
    (key, field): (Key, &Field),
    given: Given<'_, '_>,
    arguments: &Arguments<'_, '_>,
    old: Option<&Record>,
) -> Written {
    let object = given.and_then(as_data);
    let old = object.or_else(|| old?.fields().data());
    let write = |out: &mut Writer| match (given, old.map(Fields::base64)) {
        (Some(bytes), _) if object.is_none() => write_base64(out, bytes, "bytes"),
        (_, Some(Some(base64))) => Ok(base64::write_encoded(out, base64).map(|()| Known::Valid)?),
        (Some(reference), _) => Err(wrong_type(Code::WrongType, "bytes", reference)),
        (None, _) => Err(arguments.missing(field.name).into()),
    };
    draft.nested(key, |assembler| {
        write_file_bytes(assembler, arguments.data_extra(), old, write)
    })
}

const BYTES: Kind = Kind::ConversationFileBytes;

fn write_file_bytes(
    assembler: &mut Assembler,
    extra: Given<'_, '_>,
    old: Option<Fields<'_>>,
    write_base64: impl FnOnce(&mut Writer) -> Written<Known>,
) -> Written<Known> {
    let data = assembler.record(Shape::Data, |draft| {
        write_extensions(draft, BYTES, extra, old)?;
        build::default_field(
            draft,
            BYTES,
            (const { Key::named("kind") }, const { BYTES.field("kind") }),
        )?;
        draft.field(const { Key::named("base64") }, write_base64)
    })?;
    Ok(if data.is_known_valid() {
        Known::Valid
    } else {
        Known::Nothing
    })
}

fn write_base64(out: &mut Writer, given: &Bound<'_, PyAny>, expected: &str) -> Written<Known> {
    let Some(bytes) = from_python::exact_bytes(given)? else {
        return Err(wrong_type(Code::WrongType, expected, given));
    };
    Ok(base64::write(out, bytes.as_bytes()).map(|()| Known::Valid)?)
}

fn write_parts(draft: &mut Draft<'_>, given: &Bound<'_, PyAny>) -> Written {
    draft.parts(|parts| {
        each_record(given, 0, |item| {
            match item.cast::<View>().map(|view| &view.get().record) {
                Ok(Record::Part(part)) => Ok(build::add_part(parts, part)?),
                _ => Err(wrong_type(Code::WrongType, "a ConversationPart", item)),
            }
        })
    })
}

#[inline(never)]
fn unknown_part(arguments: &Arguments<'_, '_>, old: Option<&Record>) -> Written<Record> {
    let mut raw = arguments.raw().map(from_python::json).transpose()?;
    if raw.is_none() && old.is_none() {
        return Err(arguments.missing("raw").into());
    }
    let json = |position: usize| {
        let field = &arguments.kind.fields()[position];
        match (arguments.fields()[position], old) {
            (None, None) => Err(arguments.missing(field.name).into()),
            (given, _) => (given.map(from_python::json).transpose())
                .map_err(|failure| failure.within(&field.step())),
        }
    };
    let given = [json(0)?, json(1)?];
    let given = given
        .each_ref()
        .map(|given| given.as_ref().map(Json::value));
    let raw = raw.as_mut().map(|raw| &mut raw.0);
    Ok(edit::unknown_part(raw, given, old.map(Record::fields))?)
}

fn message_list(arguments: &Arguments<'_, '_>, old: Option<&Record>) -> Written<Arc<Messages>> {
    let given = match (arguments.fields()[arguments.kind.fields().len() - 1], old) {
        (Some(given), _) => given,
        (None, Some(Record::Conversation(old))) => return Ok(old.messages.clone()),
        (None, _) => return Err(arguments.missing("messages").into()),
    };
    match as_messages(given) {
        Some(messages) => Ok(messages.clone()),
        None => Ok(Arc::new(Messages::new(messages(given, 0)?)?)),
    }
}

fn as_messages<'a>(value: &'a Bound<'_, PyAny>) -> Option<&'a Arc<Messages>> {
    match &value.cast_exact::<RecordSequence>().ok()?.get().items {
        Items::Messages(messages) => Some(messages),
        Items::Parts(..) => None,
    }
}

/// The messages of an iterable, the first of which will have the index `first`.
pub fn messages(given: &Bound<'_, PyAny>, first: usize) -> Written<Vec<Message>> {
    let mut messages = memory::with_capacity(given.cast::<PyList>().map_or(1, |list| list.len()))?;
    let added = each_record(given, first, |item| {
        match item.cast_exact::<ConversationMessage>() {
            Ok(message) => Ok(memory::push(
                &mut messages,
                ConversationMessage::of(message).clone(),
            )?),
            Err(_) => Err(wrong_type(Code::WrongType, "a ConversationMessage", item)),
        }
    });
    added.map_err(|failure| failure.within(".messages"))?;
    Ok(messages)
}

#[inline(always)]
fn each_record(
    iterable: &Bound<'_, PyAny>,
    first: usize,
    mut visit: impl FnMut(&Bound<'_, PyAny>) -> Written,
) -> Written {
    let mut visit = |index: usize, item: &Bound<'_, PyAny>| {
        visit(item).map_err(|failure| failure.within(&format!("[{}]", first + index)))
    };
    if iterable.is_exact_instance_of::<PyList>() {
        return each_element(iterable, visit).map(drop);
    }
    // These iterate too, but in no order, or so that an empty one would pass for an empty list.
    let is_mistake = iterable.is_instance_of::<PyString>()
        || iterable.is_instance_of::<PyBytes>()
        || iterable.is_instance_of::<PyDict>()
        || iterable.is_instance_of::<PySet>()
        || iterable.is_instance_of::<PyFrozenSet>();
    match iterable.try_iter() {
        Ok(items) if !is_mistake => items
            .enumerate()
            .try_for_each(|(index, item)| visit(index, &item?)),
        Err(error) if !error.is_instance_of::<PyTypeError>(iterable.py()) => Err(error.into()),
        _ => Err(wrong_type(
            Code::WrongType,
            "a list or another iterable",
            iterable,
        )),
    }
}
