//! What is done with each record of a chunk.

use super::input::{Reader, Reads};
use super::rows::Rows;
use super::split::{Chunk, Content, Piece};
use super::stats::{Leaders, Stats};
use crate::error::{Error, Result};
use crate::formats::{Format, OWN, Writes};
use crate::json::Writer;
use crate::json::syntax::trim_end;
use crate::json::tree::Arena;
use crate::memory;
use crate::model::{self, Bytes, Conversation};
use arrow_array::RecordBatch;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Task {
    Validate,
    Stats,
    /// Yield the conversations.
    Load,
    /// Write them as compact JSON Lines.
    Copy,
    /// Make a row of each part.
    Rows,
}

pub struct Job {
    pub task: Task,
    pub max_bytes: usize,
    pub keeps_rejects: bool,
    pub reads: Reads,
    /// What [`Task::Copy`] writes, if not snapshots.
    pub writes: Option<Writes>,
    /// What to call each source.
    pub names: Vec<String>,
    pub leaders: Leaders,
}

/// A record that the caller gets to see.
pub struct Found {
    /// The line on which it begins.
    pub line: usize,
    pub loaded: Result<Conversation>,
    pub format: &'static str,
    /// Where a good record's text is among the rejects. It is there in case it cannot be written.
    pub text: Range<usize>,
}

impl Found {
    fn bad(line: usize, error: Error) -> Self {
        Self {
            line,
            loaded: Err(error),
            format: OWN,
            text: 0..0,
        }
    }
}

/// What came of one chunk.
#[derive(Default)]
pub struct Output {
    pub source: usize,
    pub progress: u64,
    pub line_breaks: Option<usize>,
    /// How many records of each format were good.
    pub valid: BTreeMap<&'static str, u64>,
    /// How many of the bad records may really be several.
    pub unsplit: u64,
    /// The bad records, and for [`Task::Load`] the good ones.
    pub records: Vec<Found>,
    pub rejects: Vec<u8>,
    pub lines: Writer,
    /// What the format that was written could not hold, by kind.
    pub losses: BTreeMap<String, u64>,
    pub stats: Option<Box<Stats>>,
    pub rows: Option<RecordBatch>,
    /// Roughly how much memory all of this holds.
    pub weight: usize,
}

/// One record of a chunk, for a conversation to share.
struct Slice(Arc<Vec<u8>>, Range<usize>);

impl AsRef<[u8]> for Slice {
    fn as_ref(&self) -> &[u8] {
        &self.0[self.1.clone()]
    }
}

impl Job {
    /// Also gives back the chunk's buffer, unless a conversation keeps it.
    pub(super) fn run(
        &self,
        source: usize,
        chunk: Chunk,
        arena: &mut Arena,
    ) -> (Output, Option<Vec<u8>>) {
        let mut work = Work {
            job: self,
            bytes: Arc::new(chunk.bytes),
            reader: Reader {
                reads: self.reads,
                arena,
                format: None,
            },
            rows: None,
            output: Output {
                source,
                progress: chunk.progress,
                line_breaks: chunk.line_breaks,
                stats: (self.task == Task::Stats).then(Box::default),
                ..Output::default()
            },
        };
        for piece in &chunk.pieces {
            if let Err(error) = work.piece(piece) {
                work.output
                    .records
                    .push(Found::bad(piece.start.line, error));
                break;
            }
        }
        let Work {
            bytes,
            rows,
            mut output,
            ..
        } = work;
        match rows.map(|mut rows| rows.finish()).transpose() {
            Ok(batch) => output.rows = batch,
            Err(error) => output.records.push(Found::bad(0, error.into())),
        }
        output.weight += 1024 + 512 * (output.records.len() + output.losses.len());
        output.weight += output.rejects.capacity() + 2 * output.lines.len();
        output.weight += output
            .rows
            .as_ref()
            .map_or(0, RecordBatch::get_array_memory_size);
        output.weight += output.stats.as_ref().map_or(0, |stats| stats.weight());
        (output, Arc::into_inner(bytes))
    }
}

/// A job on one chunk.
struct Work<'a> {
    job: &'a Job,
    bytes: Arc<Vec<u8>>,
    reader: Reader<'a>,
    rows: Option<Rows>,
    output: Output,
}

impl Work<'_> {
    /// Fails only for want of memory.
    fn piece(&mut self, piece: &Piece) -> Result<()> {
        // Room for this piece's result, and for the errors of running out afterwards.
        self.output.records.try_reserve(3)?;
        memory::check()?;
        let (line, start) = (piece.start.line, self.output.rejects.len());
        let loaded = match &piece.content {
            Content::Record => self.record(piece),
            Content::Faulty(error) => Err(error.clone()),
            Content::Overflow => return self.keep_text(piece),
        };
        let format = self
            .reader
            .format
            .map_or(OWN, |format: &Format| format.name);
        match &loaded {
            Ok(_) => *self.output.valid.entry(format).or_default() += 1,
            Err(error) => {
                let text = &self.bytes[piece.range.clone()];
                self.output.unsplit += u64::from(piece.may_be_several(error, text));
            }
        }
        if let Some(loaded) = loaded.map_err(|error| placed(error, piece)).transpose() {
            if loaded.is_err() || self.job.writes.is_some() {
                self.keep_text(piece)?;
            }
            let text = start..self.output.rejects.len();
            self.output.records.push(Found {
                line,
                loaded,
                format,
                text,
            });
        }
        Ok(())
    }

    fn keep_text(&mut self, piece: &Piece) -> Result<()> {
        if self.job.keeps_rejects {
            let (text, rejects) = (&self.bytes[piece.range.clone()], &mut self.output.rejects);
            rejects.try_reserve(text.len() + 1)?;
            rejects.extend_from_slice(text);
            let has_text = !text.is_empty() || matches!(piece.content, Content::Overflow);
            if has_text && !piece.is_open && !text.ends_with(b"\n") {
                rejects.push(b'\n');
            }
        }
        Ok(())
    }

    /// Gives the conversation, if the caller is to see it.
    fn record(&mut self, piece: &Piece) -> Result<Option<Conversation>> {
        let Self {
            job,
            bytes,
            reader,
            rows,
            output,
        } = self;
        // Without its line ending, so that a torn record is "cut short" after CR too.
        let (text, line) = (trim_end(&bytes[piece.range.clone()]), piece.start.line);
        if job.task == Task::Validate {
            return reader
                .read(text, true, || model::validate(text), drop)
                .map(|()| None);
        }
        // A conversation that is kept must not hold its neighbours' text.
        let may_share = job.task != Task::Load || text.len() > bytes.capacity() / 3;
        let range = piece.range.start..piece.range.start + text.len();
        let own = || match may_share {
            true => model::load_shared(Bytes::Shared(Box::new(Slice(bytes.clone(), range)))),
            false => model::load(text),
        };
        let is_id_unseen = match (job.task, &job.writes) {
            (Task::Copy, Some(writes)) => !writes.format.writes_id(),
            (task, _) => task == Task::Stats,
        };
        let mut conversation = reader.read(text, is_id_unseen, own, |imported| imported)?;
        if job.task == Task::Stats
            && reader.format.is_some()
            && job.leaders.admit(conversation.size())
        {
            conversation = reader.read(text, false, || model::load(text), |imported| imported)?;
        }
        match (job.task, &job.writes) {
            (Task::Load | Task::Validate, _) => {
                output.weight += 2 * text.len();
                return Ok(Some(conversation));
            }
            (Task::Stats, _) => {
                output
                    .stats
                    .get_or_insert_default()
                    .add(&conversation, output.source, line)?
            }
            (Task::Rows, _) => {
                let own = rows.take().map_or_else(Rows::new, Ok)?;
                rows.insert(own)
                    .add(&conversation, &job.names[output.source], line)?
            }
            (Task::Copy, None) => {
                conversation.write(|piece| output.lines.raw(piece))?;
                output.lines.byte(b'\n')?;
            }
            (Task::Copy, Some(writes)) => {
                for loss in writes.write(reader.arena, &conversation, &mut output.lines)? {
                    memory::check()?;
                    *output.losses.entry(loss.kind()).or_default() += 1;
                }
                output.lines.byte(b'\n')?;
            }
        }
        Ok(None)
    }
}

fn placed(error: Error, piece: &Piece) -> Error {
    let error = error.starting_at(piece.start);
    match piece.element {
        // A compact array is all on line 1.
        Some(number) => error.noting(&format!(" (record {number} of the array)")),
        None => error,
    }
}
