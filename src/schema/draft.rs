//! What a writer of records sees: a record that takes its members in any order.

use super::assemble::{Assembled, Assembler};
use super::members::Members;
use super::{Key, PartEntry, Shape, Span};
use crate::error::Error;
use crate::json::scan::{Scanner, Stop};
use crate::json::{Str, Type, Value, Writer, describe};
use crate::memory::{self, Allocated, OutOfMemory};

pub(super) const PARTS: Key = Key::named("parts");

/// What the writer of a value knows of it. Each is respelled JSON in any case.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Known {
    Nothing,
    /// It is within the limits of a tree, and has no repeated key and no infinite number.
    Tree,
    /// It obeys the field's rule too, as one does that comes unchanged from a valid record.
    Valid,
}

/// Why a record could not even be written.
#[derive(Clone, Copy, Debug)]
pub enum Unwritten {
    RepeatedKey,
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
        describe::stop(match reason {
            Unwritten::RepeatedKey => Stop::RepeatedKey,
            Unwritten::OutOfMemory => Stop::OutOfMemory,
        })
    }
}

/// The errors that a writer of records may have.
pub trait Failure: From<Unwritten> + From<OutOfMemory> {}

impl<E: From<Unwritten> + From<OutOfMemory>> Failure for E {}

pub struct Draft<'a> {
    assembler: &'a mut Assembler,
    shape: Shape,
}

impl<'a> Draft<'a> {
    #[inline(always)]
    pub(super) fn new(assembler: &'a mut Assembler, shape: Shape) -> Self {
        Self { assembler, shape }
    }

    #[inline(always)]
    fn members(&mut self) -> &mut Members {
        &mut self.assembler.members[self.shape as usize]
    }

    /// The text, in which a key may be spelled out to be looked at. It must be taken back.
    pub(super) fn out(&mut self) -> &mut Writer {
        &mut self.assembler.out
    }

    /// Runs rare work out of line, on a copy, so that the draft itself can stay in registers.
    #[inline(always)]
    pub fn apart<T>(&mut self, work: impl FnOnce(&mut Draft<'_>) -> T) -> T {
        #[inline(never)]
        fn run<T>(mut draft: Draft<'_>, work: impl FnOnce(&mut Draft<'_>) -> T) -> T {
            work(&mut draft)
        }
        run(Draft::new(self.assembler, self.shape), work)
    }

    pub fn string(&mut self, key: Key, text: &str) -> Result<(), Unwritten> {
        self.field(key, |out| Ok(out.string(text).map(|()| Known::Tree)?))
    }

    /// Adds a field whose value is copied from other JSON.
    pub fn value(&mut self, key: Key, value: Value<'_>) -> Result<(), Unwritten> {
        let is_plain = matches!(value.of_type(), Type::String | Type::Bool | Type::Null);
        let known = if is_plain {
            Known::Tree
        } else {
            Known::Nothing
        };
        self.field(key, |out| Ok(out.value(value).map(|()| known)?))
    }

    /// Adds a field, or an extension that has the name of another kind's field.
    #[inline(always)]
    pub fn field<E: Failure>(
        &mut self,
        key: Key,
        write: impl FnOnce(&mut Writer) -> Result<Known, E>,
    ) -> Result<(), E> {
        self.nested(
            key,
            #[inline(always)]
            |assembler| write(&mut assembler.out),
        )
    }

    /// The same for a value that is a data object, or that needs the scanner.
    #[inline(always)]
    pub fn nested<E: Failure>(
        &mut self,
        key: Key,
        write: impl FnOnce(&mut Assembler) -> Result<Known, E>,
    ) -> Result<(), E> {
        let start = self.assembler.out.len();
        if !self.members().open(key, start) {
            return Err(Unwritten::RepeatedKey.into());
        }
        key.write_prefix(&mut self.assembler.out)?;
        match write(self.assembler)? {
            Known::Nothing => self.members().is_doubtful = true,
            Known::Tree => {}
            // Parts count as valid only with their entries, which `parts` sees to.
            Known::Valid => self.members().validated |= key.bit() & !PARTS.bit(),
        }
        let end = self.assembler.out.len();
        self.members().close(key, end);
        Ok(())
    }

    /// Adds a member of any name.
    pub fn member<E: Failure>(
        &mut self,
        name: Str<'_>,
        write: impl FnOnce(&mut Writer) -> Result<Known, E>,
    ) -> Result<(), E> {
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
        write: impl FnOnce(&mut Writer, &mut Scanner) -> Result<(), E>,
    ) -> Result<(), E> {
        let members = self.members();
        members.is_shuffled |= members.present != 0;
        let Assembler { out, checker, .. } = self.assembler;
        out.byte(b',')?;
        write(out, &mut checker.scanner)
    }

    /// Whether an array under `key` is the list of a message's parts.
    #[inline(always)]
    pub fn takes_parts(&self, key: Key) -> bool {
        self.shape == Shape::Message && key == PARTS
    }

    /// Adds the parts of a message.
    #[inline(always)]
    pub fn parts<E: Failure>(
        &mut self,
        write: impl FnOnce(&mut PartList<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.members().validated |= PARTS.bit();
        self.nested(
            PARTS,
            #[inline(always)]
            |assembler| {
                let (start, known) = (assembler.out.len(), Known::Valid);
                assembler.out.byte(b'[')?;
                let mut parts = PartList {
                    assembler,
                    start,
                    known,
                };
                write(&mut parts)?;
                parts.assembler.out.byte(b']')?;
                Ok(parts.known)
            },
        )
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
        write: impl FnOnce(&mut Assembler) -> Result<Assembled, E>,
    ) -> Result<(), E> {
        self.separate()?;
        let part = write(self.assembler)?;
        if !part.is_known_valid() {
            return Ok(self.check_in_full(part.start)?);
        }
        let Assembler { checker, found, .. } = self.assembler;
        Ok(memory::push(&mut checker.parts, found.entry(self.start))?)
    }

    /// An unknown part needs this, and then the message need not be checked in full.
    #[inline(never)]
    fn check_in_full(&mut self, start: usize) -> Allocated {
        let Assembler { out, checker, .. } = self.assembler;
        match checker.check(Shape::Part, out, start) {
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

    #[inline(always)]
    fn separate(&mut self) -> Allocated {
        let out = &mut self.assembler.out;
        if out.len() > self.start + 1 {
            out.byte(b',')?;
        }
        Ok(())
    }
}
