//! Cuts a source into chunks of whole records.

use super::cut::{Cut, Cutter};
use super::layout::{Head, Layout};
use super::source::{Source, Stream};
use crate::error::{Code, Error, Position};
use crate::json::syntax::{
    BYTE_ORDER_MARK, has_more_documents, trim_end, trim_start, without_mark,
};
use std::ops::Range;

/// Read at a time: little enough to be validated while it is still in the processor's cache.
const READ: usize = 256 << 10;
/// So that a flood of tiny bad records makes no flood of errors at once.
const MAX_PIECES: usize = 2048;

pub enum Content {
    Record,
    /// Text that is bad whatever it holds.
    Faulty(Error),
    /// More of a record that is too large, and has been reported.
    Overflow,
}

pub struct Piece {
    pub content: Content,
    /// In the chunk. A line keeps its carriage return.
    pub range: Range<usize>,
    pub start: Position,
    /// Its number in an array, from 1.
    pub element: Option<u64>,
    /// Whether the record goes on in the next chunk.
    pub is_open: bool,
    /// Whether it is a line of JSON Lines, whose end does not depend on what it holds.
    pub is_line: bool,
}

#[derive(Default)]
pub struct Chunk {
    pub bytes: Vec<u8>,
    pub pieces: Vec<Piece>,
    /// Stored bytes that were read for it.
    pub progress: u64,
    /// In a source's last chunk, how many line breaks the source has.
    pub line_breaks: Option<usize>,
}

enum Input {
    Unopened,
    Open(Stream),
    /// With the error that ended it early, until that is reported.
    Ended(Option<Error>),
}

pub struct Splitter {
    source: Source,
    input: Input,
    max_bytes: usize,
    cutter: Option<Cutter>,
    /// What has been read and not handed out. It begins at `position`, and is searched up to `searched`.
    buffer: Vec<u8>,
    position: Position,
    searched: usize,
    /// Whether the last chunk was full, so that the buffer may hold whole records already.
    has_backlog: bool,
    is_overflowing: bool,
}

impl Splitter {
    pub fn new(source: Source, max_bytes: usize) -> Self {
        Self {
            cutter: None,
            source,
            input: Input::Unopened,
            max_bytes,
            buffer: Vec::new(),
            position: Position::START,
            searched: 0,
            has_backlog: false,
            is_overflowing: false,
        }
    }

    /// Reads until the layout is known. `None` if that is not soon.
    fn layout(mut self) -> Option<Layout> {
        while self.buffer.len() < 256 * READ {
            self.fill();
            if let Some(layout) = self.recognise() {
                return Some(layout);
            }
        }
        None
    }

    /// Reads once, and returns the records that this completes, which may be none.
    /// `spare` is an empty buffer that can be used instead of a new one.
    pub fn next_chunk(&mut self, spare: &mut Vec<u8>) -> Chunk {
        let mut chunk = Chunk::default();
        if self.buffer.capacity() == 0 {
            std::mem::swap(&mut self.buffer, spare);
        }
        if !self.has_backlog {
            chunk.progress = self.fill();
        }
        let Some(mut cutter) = self.cutter.take().or_else(|| self.begin(&mut chunk)) else {
            return chunk;
        };
        let used = self.cut(&mut cutter, &mut chunk);
        self.cutter = Some(cutter);
        if used > 0 {
            match spare.try_reserve(self.buffer.len() - used) {
                Ok(()) => spare.extend_from_slice(&self.buffer[used..]),
                Err(error) => (self.input, self.searched) = (Input::Ended(Some(error.into())), 0),
            }
            chunk.bytes = std::mem::replace(&mut self.buffer, std::mem::take(spare));
            self.searched = self.searched.saturating_sub(used);
        }
        chunk
    }

    fn fill(&mut self) -> u64 {
        if let Input::Unopened = self.input {
            self.input =
                Stream::open(&self.source).map_or_else(|e| Input::Ended(Some(e)), Input::Open);
        }
        let Input::Open(stream) = &mut self.input else {
            return 0;
        };
        let filled = stream.fill(&mut self.buffer, READ);
        let progress = stream.take_progress();
        if !matches!(filled, Ok(true)) {
            self.input = Input::Ended(filled.err());
        }
        progress
    }

    fn recognise(&mut self) -> Option<Layout> {
        let is_all = matches!(self.input, Input::Ended(_));
        let is_too_long = self.buffer.len() > self.max_bytes.max(4 * READ);
        // Looking again only when the text has doubled keeps this linear.
        if !(is_all || is_too_long) && self.buffer.len() < 2 * self.searched {
            return None;
        }
        self.searched = self.buffer.len();
        let head = Head {
            text: without_mark(&self.buffer),
            is_all,
            is_enough: is_too_long,
            is_named_lines: self.source.is_named_lines,
        };
        head.layout()
    }

    fn begin(&mut self, chunk: &mut Chunk) -> Option<Cutter> {
        let range = self.source.range.clone();
        let layout = match range {
            Some(_) => Layout::Lines,
            None => self.recognise()?,
        };
        self.searched = 0;
        let is_start = range.as_ref().is_none_or(|range| range.start == 0);
        if is_start && self.buffer.starts_with(BYTE_ORDER_MARK) {
            self.buffer.drain(..BYTE_ORDER_MARK.len());
        }
        let is_empty = matches!(self.input, Input::Ended(None)) && is_blank(&self.buffer);
        if is_empty && range.is_none() && !self.source.is_named_lines {
            let error = Error::syntax(Code::Truncated, "the input is empty", Position::START);
            chunk.pieces.push(self.fault(error));
        }
        Some(Cutter::new(layout))
    }

    /// Adds the pieces that the buffer holds, and returns how many bytes they take.
    fn cut(&mut self, cutter: &mut Cutter, chunk: &mut Chunk) -> usize {
        let mut used = 0;
        self.has_backlog = true;
        // The end of the input may add two pieces. Without room for them the rest waits its turn.
        while chunk.pieces.len() < MAX_PIECES && chunk.pieces.try_reserve(2).is_ok() {
            match cutter.find(&self.buffer, self.searched) {
                Ok(cut) => {
                    chunk.pieces.extend(self.piece(cutter, used, &cut));
                    (used, self.searched) = (cut.next, cut.next);
                }
                Err(resume) => {
                    (self.searched, self.has_backlog) = (resume, false);
                    return self.cut_rest(cutter, used, chunk);
                }
            }
        }
        used
    }

    /// Deals with what follows the last cut.
    fn cut_rest(&mut self, cutter: &Cutter, used: usize, chunk: &mut Chunk) -> usize {
        let Input::Ended(error) = &mut self.input else {
            // The margin leaves room for white space, which does not count against the limit.
            if !self.is_overflowing && self.searched - used <= self.max_bytes.saturating_add(READ) {
                return used;
            }
            let piece = self.piece(cutter, used, &cutter.cut_at(self.searched));
            self.is_overflowing = piece.is_some();
            chunk
                .pieces
                .extend(piece.map(Piece::left_open(self.max_bytes)));
            return self.searched;
        };
        let error = error.take();
        let last = self.piece(cutter, used, &cutter.cut_at(self.buffer.len()));
        let lacks_only_bracket = match cutter {
            Cutter::Inside { brackets, .. } => brackets.is_closed(),
            _ => false,
        };
        match (last, error) {
            (Some(last), Some(error)) if matches!(last.content, Content::Record) => {
                let content = Content::Faulty(error);
                chunk.pieces.push(Piece { content, ..last });
            }
            (last, error) => {
                let reason = "the array is not closed: the input was cut short";
                let unclosed = || Error::syntax(Code::Truncated, reason, Position::START);
                let error = error.or_else(|| lacks_only_bracket.then(unclosed));
                chunk
                    .pieces
                    .extend(last.into_iter().chain(error.map(|error| self.fault(error))));
            }
        }
        chunk.line_breaks = Some(self.position.line - 1);
        self.buffer.len()
    }

    /// The piece from `start` to a cut, unless it is blank. Moves the position past the cut.
    fn piece(&mut self, cutter: &Cutter, start: usize, cut: &Cut) -> Option<Piece> {
        let text = &self.buffer[start..cut.end];
        let was_overflowing = std::mem::take(&mut self.is_overflowing);
        let mut at = self.position;
        let mut range = start..cut.end;
        if let Cutter::Lines = cutter {
            self.position.line += cut.next - cut.end;
        } else {
            self.position = at.after(&self.buffer[start..cut.next]);
            if !was_overflowing {
                range.start = cut.end - trim_start(text).len();
                at = at.after(&self.buffer[start..range.start]);
            }
        }
        let content = if was_overflowing {
            Content::Overflow
        } else if trim_start(trim_end(without_mark(text))).len() > self.max_bytes {
            Content::Faulty(Error::too_large(self.max_bytes))
        } else if !is_blank(text) {
            Content::Record
        } else if !cut.may_be_blank {
            let reason = "expected a snapshot, found a comma with nothing on one side";
            Content::Faulty(Error::syntax(Code::InvalidJson, reason, Position::START))
        } else {
            return None;
        };
        Some(Piece {
            content,
            range,
            start: at,
            element: cut.element,
            is_line: matches!(cutter, Cutter::Lines),
            is_open: false,
        })
    }

    /// An error that has no text, at the present position.
    fn fault(&self, error: Error) -> Piece {
        Piece {
            content: Content::Faulty(error),
            range: 0..0,
            start: self.position,
            element: None,
            is_line: false,
            is_open: false,
        }
    }
}

/// Whether a source is uncompressed JSON Lines, and so can be read in byte ranges.
pub fn is_plain_lines(source: &Source, max_bytes: usize) -> bool {
    Stream::open(source).is_ok_and(|stream| !stream.is_compressed())
        && Splitter::new(source.clone(), max_bytes).layout() == Some(Layout::Lines)
}

impl Piece {
    /// An error in its text, as one in its source.
    pub fn placed(&self, error: Error) -> Error {
        let error = error.starting_at(self.start);
        match self.element {
            // A compact array is all on line 1.
            Some(number) => error.noting(&format!(" (record {number} of the array)")),
            None => error,
        }
    }

    /// Whether this bad record may really be several, since its fault can hide where one ends.
    pub fn may_be_several(&self, error: &Error, text: &[u8]) -> bool {
        let has_later_start = || memchr::memmem::find(text, b"\n{").is_some();
        match self.content {
            Content::Record if error.position.is_none() => false,
            Content::Record if has_more_documents(error) => true,
            Content::Record if self.is_line => begins_again(text),
            Content::Record if error.code == Code::InvalidEncoding => true,
            Content::Record => self.element.is_some() || has_later_start(),
            _ => !self.is_line && error.code == Code::TooLarge,
        }
    }

    /// Makes a piece the start or the middle of a record that is too large.
    fn left_open(max_bytes: usize) -> impl Fn(Self) -> Self {
        move |piece| Self {
            content: match piece.content {
                Content::Record => Content::Faulty(Error::too_large(max_bytes)),
                other => other,
            },
            is_open: true,
            ..piece
        }
    }
}

/// Whether a line has its own first key again and ends like a record, as when one was appended to a torn one.
fn begins_again(line: &[u8]) -> bool {
    let line = trim_start(trim_end(without_mark(line)));
    let start = &line[..line
        .iter()
        .take(64)
        .position(|&byte| byte == b':')
        .unwrap_or(line.len().min(2))];
    start.starts_with(b"{")
        && line.ends_with(b"}")
        && memchr::memmem::find(&line[1..], start).is_some()
}

fn is_blank(text: &[u8]) -> bool {
    trim_start(without_mark(text)).is_empty()
}
