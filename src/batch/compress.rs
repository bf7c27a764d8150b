//! Writing one gzip member or one zstd frame on several threads. The bytes do not depend on how many.
//!
//! A gzip block is deflated on its own, given the end of the one before, and is flushed to a whole byte.
//! So the blocks join into one stream, as those of `pigz` do.

use super::input::Compression;
use crate::memory;
use flate2::{Compress, Crc, FlushCompress, Status};
use std::collections::VecDeque;
use std::io::{self, Write};
use std::thread::{self, JoinHandle};
use zstd::stream::raw::CParameter;

/// What one thread takes at a time.
const BLOCK: usize = 1 << 20;
/// How far back gzip looks.
const WINDOW: usize = 32 << 10;
/// No name, no time, and an unknown system.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

/// Bytes in memory, whose lack is an error.
#[derive(Default)]
pub struct Collected(Vec<u8>);

impl Write for Collected {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.try_reserve(bytes.len())?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub enum Compressor {
    Gzip(Gzip),
    Zstd(zstd::Encoder<'static, Collected>),
}

impl Compressor {
    pub fn new(compression: Compression, workers: usize) -> io::Result<Self> {
        memory::ensure(Compression::STATE)?;
        Ok(match compression {
            Compression::Gzip => Self::Gzip(Gzip {
                workers,
                out: Collected(GZIP_HEADER.into()),
                ..Gzip::default()
            }),
            Compression::Zstd => {
                let mut encoder =
                    zstd::Encoder::new(Collected::default(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                encoder.multithread(workers as u32)?;
                encoder.set_parameter(CParameter::JobSize(4 * BLOCK as u32))?;
                Self::Zstd(encoder)
            }
        })
    }

    /// Returns what is ready to be written.
    pub fn compress(&mut self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        let out = match self {
            Self::Gzip(gzip) => gzip.take(bytes).map(|()| &mut gzip.out),
            Self::Zstd(encoder) => encoder.write_all(bytes).map(|()| encoder.get_mut()),
        };
        out.map(|collected| std::mem::take(&mut collected.0))
    }

    pub fn finish(self) -> io::Result<Vec<u8>> {
        let collected = match self {
            Self::Gzip(gzip) => gzip.finish(),
            Self::Zstd(encoder) => encoder.finish(),
        };
        collected.map(|collected| collected.0)
    }
}

#[derive(Default)]
pub struct Gzip {
    workers: usize,
    block: Block,
    running: VecDeque<JoinHandle<io::Result<Deflated>>>,
    checksum: Crc,
    out: Collected,
}

impl Gzip {
    fn take(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let (now, later) = bytes.split_at(bytes.len().min(BLOCK - self.block.bytes.0.len()));
            self.block.bytes.write_all(now)?;
            bytes = later;
            if self.block.bytes.0.len() == BLOCK {
                let before = memory::concat(&[&self.block.bytes.0[BLOCK - WINDOW..]])?;
                let bytes = Collected(memory::with_capacity(BLOCK)?);
                let full = std::mem::replace(&mut self.block, Block { before, bytes });
                self.wait_until(self.workers - 1)?;
                let thread = thread::Builder::new().name("aiconv gzip".into());
                self.running
                    .push_back(thread.spawn(move || full.deflate(FlushCompress::Sync))?);
            }
        }
        Ok(())
    }

    fn wait_until(&mut self, running: usize) -> io::Result<()> {
        while let Some(oldest) = (self.running.len() > running)
            .then(|| self.running.pop_front())
            .flatten()
        {
            let failed =
                |_| io::Error::other("a compressing thread failed; please report this bug");
            self.add(oldest.join().map_err(failed)??)?;
        }
        Ok(())
    }

    fn add(&mut self, deflated: Deflated) -> io::Result<()> {
        self.checksum.combine(&deflated.checksum);
        self.out.write_all(&deflated.bytes)
    }

    fn finish(mut self) -> io::Result<Collected> {
        self.wait_until(self.workers - 1)?;
        let last = self.block.deflate(FlushCompress::Finish)?;
        self.wait_until(0)?;
        self.add(last)?;
        for word in [self.checksum.sum(), self.checksum.amount()] {
            self.out.write_all(&word.to_le_bytes())?;
        }
        Ok(self.out)
    }
}

#[derive(Default)]
struct Block {
    before: Vec<u8>,
    bytes: Collected,
}

struct Deflated {
    bytes: Vec<u8>,
    checksum: Crc,
}

impl Block {
    fn deflate(&self, flush: FlushCompress) -> io::Result<Deflated> {
        let input = &self.bytes.0;
        // zlib's bound is a little over an eighth more than the input.
        let mut bytes = memory::with_capacity(input.len() + input.len() / 4 + 64)?;
        memory::ensure(Compression::STATE)?;
        let mut deflater = Compress::new(Default::default(), false);
        if !self.before.is_empty() {
            deflater.set_dictionary(&self.before)?;
        }
        let status = deflater.compress_vec(input, &mut bytes, flush)?;
        if status == Status::BufError || bytes.len() == bytes.capacity() {
            return Err(io::Error::other(
                "a block outgrew its bound; please report this bug",
            ));
        }
        let mut checksum = Crc::new();
        checksum.update(input);
        Ok(Deflated { bytes, checksum })
    }
}
