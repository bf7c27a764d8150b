//! Where records come from: a file, a byte range of one, or standard input.

use super::decompress::Compression;
use super::feed::Feed;
use crate::error::{Code, Error};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

#[derive(Clone)]
pub struct Source {
    /// `None` is standard input.
    pub path: Option<PathBuf>,
    /// Whether its name says JSON Lines, which decides where the content leaves doubt.
    pub is_named_lines: bool,
    /// For plain JSON Lines: only the lines that begin in these bytes.
    pub range: Option<Range<u64>>,
    /// What is read in place of the file.
    pub feed: Option<Feed>,
}

/// An open source, decompressed.
pub struct Stream {
    reader: Box<dyn Read + Send>,
    compression: Option<Compression>,
    meter: Arc<Meter>,
}

impl Stream {
    pub fn open(source: &Source) -> Result<Self, Error> {
        Self::try_open(source).map_err(|error| unreadable(&error))
    }

    fn try_open(source: &Source) -> io::Result<Self> {
        let input: Box<dyn Read + Send> = match (&source.path, &source.range) {
            _ if source.feed.is_some() => Box::new(source.feed.clone().unwrap_or_default()),
            (None, _) => Box::new(io::stdin()),
            (Some(path), None) => Box::new(File::open(path)?),
            (Some(path), Some(range)) => Box::new(open_lines(path, range)?),
        };
        let meter = Arc::<Meter>::default();
        let mut input = Metered(input, meter.clone());
        let mut magic = Vec::new();
        (&mut input).take(4).read_to_end(&mut magic)?;
        let compression = Compression::of(&magic).filter(|_| source.range.is_none());
        let input = io::Cursor::new(magic).chain(input);
        let reader = match compression {
            Some(compression) => compression.reader(input)?,
            None => Box::new(input),
        };
        Ok(Self {
            reader,
            compression,
            meter,
        })
    }

    /// Appends `length` bytes, or those that come before the end or an error, and says if all came.
    pub fn fill(&mut self, buffer: &mut Vec<u8>, length: usize) -> Result<bool, Error> {
        buffer.try_reserve(length)?;
        let read = (&mut self.reader).take(length as u64).read_to_end(buffer);
        read.map(|read| read == length).map_err(|error| {
            let Some(compression) = self
                .compression
                .filter(|_| !self.meter.failed.load(Relaxed))
            else {
                return unreadable(&error);
            };
            let name = compression.name();
            let reason = match error.kind() {
                io::ErrorKind::UnexpectedEof => format!("the {name} stream is cut short here"),
                _ => format!("the {name} stream is damaged, and unreadable from here on: {error}"),
            };
            Error::new(Code::DamagedStream, reason)
        })
    }

    pub fn is_compressed(&self) -> bool {
        self.compression.is_some()
    }

    /// The stored bytes, compressed or not, that were read since this was last asked.
    pub fn take_progress(&self) -> u64 {
        self.meter.read.swap(0, Relaxed)
    }
}

fn unreadable(error: &io::Error) -> Error {
    if error.kind() == io::ErrorKind::OutOfMemory {
        return Error::out_of_memory();
    }
    if error.kind() == io::ErrorKind::InvalidData {
        return Error::new(Code::DamagedStream, error.to_string());
    }
    Error::new(Code::Unreadable, format!("cannot be read: {error}"))
}

/// What happened beneath a decompressor.
#[derive(Default)]
struct Meter {
    read: AtomicU64,
    failed: AtomicBool,
}

struct Metered(Box<dyn Read + Send>, Arc<Meter>);

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let result = self.0.read(buffer);
        match &result {
            Ok(count) => _ = self.1.read.fetch_add(*count as u64, Relaxed),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(_) => self.1.failed.store(true, Relaxed),
        }
        result
    }
}

/// The lines that begin in `range`. Ranges that meet share no line and skip none.
fn open_lines(path: &Path, range: &Range<u64>) -> io::Result<impl Read + use<>> {
    let mut file = File::open(path)?;
    let start = next_line(&file, range.start, range.end)?;
    let end = if start < range.end {
        next_line(&file, range.end, u64::MAX)?
    } else {
        start
    };
    file.seek(SeekFrom::Start(start))?;
    Ok(file.take(end - start))
}

/// Where the first line begins from `offset` on, looking no further than `limit`.
fn next_line(mut file: &File, offset: u64, limit: u64) -> io::Result<u64> {
    let Some(before) = offset.checked_sub(1) else {
        return Ok(0);
    };
    file.seek(SeekFrom::Start(before))?;
    let mut rest = BufReader::new(file.take(limit.saturating_sub(before)));
    Ok(before + rest.skip_until(b'\n')? as u64)
}
