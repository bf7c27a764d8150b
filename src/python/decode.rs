//! A conversation from plain JSON values.

use super::construct::write_version;
use super::writer::{Items, Writer, Written, each_element, is_array, wrong_type};
use crate::error::{Code, Error};
use crate::model::{self, Bytes, Head, MessageBuilder, Messages, Place};
use crate::schema::{Repeats, VERSION, check_version};
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyString};
use std::collections::HashMap;
use std::sync::Arc;

pub fn decode(root: &Bound<'_, PyAny>) -> Written<model::Conversation> {
    decode_version(root)?;
    let mut head = Writer::new();
    let mut list = None;
    head.record(root, b"messages", |head, value| {
        let is_list = is_array(value);
        if is_list {
            list = Some(value.clone());
            head.append(b"[]")?;
        }
        Ok(is_list)
    })?;
    let head = Head::new(head.out, Repeats::Refuse)?;
    let (mut writer, mut messages) = (Writer::new(), MessageBuilder::default());
    let mut seen = Seen::default();
    if let Some(list) = list {
        // A guess that saves a short conversation most of its reallocations.
        let guess = 512 * list.len()?.min(64);
        writer.reserve(guess)?;
        messages.reserve(guess);
        each_element(&list, |index, message| {
            writer.out.push(b',');
            let start = writer.out.len();
            let written = seen.add(&writer, message, index, None).and_then(|()| {
                writer.record(message, b"parts", |writer, parts| {
                    decode_parts(writer, parts, index, &mut seen)
                })
            });
            written.map_err(|failure| failure.within(&format!(".messages[{index}]")))?;
            Ok(messages.add(&mut writer.out, start, Repeats::Refuse)?)
        })?;
    }
    let messages = Arc::new(Messages::new(messages.finish(Bytes::Owned(writer.out)))?);
    Ok(model::Conversation { head, messages })
}

/// A wrong version outranks any other fault, so it is looked at before anything is written.
fn decode_version(root: &Bound<'_, PyAny>) -> Written {
    let Some(mut items) = Items::of(root)? else {
        return Err(wrong_type(Code::WrongType, "a mapping", root));
    };
    while let Some((key, value)) = items.next()? {
        if key
            .cast::<PyString>()
            .is_ok_and(|key| key == "schemaVersion")
        {
            if value.is_exact_instance_of::<PyInt>() && value.eq(VERSION)? {
                return Ok(());
            }
            let mut only = Writer::new();
            only.append(b"{\"schemaVersion\":")?;
            write_version(&mut only, &value).map_err(|failure| failure.within(".schemaVersion"))?;
            only.append(b"}")?;
            return Ok(check_version(&only.out)?);
        }
    }
    Ok(check_version(b"{}")?)
}

fn decode_parts<'py>(
    writer: &mut Writer,
    parts: &Bound<'py, PyAny>,
    message: usize,
    seen: &mut Seen<'py>,
) -> Written<bool> {
    let open = writer.out.len();
    let is_list = each_element(parts, |index, part| {
        writer.out.push(b',');
        let written = seen.add(writer, part, message, Some(index));
        let written = written.and_then(|()| writer.record(part, b"", |_, _| Ok(false)));
        written.map_err(|failure| failure.within(&format!(".parts[{index}]")))
    })?;
    if is_list {
        writer.close(open, b'[');
    }
    Ok(is_list)
}

/// Ids are compared only at the end, and by then a record that is shared a million times would have
/// filled the memory. So once the output is large, meeting the same object twice is the error.
#[derive(Default)]
struct Seen<'py>(HashMap<usize, (Bound<'py, PyAny>, Place), foldhash::fast::RandomState>);

impl<'py> Seen<'py> {
    const LARGE: usize = 32 << 20;

    #[inline]
    fn add(
        &mut self,
        writer: &Writer,
        record: &Bound<'py, PyAny>,
        message: usize,
        part: Option<usize>,
    ) -> Written {
        if writer.out.len() < Self::LARGE {
            return Ok(());
        }
        let entry = (record.clone(), Place { message, part });
        let Some((_, first)) = self.0.insert(record.as_ptr().addr(), entry) else {
            return Ok(());
        };
        let reason = format!(
            "this very object, and so its id, is already at ${}",
            first.steps()
        );
        Err(Error::new(Code::DuplicateId, reason).within(".id").into())
    }
}
