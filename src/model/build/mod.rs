//! Making records, from members in any order.
//!
//! ```text
//! let part = build::part(|part| {
//!     part.string(const { Key::named("text") }, "Hello")?;
//!     part.string(const { Key::named("id") }, "p1")?;
//!     part.string(const { Key::named("type") }, "text")
//! })?;                                       {"id":"p1","type":"text","text":"Hello"}
//! ```
//!
//! A conversation is a [`head`] and a [`MessageList`], which writes all its messages into one block.

mod list;
mod pool;

pub use list::MessageList;

use super::block::{Block, Parts};
use super::ids::refuse_own_clash;
use super::message::Entry;
use super::{Data, Head, Message, Part, Record};
use crate::error::{Code, Error, Result};
use crate::json::{Document, Member, Value, describe};
use crate::schema::{
    Assembled, Assembler, Draft, Failure, Field, Key, Kind, Known, PartList, Rule, Shape,
    Unwritten, check_version,
};

/// What becomes of a repeated key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    /// As the wire format says of text.
    LastWins,
    /// For keys that were distinct in Python, where dropping one would lose data in silence.
    Refuse,
}

type Written<E> = std::result::Result<(), E>;

/// The part whose members `write` gives.
#[inline(always)]
pub fn part<E: Failure + From<Error>>(
    write: impl FnOnce(&mut Draft<'_>) -> Written<E>,
) -> std::result::Result<Part, E> {
    record(Shape::Part, write, finish_part)
}

#[inline(always)]
pub fn message<E: Failure + From<Error>>(
    write: impl FnOnce(&mut Draft<'_>) -> Written<E>,
) -> std::result::Result<Message, E> {
    record(Shape::Message, write, finish_message)
}

pub fn data<E: Failure + From<Error>>(
    write: impl FnOnce(&mut Draft<'_>) -> Written<E>,
) -> std::result::Result<Data, E> {
    record(Shape::Data, write, finish_data)
}

#[inline(always)]
fn record<T, E: Failure + From<Error>>(
    shape: Shape,
    write: impl FnOnce(&mut Draft<'_>) -> Written<E>,
    finish: impl FnOnce(&mut Assembler) -> Result<T>,
) -> std::result::Result<T, E> {
    let assembler = &mut pool::borrow().assembler;
    let assembled = assembler.record(shape, write)?;
    assembler.verdict(assembled)?;
    Ok(finish(assembler)?)
}

/// A conversation's own fields. Its `messages` are given as `[]`.
pub fn head<E: Failure + From<Error>>(
    write: impl FnOnce(&mut Draft<'_>) -> Written<E>,
) -> std::result::Result<Head, E> {
    let assembler = &mut pool::borrow().assembler;
    let assembled = assembler.record(Shape::Conversation, write)?;
    if !assembled.is_known_valid() {
        check_version(Value::trusted(&assembler.out))?;
    }
    assembler.verdict(assembled)?;
    Ok(finish_head(assembler)?)
}

/// A message, a part or a data object from its JSON.
pub fn record_from(shape: Shape, json: Value<'_>, repeats: Repeats) -> Result<Record> {
    let assembler = &mut pool::borrow().assembler;
    settle(assembler, shape, json, repeats)?;
    finish_record(assembler, shape)
}

/// The same for one that `write` assembles.
pub fn record_with<E: From<Error>>(
    shape: Shape,
    write: impl FnOnce(&mut Assembler) -> std::result::Result<Assembled, E>,
) -> std::result::Result<Record, E> {
    let assembler = &mut pool::borrow().assembler;
    let assembled = write(assembler)?;
    assembler.verdict(assembled)?;
    Ok(finish_record(assembler, shape)?)
}

fn finish_record(assembler: &mut Assembler, shape: Shape) -> Result<Record> {
    match shape {
        Shape::Message => finish_message(assembler).map(Record::Message),
        Shape::Part => finish_part(assembler).map(Record::Part),
        Shape::Data => finish_data(assembler).map(Record::Data),
        Shape::Conversation => unreachable!("a conversation is a head and a list"),
    }
}

/// The head in the JSON of a conversation whose `messages` are `[]`.
pub fn head_from(json: Value<'_>, repeats: Repeats) -> Result<Head> {
    head_with(&mut pool::borrow().assembler, json, repeats)
}

fn head_with(assembler: &mut Assembler, json: Value<'_>, repeats: Repeats) -> Result<Head> {
    match assembler
        .checker
        .check(Shape::Conversation, json.with_slack(), 0)
    {
        Some(found) => assembler.out.start_of(json.with_slack(), found.end)?,
        None => {
            check_version(json)?;
            settle(assembler, Shape::Conversation, json, repeats)?;
        }
    }
    finish_head(assembler)
}

/// Appends a record from its JSON, and gives the verdict on it.
fn settle(
    assembler: &mut Assembler,
    shape: Shape,
    json: Value<'_>,
    repeats: Repeats,
) -> Result<()> {
    let (start, parts) = (assembler.out.len(), assembler.checker.parts.len());
    let mut attempt = |json| {
        assembler.out.truncate(start);
        assembler.checker.parts.truncate(parts);
        let assembled: Assembled = assembler.value(shape, json)?;
        assembler.verdict(assembled).map(drop)
    };
    match attempt(json) {
        // Even a fault of another kind may lie in a value that a later key replaces.
        Err(error) if repeats == Repeats::LastWins => match Document::without_repeats(json)? {
            Some(deduped) => attempt(deduped.root()),
            None => Err(error),
        },
        verdict => verdict,
    }
}

// Each of these moves the one record that the assembler holds into a block of its own.

fn finish_part(assembler: &mut Assembler) -> Result<Part> {
    let entry = assembler.found().entry(0);
    Ok(Part {
        block: Block::taken(&mut assembler.out, Parts::One(entry))?,
        start: 0,
        number: 0,
    })
}

fn finish_message(assembler: &mut Assembler) -> Result<Message> {
    let entry = Entry::new(assembler.found(), 0, assembler.checker.parts.len());
    let parts = Parts::taken(&mut assembler.checker.parts)?;
    let block = Block::taken(&mut assembler.out, parts)?;
    let message = Message { block, entry };
    refuse_own_clash(&message)?;
    Ok(message)
}

fn finish_data(assembler: &mut Assembler) -> Result<Data> {
    Ok(Data {
        kind: assembler.found().kind,
        range: 0..assembler.out.len(),
        block: Block::taken(&mut assembler.out, Parts::NONE)?,
    })
}

fn finish_head(assembler: &mut Assembler) -> Result<Head> {
    let length = assembler.out.len();
    let block = Block::taken(&mut assembler.out, Parts::NONE)?;
    Ok(Head { block, length })
}

/// Adds a part that has been built, without validating it again.
#[inline(always)]
pub fn add_part(parts: &mut PartList<'_>, part: &Part) -> crate::memory::Allocated {
    parts.add_valid(part.with_slack(), *part.entry())
}

/// Adds the members of `object` as extension fields of a record of this kind.
pub fn extensions(draft: &mut Draft<'_>, kind: Kind, object: Value<'_>) -> Result<()> {
    let is_reserved = |member: &Member<'_>| kind.position(member.key.body()).is_some();
    if let Some(member) = object.members().find(is_reserved) {
        let reason = "an extension field may not have the name of one of the record's own";
        return Err(Error::new(Code::ReservedName, reason).within(&describe::key_step(member.key)));
    }
    match object.raw() {
        [b'{', members @ .., b'}'] if !members.is_empty() => {
            draft.extensions(|out, _| Ok(out.raw(members)?))
        }
        _ => Ok(()),
    }
}

/// Gives a field what it has when nobody sets it. `false` if it must be set.
#[inline(always)]
pub fn default_field(
    draft: &mut Draft<'_>,
    kind: Kind,
    (key, field): (Key, &Field),
) -> std::result::Result<bool, Unwritten> {
    if field.rule.is_optional() {
        return Ok(true);
    }
    let json = match field.rule {
        Rule::Tag => kind.tag(),
        Rule::Version => "1",
        Rule::MessageStatus => "\"complete\"",
        Rule::Bool => "false",
        Rule::Messages => "[]",
        _ => return Ok(false),
    };
    draft.field(
        key,
        #[inline(always)]
        |out| Ok::<_, Unwritten>(out.raw(json.as_bytes()).map(|()| Known::Tree)?),
    )?;
    Ok(true)
}
