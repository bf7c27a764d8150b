//! A conversation from plain JSON values.

use super::failure::{Written, wrong_type};
use super::values::{
    Items, each_element, is_array, key_data, step_of, write_counted, write_key, write_tree,
};
use crate::error::{Code, Error};
use crate::json::scan::Stop;
use crate::json::{MAX_TREE_NODES, Value, Writer, describe};
use crate::memory::OutOfMemory;
use crate::model::build::{self, MessageList};
use crate::model::{Conversation, Place, Record};
use crate::python::ffi;
use crate::schema::{
    Assembled, Assembler, Draft, Key, Known, Rule, Shape, VERSION, check_version, expectation,
};
use hashbrown::HashMap;
use pyo3::prelude::*;
use pyo3::types::PyInt;
use pyo3::types::string::PyStringData;

pub fn decode(root: &Bound<'_, PyAny>) -> Written<Conversation> {
    let items = || Items::of(root)?.ok_or_else(|| wrong_type(Code::WrongType, "a mapping", root));
    refuse_other_version(items()?)?;
    let mut given = None;
    let head = build::head(|head| {
        write_members(
            head,
            items()?,
            const { Key::named("messages") },
            |head, key, list| {
                given = Some(list.clone());
                head.field(key, |out| {
                    Written::Ok(out.fixed(b"[]").map(|()| Known::Tree)?)
                })
            },
        )
    })?;
    let (mut messages, mut seen) = (MessageList::default(), Seen::default());
    if let Some(list) = given {
        each_element(&list, |index, message| {
            let place = Place {
                message: index,
                part: None,
            };
            messages.add(|assembler| {
                let written = seen.add(assembler, message, place);
                let written =
                    written.and_then(|()| write_message(assembler, message, index, &mut seen));
                written.map_err(|failure| failure.within(&place.steps()))
            })
        })?;
    }
    Ok(messages.finish(head)?)
}

/// A message, a part or a data object.
pub fn decode_record(root: &Bound<'_, PyAny>, shape: Shape) -> Written<Record> {
    Items::of(root)?.ok_or_else(|| wrong_type(Code::WrongType, "a mapping", root))?;
    build::record_with(shape, |assembler| match shape {
        Shape::Message => write_message(assembler, root, 0, &mut Seen::default()),
        _ => write_record(assembler, shape, root, |draft, items| {
            write_members(draft, items, None, |_, _, _| Ok(()))
        }),
    })
}

/// A wrong version outranks any other fault, so it is looked at before anything is written.
fn refuse_other_version(mut items: Items<'_, '_>) -> Written {
    let mut only = Writer::default();
    while let Some((key, value)) = items.next()? {
        if let Ok(PyStringData::Ucs1(b"schemaVersion")) = key_data(&key) {
            if value.cast_exact::<PyInt>().ok().and_then(ffi::small_int) == Some(VERSION.into()) {
                return Ok(());
            }
            let written =
                only.object(|out| write_version(out.key("schemaVersion")?, &value).map(drop));
            written.map_err(|failure| failure.within(".schemaVersion"))?;
            return Ok(check_version(Value::trusted(&only))?);
        }
    }
    Ok(check_version(Value::trusted(b"{}"))?)
}

pub fn write_version(out: &mut Writer, version: &Bound<'_, PyAny>) -> Written<Known> {
    let expected = || expectation(Rule::Version);
    write_tree(out, version).map_err(|_| wrong_type(Code::UnsupportedVersion, &expected(), version))
}

fn write_message<'py>(
    assembler: &mut Assembler,
    message: &Bound<'py, PyAny>,
    index: usize,
    seen: &mut Seen<'py>,
) -> Written<Assembled> {
    write_record(assembler, Shape::Message, message, |draft, items| {
        write_members(
            draft,
            items,
            const { Key::named("parts") },
            |draft, _, list| {
                draft.parts(|parts| {
                    let add = |position, part: &Bound<'py, PyAny>| {
                        let place = Place {
                            message: index,
                            part: Some(position),
                        };
                        let written = parts.add(|assembler| {
                            seen.add(assembler, part, place)?;
                            write_part(assembler, part)
                        });
                        written.map_err(|failure| failure.within(&format!(".parts[{position}]")))
                    };
                    each_element(list, add).map(drop)
                })
            },
        )
    })
}

#[inline(never)]
fn write_part(assembler: &mut Assembler, part: &Bound<'_, PyAny>) -> Written<Assembled> {
    write_record(assembler, Shape::Part, part, |draft, items| {
        write_members(draft, items, None, |_, _, _| Ok(()))
    })
}

#[inline(always)]
fn write_record<'py>(
    assembler: &mut Assembler,
    shape: Shape,
    record: &Bound<'py, PyAny>,
    write: impl FnOnce(&mut Draft<'_>, Items<'_, 'py>) -> Written,
) -> Written<Assembled> {
    match Items::of(record)? {
        Some(items) => assembler.record(shape, |draft| write(draft, items)),
        None => assembler.non_record(shape, |out| write_tree(out, record).map(drop)),
    }
}

/// Writes the items of a record as they come. An array under `list_key` is left to `write_list`.
#[inline(always)]
fn write_members<'py>(
    draft: &mut Draft<'_>,
    mut items: Items<'_, 'py>,
    list_key: impl Into<Option<Key>>,
    mut write_list: impl FnMut(&mut Draft<'_>, Key, &Bound<'py, PyAny>) -> Written,
) -> Written {
    /// More than the trees of any one record can hold together.
    const MAX_NODES: usize = 8 * MAX_TREE_NODES;
    let (list_key, mut nodes) = (list_key.into(), 0);
    while let Some((name, value)) = items.next()? {
        let key = match ffi::narrow(&name) {
            Some(name) => Key::of(name),
            None => other_key(&name)?,
        };
        match key {
            Some(key) if Some(key) == list_key && is_array(&value) => {
                write_list(draft, key, &value)?
            }
            Some(key) => draft.field(
                key,
                #[inline(always)]
                |out| {
                    let written = write_counted(out, &value, &mut nodes);
                    written.map_err(|failure| failure.within(&format!(".{}", key.name())))
                },
            )?,
            None => draft.apart(|draft| write_extension(draft, &name, &value, &mut nodes))?,
        }
        if nodes > MAX_NODES {
            return Err(describe::stop(Stop::TooManyNodes).into());
        }
    }
    Ok(())
}

#[inline(never)]
fn other_key(name: &Bound<'_, PyAny>) -> Written<Option<Key>> {
    Ok(match key_data(name)? {
        PyStringData::Ucs1(name) => Key::of(name),
        _ => None,
    })
}

fn write_extension(
    draft: &mut Draft<'_>,
    name: &Bound<'_, PyAny>,
    value: &Bound<'_, PyAny>,
    nodes: &mut usize,
) -> Written {
    *nodes += 1;
    draft.extensions(|out, _| {
        let key = out.len();
        write_key(out, key_data(name)?)?;
        let written = write_counted(out, value, nodes).map(drop);
        written.map_err(|failure| failure.within(&step_of(out, key)))
    })
}

/// Ids are compared only at the end, and by then a record that is shared a million times would have
/// filled the memory. So once the output is large, meeting the same object twice is the error.
#[derive(Default)]
struct Seen<'py>(Option<HashMap<usize, (Bound<'py, PyAny>, Place), foldhash::fast::RandomState>>);

impl<'py> Seen<'py> {
    const LARGE: usize = 32 << 20;

    #[inline(always)]
    fn add(&mut self, assembler: &Assembler, record: &Bound<'py, PyAny>, place: Place) -> Written {
        match assembler.out.len() < Self::LARGE {
            true => Ok(()),
            false => self.remember(record, place),
        }
    }

    #[cold]
    fn remember(&mut self, record: &Bound<'py, PyAny>, place: Place) -> Written {
        let seen = self.0.get_or_insert_default();
        seen.try_reserve(1).map_err(OutOfMemory::from)?;
        let Some((_, first)) = seen.insert(record.as_ptr().addr(), (record.clone(), place)) else {
            return Ok(());
        };
        let reason = format!(
            "this very object, and so its id, is already at ${}",
            first.steps()
        );
        Err(Error::new(Code::DuplicateId, reason).within(".id").into())
    }
}
