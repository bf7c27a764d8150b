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
use super::draft::{Draft, Failure, Known, PARTS, Unwritten};
use super::members::Members;
use super::{Checked, Field, Key, Kind, Rule, Shape, base64};
use crate::error::Error;
use crate::json::{Type, Value, Writer};
use crate::memory::{self, Allocated};

/// Appends records to one text.
#[derive(Default)]
pub struct Assembler {
    pub out: Writer,
    pub checker: Checker,
    /// By shape, the record that is being written. None lies inside another of its own shape.
    pub(super) members: [Members; 4],
    /// What the validator found in the newest record that passed.
    pub(super) found: Checked,
}

/// A record that has been written and arranged, and may or may not be valid.
#[must_use]
pub struct Assembled {
    shape: Shape,
    pub(super) start: usize,
    is_valid: bool,
}

impl Assembled {
    /// Whether it has passed already. If not, [`Assembler::verdict`] decides.
    #[inline(always)]
    pub fn is_known_valid(&self) -> bool {
        self.is_valid
    }
}

impl Assembler {
    /// Appends the record whose members `write` gives.
    #[inline(always)]
    pub fn record<E: Failure>(
        &mut self,
        shape: Shape,
        write: impl FnOnce(&mut Draft<'_>) -> Result<(), E>,
    ) -> Result<Assembled, E> {
        let (start, first_part) = (self.out.len(), self.checker.parts.len());
        self.members[shape as usize].begin(start);
        write(&mut Draft::new(self, shape))?;
        let is_valid = match shape {
            Shape::Message => self.close_message(first_part),
            Shape::Part => self.close_part(first_part),
            _ => self.close_other(shape, first_part),
        }?;
        Ok(Assembled {
            shape,
            start,
            is_valid,
        })
    }

    /// Appends what stands where a record should, which `write` gives whole.
    pub fn non_record<E>(
        &mut self,
        shape: Shape,
        write: impl FnOnce(&mut Writer) -> Result<(), E>,
    ) -> Result<Assembled, E> {
        let (start, is_valid) = (self.out.len(), false);
        write(&mut self.out)?;
        Ok(Assembled {
            shape,
            start,
            is_valid,
        })
    }

    /// Appends a record from its respelled JSON.
    #[inline(never)]
    pub fn value(&mut self, shape: Shape, record: Value<'_>) -> Result<Assembled, Unwritten> {
        if record.of_type() != Type::Object {
            return Ok(self.non_record(shape, |out| out.value(record))?);
        }
        self.record(shape, |draft| {
            let mut cursor = record.cursor();
            while let Some(name) = cursor.next_key() {
                let is_array = cursor.peek().of_type() == Type::Array;
                if is_array && Key::of(name.body()).is_some_and(|key| draft.takes_parts(key)) {
                    draft.parts(|parts| {
                        while cursor.next_element() {
                            let part = Value::trusted(cursor.skip());
                            parts.add(|assembler| assembler.value(Shape::Part, part))?;
                        }
                        Ok::<_, Unwritten>(())
                    })?;
                } else {
                    draft.member(name, |out| {
                        Ok::<_, Unwritten>(out.raw(cursor.skip()).map(|()| Known::Nothing)?)
                    })?;
                }
            }
            Ok(())
        })
    }

    /// The verdict on the newest record.
    #[inline(always)]
    pub fn verdict(&mut self, record: Assembled) -> Result<&Checked, Error> {
        if !record.is_valid {
            self.found = self
                .checker
                .verdict(record.shape, &self.out, record.start)?;
        }
        Ok(&self.found)
    }

    /// What the last verdict found.
    #[inline(always)]
    pub fn found(&self) -> &Checked {
        &self.found
    }

    /// Empties it for another use, and lets go of buffers that one large record has grown.
    #[inline]
    pub fn reset(&mut self) {
        self.out.reset();
        memory::reset(&mut self.checker.parts);
    }

    #[inline(never)]
    fn close_message(&mut self, first_part: usize) -> Result<bool, Unwritten> {
        self.close(Shape::Message, first_part)
    }

    #[inline(never)]
    fn close_part(&mut self, first_part: usize) -> Result<bool, Unwritten> {
        self.close(Shape::Part, first_part)
    }

    #[inline(never)]
    fn close_other(&mut self, shape: Shape, first_part: usize) -> Result<bool, Unwritten> {
        self.close(shape, first_part)
    }

    /// Arranges the record, and says whether it passed without a second reading.
    #[inline(always)]
    fn close(&mut self, shape: Shape, first_part: usize) -> Result<bool, Unwritten> {
        let Some(kind) = self.kind(shape) else {
            return Ok(self.put_braces(shape).map(|()| false)?);
        };
        Ok(self.arrange_and_judge(shape, kind, first_part)?
            || self.close_again(kind, first_part)?)
    }

    #[inline(never)]
    fn close_again(&mut self, kind: Kind, first_part: usize) -> Result<bool, Unwritten> {
        let is_valid =
            self.tidy(kind)? && self.arrange_and_judge(kind.shape(), kind, first_part)?;
        if !is_valid {
            self.checker.parts.truncate(first_part);
        }
        Ok(is_valid)
    }

    #[inline(always)]
    fn arrange_and_judge(
        &mut self,
        shape: Shape,
        kind: Kind,
        first_part: usize,
    ) -> Allocated<bool> {
        let members = &mut self.members[shape as usize];
        let fields = members.present & kind.key_bits();
        if members.is_shuffled || fields != members.present {
            members.sort(fields, &mut self.out);
        }
        self.put_braces(shape)?;
        Ok(self.judge(shape, kind, first_part).is_some())
    }

    /// `None` for what stays as it came: an unknown part, or a record without its tag.
    #[inline(always)]
    fn kind(&self, shape: Shape) -> Option<Kind> {
        let members = &self.members[shape as usize];
        let tag = |key: Key, field: &Field| {
            let at = members.of(key).start + field.prefix.len();
            members.has(key).then(|| &self.out.with_slack()[at..])
        };
        match shape {
            Shape::Conversation => Some(Kind::Conversation),
            Shape::Message => Some(Kind::ConversationMessage),
            Shape::Part => {
                let field = const { Kind::UnknownPart.field("type") };
                let kind = Kind::of_part(tag(const { Key::named("type") }, field)?);
                (kind != Kind::UnknownPart).then_some(kind)
            }
            Shape::Data => {
                let field = const { Kind::ConversationFileBytes.field("kind") };
                Kind::of_data(tag(const { Key::named("kind") }, field)?)
            }
        }
    }

    /// Each member was written after a comma, of which the first becomes the opening brace.
    #[inline(always)]
    fn put_braces(&mut self, shape: Shape) -> Allocated {
        match self.out.get_mut(self.members[shape as usize].start) {
            Some(comma) => *comma = b'{',
            None => self.out.byte(b'{')?,
        }
        self.out.byte(b'}')
    }

    #[inline(always)]
    fn judge(&mut self, shape: Shape, kind: Kind, first_part: usize) -> Option<()> {
        let members = &self.members[shape as usize];
        if members.is_doubtful || u32::try_from(self.out.len() - members.start).is_err() {
            return None;
        }
        self.found = (self.checker).check_written(shape, kind, &self.out, members, first_part)?;
        if shape == Shape::Message {
            const PREFIX: &str = Kind::ConversationMessage.field("parts").prefix;
            let list = members.of(PARTS).start + PREFIX.len();
            for part in &mut self.checker.parts[first_part..] {
                part.span = part.span.moved(list - members.start);
            }
        }
        Some(())
    }

    /// Drops the unset fields of a closed record, and gives the others the wire's spelling. If that
    /// changes anything it says so, and leaves the record open. What it does not recognise it keeps,
    /// for the validator to refuse.
    #[inline(never)]
    fn tidy(&mut self, kind: Kind) -> Result<bool, Unwritten> {
        let (shape, mut has_changed) = (kind.shape() as usize, false);
        for (key, field) in kind.keyed_fields() {
            let Self {
                out,
                members,
                checker,
                ..
            } = self;
            let members = &mut members[shape];
            if !members.has(key) {
                continue;
            }
            let member = members.of(key);
            let value = &out[member.start + field.prefix.len()..member.end];
            let is_unset = field.rule.is_unset(value);
            let is_misspelled = match field.rule {
                _ if is_unset => false,
                Rule::MessageStatus => value == b"\"pendingApproval\"",
                Rule::Base64 => value[0] == b'"' && base64::is_url_safe(value),
                Rule::OptionalData | Rule::InlineData => {
                    checker.check(Shape::Data, value, 0).is_none()
                }
                _ => false,
            };
            if !is_unset && !is_misspelled {
                continue;
            }
            let old = memory::concat(&[value])?;
            if !std::mem::replace(&mut has_changed, true) {
                out[members.start] = b',';
                out.truncate(out.len() - 1);
            }
            members.present ^= key.bit();
            members.move_back(key, out, members.present);
            out.truncate(members.of(key).start);
            if is_misspelled {
                Draft::new(self, kind.shape())
                    .nested(key, |assembler| assembler.respell(field.rule, &old))?;
            }
        }
        Ok(has_changed)
    }

    fn respell(&mut self, rule: Rule, value: &[u8]) -> Result<Known, Unwritten> {
        match rule {
            Rule::MessageStatus => self.out.raw(b"\"pending_approval\"")?,
            Rule::Base64 => base64::respell(value, &mut self.out)?,
            _ => _ = self.value(Shape::Data, Value::trusted(value))?,
        }
        Ok(Known::Tree)
    }
}
