//! Making a record from an old one. What an edit does not name keeps its exact JSON.
//!
//! There are two ways. [`patched`] takes edits by path. Or a new record is built, and takes from the
//! old one with [`keep_field`] and [`keep_extensions`], which is what `replace` does.

use super::build::{self, Repeats};
use super::{Conversation, Fields, Record};
use crate::error::{Code, Error, Result};
use crate::json::patch::{Patch, Refusal};
use crate::json::{Value, Writer, literals};
use crate::memory::OutOfMemory;
use crate::schema::{Draft, Field, Key, Kind, Known, Rule, Shape, Unwritten};

/// The record with the patch applied, validated anew. `None` if a path leads to no value.
/// A conversation's messages are out of reach.
pub fn patched(record: &Record, patch: Patch<'_>) -> Result<Option<Record>> {
    let json = match patch.apply(record.fields().value()) {
        Ok(json) => json,
        Err(Refusal::Missing) => return Ok(None),
        Err(Refusal::OutOfMemory) => return Err(OutOfMemory.into()),
    };
    Ok(Some(match record {
        Record::Conversation(old) => Record::Conversation(Conversation {
            head: build::head_from(json.root(), Repeats::LastWins)?,
            messages: old.messages.clone(),
        }),
        _ => build::record_from(record.kind().shape(), json.root(), Repeats::LastWins)?,
    }))
}

/// Gives a field the value that it has in `old`, which is of the same kind.
pub fn keep_field(
    draft: &mut Draft<'_>,
    old: &Record,
    (key, field): (Key, &Field),
) -> std::result::Result<(), Unwritten> {
    if let (Rule::Parts, Record::Message(message)) = (field.rule, old) {
        let text = message.with_slack();
        return draft.parts(|parts| {
            let mut entries = message.part_entries().iter();
            Ok(entries.try_for_each(|part| parts.add_valid(part.span.of(text), *part))?)
        });
    }
    match old.get(field) {
        Some(value) => draft.field(key, |out| Ok(out.value(value).map(|()| Known::Valid)?)),
        None => Ok(()),
    }
}

/// Gives a record the extension fields of `old`, which is of the same kind.
pub fn keep_extensions(
    draft: &mut Draft<'_>,
    old: Fields<'_>,
) -> std::result::Result<(), Unwritten> {
    match old.extension_members() {
        [] => Ok(()),
        members => draft.extensions(|out, _| Ok(out.raw(members)?)),
    }
}

/// An unknown part with this id and this type, each of which defaults to that of `old`.
/// `raw` is the whole part, and must have them. Without it they are written into `old`.
pub fn unknown_part(
    raw: Option<&mut Writer>,
    given: [Option<Value<'_>>; 2],
    old: Option<Fields<'_>>,
) -> Result<Record> {
    let fields = Kind::UnknownPart.fields();
    let wanted = |position: usize| given[position].or_else(|| old?.get(&fields[position]));
    let kind = wanted(1).map_or(Kind::UnknownPart, |tag| Kind::of_part(tag.raw()));
    let mut rewritten = Writer::default();
    let json = match (raw, old) {
        (Some(raw), old) => {
            old.map_or(Ok(()), |old| literals::restore(raw, 0, old.value()))?;
            Value::trusted(raw)
        }
        (None, old) => {
            rewritten.object(|out| {
                old.iter()
                    .flat_map(|old| old.value().members())
                    .try_for_each(|member| {
                        let new = Kind::UnknownPart
                            .position(member.key.body())
                            .and_then(wanted);
                        out.key_of(member.key)?.value(new.unwrap_or(member.value))
                    })
            })?;
            Value::trusted(&rewritten)
        }
    };
    for (position, field) in fields.iter().enumerate() {
        let error = if field.key == "type" && kind != Kind::UnknownPart {
            Error::new(
                Code::ReservedName,
                format!("this type is known: build a {kind:?}"),
            )
        } else if json.get(field.key).map(Value::raw) != wanted(position).map(Value::raw) {
            let reason = format!("raw must be a mapping that holds the part's {}", field.key);
            Error::new(Code::RawMismatch, reason)
        } else {
            continue;
        };
        return Err(error.within(&field.step()));
    }
    build::record_from(Shape::Part, json, Repeats::Refuse)
}
