//! What is done with each record of a chunk, whatever the operation.

use super::gate::Gate;
use super::input::{Chunk, Content, Piece, Reader, Reads};
use super::ops::{Needs, Operation, Origin, Record};
use super::output::{Fault, Output, Summary};
use crate::error::{Error, Result};
use crate::find::Filter;
use crate::formats::{Digest, OWN, content_digest};
use crate::json::syntax::trim_end;
use crate::json::tree::Arena;
use crate::memory::{self, Allocated};
use crate::model::{self, Bytes, Conversation};
use crate::redact::{Counts, Redactor};
use std::ops::Range;
use std::sync::Arc;

pub struct Plan {
    pub reads: Reads,
    pub max_bytes: usize,
    pub keeps_rejects: bool,
    pub filter: Option<Arc<Filter>>,
    pub gate: Option<Gate>,
    pub redactor: Option<Arc<Redactor>>,
}

/// A piece that has been read.
enum Read {
    Bad(Error),
    Overflow,
    Good { format: &'static str, fate: Fate },
}

enum Fate {
    /// The operation needs no more than the verdict.
    Checked,
    Skipped,
    Selected(Conversation, Option<Digest>),
}

/// One record of a chunk, for a conversation to share.
struct Slice(Arc<Vec<u8>>, Range<usize>);

impl AsRef<[u8]> for Slice {
    fn as_ref(&self) -> &[u8] {
        &self.0[self.1.clone()]
    }
}

/// Which chunk a worker has.
#[derive(Clone, Copy)]
pub(super) struct Ticket {
    pub source: usize,
    /// Among all of the run, in the order in which they were read.
    pub chunk: u64,
}

impl Plan {
    /// Also gives back the chunk's buffer, unless a conversation keeps it.
    pub(super) fn run<O: Operation>(
        &self,
        operation: &O,
        ticket: Ticket,
        chunk: Chunk,
        arena: &mut Arena,
    ) -> (Output<O::Partial>, Option<Vec<u8>>) {
        let looks_inside = self.filter.is_some() || self.gate.is_some() || self.redactor.is_some();
        let mut work = Work {
            plan: self,
            operation,
            needs: operation.needs().max(if looks_inside {
                Needs::Whole
            } else {
                Needs::Verdict
            }),
            bytes: Arc::new(chunk.bytes),
            reader: Reader {
                reads: self.reads,
                arena,
                format: None,
            },
            summary: Summary {
                source: ticket.source,
                progress: chunk.progress,
                line_breaks: chunk.line_breaks,
                ..Summary::default()
            },
            partial: O::Partial::default(),
        };
        let done = match &self.gate {
            Some(gate) => work.through(gate, ticket, &chunk.pieces),
            None => chunk.pieces.iter().try_for_each(|piece| {
                let read = work.read(piece);
                work.settle(piece, read)
            }),
        };
        let Work {
            bytes,
            mut summary,
            partial,
            ..
        } = work;
        if let Err(error) = done {
            // `settle` leaves room for this, and an empty list takes it from the reserve.
            summary.faults.push(Fault {
                number: 0,
                line: 0,
                error: error.into(),
                text: Vec::new(),
            });
        }
        let weight = summary.weight() + O::weight(&partial);
        (
            Output {
                summary,
                partial,
                weight,
            },
            Arc::into_inner(bytes),
        )
    }
}

/// An operation on one chunk.
struct Work<'a, O: Operation> {
    plan: &'a Plan,
    operation: &'a O,
    needs: Needs,
    bytes: Arc<Vec<u8>>,
    reader: Reader<'a>,
    summary: Summary,
    partial: O::Partial,
}

impl<O: Operation> Work<'_, O> {
    fn through(&mut self, gate: &Gate, ticket: Ticket, pieces: &[Piece]) -> Allocated {
        let reads = memory::collect(pieces.iter().map(|piece| self.read(piece)));
        let reads: Allocated<_> = gate.pass(ticket.chunk, |gate| {
            let (mut reads, mut count) = (reads?, 0);
            while count < reads.len() && !gate.is_shut() {
                if let Read::Good { fate, .. } = &mut reads[count]
                    && let Fate::Selected(_, digest) = *fate
                    && !gate.admits(digest)?
                {
                    *fate = Fate::Skipped;
                }
                count += 1;
            }
            reads.truncate(count);
            self.summary.is_last = gate.is_shut();
            Ok(reads)
        });
        pieces
            .iter()
            .zip(reads?)
            .try_for_each(|(piece, read)| self.settle(piece, read))
    }

    fn read(&mut self, piece: &Piece) -> Read {
        match &piece.content {
            Content::Overflow => Read::Overflow,
            Content::Faulty(error) => Read::Bad(error.clone()),
            Content::Record => match self.fate(piece) {
                Ok(fate) => Read::Good {
                    format: self.reader.format.map_or(OWN, |format| format.name),
                    fate,
                },
                Err(error) => Read::Bad(error),
            },
        }
    }

    fn fate(&mut self, piece: &Piece) -> Result<Fate> {
        let Self {
            plan,
            needs,
            bytes,
            reader,
            ..
        } = self;
        // Without its line ending, so that a torn record is "cut short" after CR too.
        let text = trim_end(&bytes[piece.range.clone()]);
        if *needs == Needs::Verdict {
            return reader
                .read(text, true, || model::validate(text), drop)
                .map(|()| Fate::Checked);
        }
        // A conversation that is kept must not hold its neighbours' text.
        let may_share = *needs < Needs::ToKeep || text.len() > bytes.capacity() / 3;
        let range = piece.range.start..piece.range.start + text.len();
        let own = || match may_share {
            true => {
                model::load_shared(Bytes::Shared(Box::new(Slice(bytes.clone(), range.clone()))))
            }
            false => model::load(text),
        };
        let is_id_unseen = *needs == Needs::Content;
        let mut conversation = reader.read(text, is_id_unseen, own, |imported| imported)?;
        if is_id_unseen && reader.format.is_some() && self.operation.needs_id_of(&conversation) {
            conversation = reader.read(text, false, own, |imported| imported)?;
        }
        if let Some(filter) = &plan.filter
            && !filter.passes(reader.arena, &conversation)?
        {
            return Ok(Fate::Skipped);
        }
        let gate = plan.gate.as_ref().filter(|gate| gate.drops_duplicates);
        let digest = gate
            .map(|_| content_digest(reader.arena, &conversation))
            .transpose()?;
        Ok(Fate::Selected(conversation, digest))
    }

    /// Counts a piece, and gives the operation its record.
    fn settle(&mut self, piece: &Piece, read: Read) -> Allocated {
        memory::check()?;
        let added = match read {
            Read::Overflow => {
                return self
                    .reject_text(piece)
                    .map(|text| self.summary.overflow = text);
            }
            Read::Bad(error) => Err(error),
            Read::Good {
                format,
                fate: Fate::Selected(conversation, digest),
            } => self
                .add(piece, format, conversation, digest)
                .map(|()| format),
            Read::Good { format, fate } => {
                self.summary.skipped += u64::from(matches!(fate, Fate::Skipped));
                Ok(format)
            }
        };
        self.summary.records += 1;
        match added {
            Ok(format) => *self.summary.valid.entry(format).or_default() += 1,
            Err(error) => {
                self.summary.unsplit +=
                    u64::from(piece.may_be_several(&error, &self.bytes[piece.range.clone()]));
                let (number, line, text) = (
                    self.summary.records,
                    piece.start.line,
                    self.reject_text(piece)?,
                );
                self.summary.faults.try_reserve(2)?;
                self.summary.faults.push(Fault {
                    number,
                    line,
                    error: piece.placed(error),
                    text,
                });
            }
        }
        Ok(())
    }

    fn add(
        &mut self,
        piece: &Piece,
        format: &'static str,
        conversation: Conversation,
        digest: Option<Digest>,
    ) -> Result<()> {
        let (redacted, counts) = match &self.plan.redactor {
            Some(redactor) => redactor.redact(self.reader.arena, &conversation)?,
            None => (None, Counts::default()),
        };
        let record = Record {
            conversation: redacted.unwrap_or(conversation),
            origin: Origin {
                source: self.summary.source,
                line: piece.start.line,
                number: self.summary.records + 1,
            },
            format,
            digest,
            text: &self.bytes[piece.range.clone()],
        };
        self.operation
            .add(&mut self.partial, record, self.reader.arena)?;
        self.summary.redactions.add(counts);
        Ok(())
    }

    fn reject_text(&self, piece: &Piece) -> Allocated<Vec<u8>> {
        if !self.plan.keeps_rejects {
            return Ok(Vec::new());
        }
        let text = &self.bytes[piece.range.clone()];
        let has_text = !text.is_empty() || matches!(piece.content, Content::Overflow);
        let needs_break = has_text && !piece.is_open && !text.ends_with(b"\n");
        memory::concat(&[text, &b"\n"[..usize::from(needs_break)]])
    }
}
