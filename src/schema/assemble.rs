//! The one pass that takes a record's members in any order, and leaves them in wire order.
//!
//! Each member is written as it comes, and its place is noted. At the end the kind is known:
//!
//! ```text
//! written    {"id":"p","text":"Hi","type":"text","metadata":null,"x-seen":true}
//! arranged   {"x-seen":true,"id":"p","type":"text","text":"Hi"}
//! ```
//!
//! Members that came in order are not moved. The validator then judges the record by the noted
//! places, without reading its strings and trees again. What it cannot accept that way it checks in
//! full, and only that check words an error.

use super::check::Checker;
use super::members::Members;
use super::{Checked, Field, Key, Kind, PartEntry, Rule, Shape, Span, base64};
use crate::error::{Error, Result};
use crate::json::scan::{Scanner, Stop};
use crate::json::{Str, Type, Value, Writer, describe};
use crate::memory::{self, Allocated, OutOfMemory};

/// What the writer of a value knows of it. Each is respelled JSON in any case.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Known {
    Nothing,
    /// It is within the limits of a tree, and has no repeated key and no infinite number.
    Tree,
    /// It is a valid and canonical data object, or comes unchanged from this field of a valid record.
    Valid,
}

/// Why a record could not even be written.
#[derive(Clone, Copy, Debug)]
pub enum Unwritten {
    Repeated(Key),
    OutOfMemory,
}

impl From<OutOfMemory> for Unwritten {
    fn from(_: OutOfMemory) -> Self {
        Self::OutOfMemory
    }
}

impl From<Unwritten> for Error {
    #[cold]
    fn from(reason: Unwritten) -> Self {
        match reason {
            Unwritten::Repeated(_) => describe::stop(Stop::RepeatedKey),
            Unwritten::OutOfMemory => Self::out_of_memory(),
        }
    }
}

/// The errors that a writer of records may have.
pub trait Failure: From<Unwritten> + From<OutOfMemory> {}

impl<E: From<Unwritten> + From<OutOfMemory>> Failure for E {}

/// Appends records to one text.
#[derive(Default)]
pub struct Assembler {
    pub out: Writer,
    pub checker: Checker,
    /// The members that are being moved.
    aside: Writer,
}

/// A record that has been written and arranged, and may or may not be valid.
#[must_use]
pub struct Assembled {
    shape: Shape,
    start: usize,
    /// Set if it is known to be valid.
    pub found: Option<Checked>,
}

/// A record that is being written.
pub struct Draft<'a> {
    assembler: &'a mut Assembler,
    members: Members,
    /// Whether nothing is known of some value.
    is_doubtful: bool,
}

impl Assembler {
    /// Appends the record whose members `write` gives.
    #[inline(always)]
    pub fn record<E: Failure>(
        &mut self,
        shape: Shape,
        write: impl FnOnce(&mut Draft<'_>) -> std::result::Result<(), E>,
    ) -> std::result::Result<Assembled, E> {
        let (start, first_part) = (self.out.len(), self.checker.parts.len());
        let mut draft = Draft {
            assembler: self,
            members: Members::new(start),
            is_doubtful: false,
        };
        write(&mut draft)?;
        let found = draft.close(shape, first_part)?;
        Ok(Assembled {
            shape,
            start,
            found,
        })
    }

    /// Appends what stands where a record should, which `write` gives whole.
    pub fn non_record<E>(
        &mut self,
        shape: Shape,
        write: impl FnOnce(&mut Writer) -> std::result::Result<(), E>,
    ) -> std::result::Result<Assembled, E> {
        let (start, found) = (self.out.len(), None);
        write(&mut self.out)?;
        Ok(Assembled {
            shape,
            start,
            found,
        })
    }

    /// Appends a record from its respelled JSON.
    pub fn value(
        &mut self,
        shape: Shape,
        record: Value<'_>,
    ) -> std::result::Result<Assembled, Unwritten> {
        if record.of_type() != Type::Object {
            return Ok(self.non_record(shape, |out| out.value(record))?);
        }
        self.record(shape, |draft| {
            let mut cursor = record.cursor();
            while let Some(name) = cursor.next_key() {
                let key = Key::of(name.body());
                if draft.takes_parts(shape, key) && cursor.peek().of_type() == Type::Array {
                    draft.parts(|parts| {
                        while cursor.next_element() {
                            parts.add(|assembler| {
                                assembler.value(Shape::Part, Value::trusted(cursor.skip()))
                            })?;
                        }
                        Ok::<_, Unwritten>(())
                    })?;
                } else {
                    let json = cursor.skip();
                    draft.member(name, |out| {
                        Ok::<_, Unwritten>(out.raw(json).map(|()| Known::Nothing)?)
                    })?;
                }
            }
            Ok(())
        })
    }

    /// The verdict on the newest record.
    #[inline(always)]
    pub fn verdict(&mut self, record: Assembled) -> Result<Checked> {
        match record.found {
            Some(found) => Ok(found),
            None => self.checker.verdict(record.shape, &self.out, record.start),
        }
    }

    /// Empties it for another use, and lets go of buffers that one large record has grown.
    #[inline]
    pub fn reset(&mut self) {
        self.out.reset();
        self.aside.reset();
        memory::reset(&mut self.checker.parts);
    }
}

impl Draft<'_> {
    /// Adds a field, or an extension that has the name of another kind's field.
    #[inline(always)]
    pub fn field<E: Failure>(
        &mut self,
        key: Key,
        write: impl FnOnce(&mut Writer) -> std::result::Result<Known, E>,
    ) -> std::result::Result<(), E> {
        self.nested(key, |assembler| write(&mut assembler.out))
    }

    pub fn string(&mut self, key: Key, text: &str) -> std::result::Result<(), Unwritten> {
        self.field(key, |out| Ok(out.string(text).map(|()| Known::Tree)?))
    }

    /// Adds a field whose value is copied from other JSON.
    pub fn value(&mut self, key: Key, value: Value<'_>) -> std::result::Result<(), Unwritten> {
        let is_plain = matches!(value.of_type(), Type::String | Type::Bool | Type::Null);
        let known = if is_plain {
            Known::Tree
        } else {
            Known::Nothing
        };
        self.field(key, |out| Ok(out.value(value).map(|()| known)?))
    }

    /// As [`Draft::field`], for a value that is a record, or that needs the scanner.
    #[inline(always)]
    pub fn nested<E: Failure>(
        &mut self,
        key: Key,
        write: impl FnOnce(&mut Assembler) -> std::result::Result<Known, E>,
    ) -> std::result::Result<(), E> {
        if self.members.has(key) {
            return Err(Unwritten::Repeated(key).into());
        }
        let start = self.assembler.out.len();
        key.write_prefix(&mut self.assembler.out)?;
        match write(self.assembler)? {
            Known::Nothing => self.is_doubtful = true,
            Known::Tree => {}
            // Parts count as valid only with their entries, which `parts` sees to.
            Known::Valid => self.members.validated |= key.bit() & !PARTS.bit(),
        }
        self.members.note(key, start..self.assembler.out.len());
        Ok(())
    }

    /// Adds a member of any name.
    pub fn member<E: Failure>(
        &mut self,
        name: Str<'_>,
        write: impl FnOnce(&mut Writer) -> std::result::Result<Known, E>,
    ) -> std::result::Result<(), E> {
        if let Some(key) = Key::of(name.body()) {
            return self.field(key, write);
        }
        self.extensions(|out, _| {
            out.raw(name.raw())?;
            out.byte(b':')?;
            write(out).map(drop)
        })
    }

    /// Adds one or more members without braces, none of which has the name of one of this record's
    /// fields. The validator always reads them, since together they are one tree.
    #[inline(always)]
    pub fn extensions<E: Failure>(
        &mut self,
        write: impl FnOnce(&mut Writer, &mut Scanner) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let Assembler { out, checker, .. } = self.assembler;
        self.members.has_others = true;
        out.byte(b',')?;
        write(out, &mut checker.scanner)
    }

    /// Whether an array under `key` is the list of a message's parts.
    #[inline(always)]
    pub fn takes_parts(&self, shape: Shape, key: Option<Key>) -> bool {
        shape == Shape::Message && key == Some(PARTS)
    }

    /// Adds the parts of a message.
    #[inline(always)]
    pub fn parts<E: Failure>(
        &mut self,
        write: impl FnOnce(&mut PartList<'_>) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        self.members.validated |= PARTS.bit();
        self.nested(
            PARTS,
            #[inline(always)]
            |assembler| {
                let start = assembler.out.len();
                assembler.out.byte(b'[')?;
                let mut parts = PartList {
                    assembler,
                    start,
                    known: Known::Valid,
                };
                write(&mut parts)?;
                parts.assembler.out.byte(b']')?;
                Ok(parts.known)
            },
        )
    }

    /// Arranges the record, and judges it if that needs no second reading.
    #[inline(never)]
    fn close(
        &mut self,
        shape: Shape,
        first_part: usize,
    ) -> std::result::Result<Option<Checked>, Unwritten> {
        let is_too_large =
            u32::try_from(self.assembler.out.len() + 2 - self.members.start).is_err();
        let kind = if is_too_large { None } else { self.kind(shape) };
        self.put_braces()?;
        let mut found = None;
        if let Some(kind) = kind {
            found = self.judge(kind, first_part);
            if found.is_none() {
                self.arrange(kind)?;
                found = self.judge(kind, first_part);
            }
        }
        let parts = &mut self.assembler.checker.parts;
        if found.is_none() {
            parts.truncate(first_part);
        } else if shape == Shape::Message && self.members.validated & PARTS.bit() != 0 {
            let list = self.members.of(PARTS).start + PARTS_FIELD.prefix.len();
            let distance = (list - self.members.start) as u32;
            for part in &mut parts[first_part..] {
                (part.span.start, part.span.end) =
                    (part.span.start + distance, part.span.end + distance);
            }
        }
        Ok(found)
    }

    /// `None` for what stays as it came: an unknown part, or a record without its tag.
    #[inline(always)]
    fn kind(&self, shape: Shape) -> Option<Kind> {
        let tag = |key: Key, field: &Field| {
            let at = self.members.of(key).start + field.prefix.len();
            (self.members.has(key)).then(|| &self.assembler.out[at..])
        };
        match shape {
            Shape::Conversation => Some(Kind::Conversation),
            Shape::Message => Some(Kind::ConversationMessage),
            Shape::Part => {
                let tag = tag(
                    const { Key::named("type") },
                    const { Kind::UnknownPart.field("type") },
                )?;
                Some(Kind::of_part(tag)).filter(|&kind| kind != Kind::UnknownPart)
            }
            Shape::Data => {
                let field = const { Kind::ConversationFileBytes.field("kind") };
                Kind::of_data(tag(const { Key::named("kind") }, field)?)
            }
        }
    }

    /// Each member was written after a comma, of which the first becomes the opening brace.
    #[inline(always)]
    fn put_braces(&mut self) -> Allocated {
        let out = &mut self.assembler.out;
        match out.get_mut(self.members.start) {
            Some(comma) => *comma = b'{',
            None => out.byte(b'{')?,
        }
        out.byte(b'}')
    }

    #[inline(always)]
    fn judge(&mut self, kind: Kind, first_part: usize) -> Option<Checked> {
        let Assembler { out, checker, .. } = self.assembler;
        if self.is_doubtful {
            return None;
        }
        if self.members.validated & PARTS.bit() == 0 {
            checker.parts.truncate(first_part);
        }
        checker.check_written(kind, out, &self.members, first_part)
    }

    /// Puts the extensions first and the fields in wire order, each as the wire spells it. It judges
    /// nothing: what it does not recognise it keeps, for the validator to refuse.
    fn arrange(&mut self, kind: Kind) -> std::result::Result<(), Unwritten> {
        let Self {
            assembler, members, ..
        } = self;
        let mut left = members.present & kind.key_bits();
        let has_extensions = members.has_others || left != members.present;
        if left == 0 {
            return Ok(());
        }
        assembler.out[members.start] = b',';
        let end = assembler.out.len() - 1;

        let mut settled = members.start;
        for (key, field) in kind.keyed_fields().filter(|&(key, _)| members.has(key)) {
            let member = members.of(key);
            let value = || &assembler.out[member.start + field.prefix.len()..member.end];
            if has_extensions || member.start != settled || !stays(field.rule, value) {
                break;
            }
            (settled, left) = (member.end, left & !key.bit());
        }
        let mut aside = std::mem::take(&mut assembler.aside);
        aside.truncate(0);
        aside.start_of(&assembler.out.with_slack()[settled..], end - settled)?;
        assembler.out.truncate(settled);

        if has_extensions {
            let mut at = settled;
            while at < end {
                let fields = kind.keyed_fields().filter(|&(key, _)| members.has(key));
                let later = fields
                    .map(|(key, _)| members.of(key))
                    .filter(|member| member.start >= at);
                let next = later.min_by_key(|member| member.start).unwrap_or(end..end);
                assembler
                    .out
                    .raw(&aside[at - settled..next.start - settled])?;
                at = next.end;
            }
        }
        for (key, field) in kind.keyed_fields() {
            if left == 0 {
                break;
            } else if left & key.bit() == 0 {
                continue;
            }
            left &= !key.bit();
            let (member, start) = (members.of(key), assembler.out.len());
            let text = &aside.with_slack()[member.start - settled..];
            let value = || &text[field.prefix.len()..member.len()];
            if stays(field.rule, value) {
                assembler.out.start_of(text, member.len())?;
            } else if field.rule.is_unset(value()) {
                members.present &= !key.bit();
                continue;
            } else {
                key.write_prefix(&mut assembler.out)?;
                let is_valid = members.validated & key.bit() != 0;
                if assembler.rewrite(field.rule, value(), is_valid)? == Known::Valid {
                    members.validated |= key.bit();
                }
            }
            members.note(key, start..assembler.out.len());
        }
        assembler.aside = aside;
        Ok(self.put_braces()?)
    }
}

const PARTS: Key = Key::named("parts");
const PARTS_FIELD: &Field = Kind::ConversationMessage.field("parts");
const DARTS_PENDING_APPROVAL: &[u8] = b"\"pendingApproval\"";

/// Whether a value is sure to be written as it stands.
#[inline(always)]
fn stays<'a>(rule: Rule, value: impl Fn() -> &'a [u8]) -> bool {
    match rule {
        Rule::Base64 | Rule::OptionalData | Rule::InlineData => false,
        Rule::MessageStatus => value() != DARTS_PENDING_APPROVAL,
        _ => !(rule.is_optional() && rule.is_unset(value())),
    }
}

impl Assembler {
    /// Appends a value that is set and that [`stays`] has doubts about.
    #[inline(never)]
    fn rewrite(
        &mut self,
        rule: Rule,
        value: &[u8],
        is_valid: bool,
    ) -> std::result::Result<Known, Unwritten> {
        let is_valid_data = |checker: &mut Checker| checker.check(Shape::Data, value, 0).is_some();
        match (rule, value) {
            (Rule::MessageStatus, _) => self.out.raw(b"\"pending_approval\"")?,
            (Rule::Base64, [b'"', ..]) => base64::respell(value, &mut self.out)?,
            (Rule::Base64, _) => self.out.raw(value)?,
            _ if is_valid || is_valid_data(&mut self.checker) => {
                self.out.raw(value)?;
                return Ok(Known::Valid);
            }
            _ => _ = self.value(Shape::Data, Value::trusted(value))?,
        }
        Ok(Known::Tree)
    }
}

/// The parts of a message that is being written.
pub struct PartList<'a> {
    assembler: &'a mut Assembler,
    /// Until the message is arranged, its parts are placed from the opening bracket.
    start: usize,
    known: Known,
}

impl PartList<'_> {
    /// Adds the part that `write` appends.
    #[inline(always)]
    pub fn add<E: Failure>(
        &mut self,
        write: impl FnOnce(&mut Assembler) -> std::result::Result<Assembled, E>,
    ) -> std::result::Result<(), E> {
        self.separate()?;
        let Assembled { start, found, .. } = write(self.assembler)?;
        let Assembler { out, checker, .. } = self.assembler;
        match found.or_else(|| checker.check(Shape::Part, out, start)) {
            Some(part) => memory::push(&mut checker.parts, part.entry(self.start))?,
            None => self.known = Known::Nothing,
        }
        Ok(())
    }

    /// Adds a part that is valid already. `text` begins with it.
    #[inline(always)]
    pub fn add_valid(&mut self, text: &[u8], entry: PartEntry) -> Allocated {
        self.separate()?;
        let Assembler { out, checker, .. } = self.assembler;
        let start = out.len();
        out.raw(&text[..entry.span.len()])?;
        let span = Span::between(self.start, start, out.len());
        memory::push(&mut checker.parts, PartEntry { span, ..entry })
    }

    /// The length of the whole text so far.
    pub fn written(&self) -> usize {
        self.assembler.out.len()
    }

    #[inline(always)]
    fn separate(&mut self) -> Allocated {
        let out = &mut self.assembler.out;
        if out.len() > self.start + 1 {
            out.byte(b',')?;
        }
        Ok(())
    }
}
