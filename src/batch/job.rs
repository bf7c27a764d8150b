//! What is done with each record of a chunk.

use super::rows::Rows;
use super::split::{Chunk, Content, Piece};
use super::stats::Stats;
use crate::error::{Code, Error, Result};
use crate::json::Document;
use crate::json::syntax::without_mark;
use crate::memory;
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
    /// Whether the records are another library's. Their chunks are then left for [`Job::finish`].
    pub is_imported_format: bool,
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
    pub(super) unread: Option<Chunk>,
    /// Roughly how much memory all of this holds.
    pub weight: usize,
}

/// Makes a conversation of a foreign record, which it gets as respelled JSON.
pub type Import<'a> = &'a mut dyn FnMut(&[u8]) -> Result<Conversation>;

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
        if !self.is_imported_format {
            return self.read(source, chunk, None);
        }
        let weight = 1024 + chunk.bytes.capacity() + 64 * chunk.pieces.len();
        let unread = Some(chunk);
        (
            Output {
                source,
                weight,
                unread,
                ..Output::default()
            },
            None,
        )
    }

    /// Does the work that was left for the thread that can call `import`.
    pub fn finish(&self, mut output: Output, import: Import<'_>) -> Output {
        match output.unread.take() {
            Some(chunk) => self.read(output.source, chunk, Some(import)).0,
            None => output,
        }
    }

    fn read(
        &self,
        source: usize,
        chunk: Chunk,
        mut import: Option<Import<'_>>,
    ) -> (Output, Option<Vec<u8>>) {
        let bytes = Arc::new(chunk.bytes);
        let mut rows = None;
        let mut output = Output {
            source,
            progress: chunk.progress,
            line_breaks: chunk.line_breaks,
            stats: (self.task == Task::Stats).then(Box::default),
            ..Output::default()
        };
        for piece in &chunk.pieces {
            // Room for this piece's result, and for the errors of running out afterwards.
            if output.records.try_reserve(3).is_err() || memory::check().is_err() {
                output
                    .records
                    .push((piece.start.line, Err(Error::out_of_memory())));
                break;
            }
            let error = match &piece.content {
                Content::Record => {
                    match self.record(&bytes, piece, &mut import, &mut output, &mut rows) {
                        Ok(()) => continue,
                        Err(error) if self.is_imported_format => Some(error),
                        Err(error) => Some(with_likely_format(error, &bytes[piece.range.clone()])),
                    }
                }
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
        match rows.map(|mut rows| rows.finish()).transpose() {
            Ok(batch) => output.rows = batch,
            Err(error) => output.records.push((0, Err(error.into()))),
        }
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
        import: &mut Option<Import<'_>>,
        output: &mut Output,
        rows: &mut Option<Rows>,
    ) -> Result<()> {
        // Without its line ending, so that a torn record is "cut short" after CR too.
        let text = bytes[piece.range.clone()].trim_ascii_end();
        let imported = import
            .as_mut()
            .map(|import| import(Document::parse(without_mark(text))?.as_bytes()))
            .transpose()?;
        let is_imported = imported.is_some();
        let shared = || {
            if let Some(conversation) = imported {
                return Ok(conversation);
            }
            let range = piece.range.start..piece.range.start + text.len();
            model::load_shared(Bytes::Shared(Box::new(Slice(bytes.clone(), range))))
        };
        let line = piece.start.line;
        match self.task {
            Task::Validate if is_imported => {}
            Task::Validate => model::validate(text)?,
            Task::Stats => {
                output
                    .stats
                    .get_or_insert_default()
                    .add(&shared()?, output.source, line)?
            }
            Task::Rows => {
                let own = rows.take().map_or_else(Rows::new, Ok)?;
                rows.insert(own)
                    .add(&shared()?, &self.names[output.source], line)?
            }
            Task::Copy => {
                let conversation = shared()?;
                output.lines.try_reserve(conversation.size() + 1)?;
                conversation.write(|piece| {
                    output.lines.extend_from_slice(piece);
                    Result::Ok(())
                })?;
                output.lines.push(b'\n');
            }
            Task::Load => {
                // A conversation that is kept must not hold its neighbours' text.
                let is_alone = text.len() > bytes.capacity() / 3;
                let conversation = if is_alone || is_imported {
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

/// Names the option that would read a record of another format.
#[cold]
fn with_likely_format(error: Error, text: &[u8]) -> Error {
    let has = |key: &str| memchr::memmem::find(text, format!("\"{key}\"").as_bytes()).is_some();
    let is_not_ours = matches!(
        (error.code, error.path.as_str()),
        (Code::UnsupportedVersion, _) | (Code::MissingField, "$.id") | (Code::WrongType, "$")
    );
    let formats = match is_not_ours {
        true if has("conversationId") => "--from bit",
        true if has("role") && !has("schemaVersion") => "--from openai or --from anthropic",
        _ => return error,
    };
    error.noting(&format!(
        "; for this format pass {formats} (in Python, format=)"
    ))
}

fn placed(error: Error, piece: &Piece) -> Error {
    let error = error.starting_at(piece.start);
    match piece.element {
        // A compact array is all on line 1.
        Some(number) => error.noting(&format!(" (record {number} of the array)")),
        None => error,
    }
}
