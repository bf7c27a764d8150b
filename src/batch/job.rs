//! What is done with each record of a chunk.

use super::rows::Rows;
use super::split::{Chunk, Content, Piece};
use super::stats::Stats;
use crate::error::{Error, Result};
use crate::model::{self, Bytes, Conversation};
use arrow_array::RecordBatch;
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Task {
    Validate,
    Stats,
    /// Yield the conversations.
    Load,
    /// Write them as canonical JSON Lines.
    Copy,
    /// Make a row of each part.
    Rows,
}

pub struct Job {
    pub task: Task,
    pub max_bytes: usize,
    pub keeps_rejects: bool,
    /// What to call each source.
    pub names: Vec<String>,
}

/// What came of one chunk.
#[derive(Default)]
pub struct Output {
    pub source: usize,
    pub progress: u64,
    pub line_breaks: Option<usize>,
    pub valid: u64,
    /// The bad records, and for [`Task::Load`] the good ones, each with the line it begins on.
    pub records: Vec<(usize, Result<Conversation>)>,
    pub rejects: Vec<u8>,
    pub lines: Vec<u8>,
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
    pub(super) fn run(&self, source: usize, chunk: Chunk) -> (Output, Option<Vec<u8>>) {
        let bytes = Arc::new(chunk.bytes);
        let mut rows = (self.task == Task::Rows).then(Rows::default);
        let mut output = Output {
            source,
            progress: chunk.progress,
            line_breaks: chunk.line_breaks,
            stats: (self.task == Task::Stats).then(Box::default),
            ..Output::default()
        };
        for piece in &chunk.pieces {
            let error = match &piece.content {
                Content::Record => match self.record(&bytes, piece, &mut output, &mut rows) {
                    Ok(()) => continue,
                    Err(error) => Some(error),
                },
                Content::Faulty(error) => Some(error.clone()),
                Content::Overflow => None,
            };
            output
                .records
                .extend(error.map(|error| (piece.start.line, Err(placed(error, piece)))));
            if self.keeps_rejects {
                let text = &bytes[piece.range.clone()];
                if let Err(error) = output.rejects.try_reserve(text.len() + 1) {
                    output.records.push((piece.start.line, Err(error.into())));
                    break;
                }
                output.rejects.extend_from_slice(text);
                let has_text = !text.is_empty() || matches!(piece.content, Content::Overflow);
                if has_text && !piece.is_open && !text.ends_with(b"\n") {
                    output.rejects.push(b'\n');
                }
            }
        }
        output.rows = rows.map(|mut rows| rows.finish());
        output.weight += 1024 + 512 * output.records.len();
        output.weight += output.rejects.capacity() + output.lines.capacity();
        output.weight += output
            .rows
            .as_ref()
            .map_or(0, RecordBatch::get_array_memory_size);
        output.weight += output.stats.as_ref().map_or(0, |stats| stats.weight());
        (output, Arc::into_inner(bytes))
    }

    fn record(
        &self,
        bytes: &Arc<Vec<u8>>,
        piece: &Piece,
        output: &mut Output,
        rows: &mut Option<Rows>,
    ) -> Result<()> {
        // Without its line ending, so that a torn record is "cut short" after CR too.
        let text = bytes[piece.range.clone()].trim_ascii_end();
        let shared = || {
            let range = piece.range.start..piece.range.start + text.len();
            model::load_shared(Bytes::Shared(Box::new(Slice(bytes.clone(), range))))
        };
        let line = piece.start.line;
        match self.task {
            Task::Validate => model::validate(text)?,
            Task::Stats => {
                output
                    .stats
                    .get_or_insert_default()
                    .add(&shared()?, output.source, line)
            }
            Task::Rows => {
                rows.get_or_insert_default()
                    .add(&shared()?, &self.names[output.source], line)
            }
            Task::Copy => {
                let conversation = shared()?;
                output.lines.try_reserve(conversation.size() + 1)?;
                (conversation.pieces().iter())
                    .for_each(|piece| output.lines.extend_from_slice(piece));
                output.lines.push(b'\n');
            }
            Task::Load => {
                // A conversation that is kept must not hold its neighbours' text.
                let is_alone = text.len() > bytes.capacity() / 3;
                let conversation = if is_alone {
                    shared()?
                } else {
                    model::load(text)?
                };
                output.weight += 2 * text.len();
                output.records.push((line, Ok(conversation)));
            }
        }
        output.valid += 1;
        Ok(())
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
