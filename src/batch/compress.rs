//! gzip and zstd, in and out.

use crate::memory;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use std::io::{self, BufRead, BufReader, Read, Write};

/// More than the buffers and the state that either library allocates from Rust for one stream.
const STATE: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    /// By the first four bytes of a stream.
    pub fn of(magic: &[u8]) -> Option<Self> {
        match magic {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The second is a skippable frame, with which parallel compressors begin.
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => Some(Self::Zstd),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
        }
    }

    pub fn reader(self, input: impl Read + Send + 'static) -> io::Result<Box<dyn Read + Send>> {
        memory::ensure(STATE)?;
        let input = BufReader::with_capacity(64 << 10, input);
        Ok(match self {
            Self::Gzip => Box::new(Members(Some(GzDecoder::new(input)))),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(input)?;
                // As `zstd --long=31` writes. The window is allocated only if a frame asks for it.
                decoder.window_log_max(if usize::BITS > 32 { 31 } else { 30 })?;
                Box::new(decoder)
            }
        })
    }
}

/// The members of a gzip file, which a tape or a disk image may pad with zeros.
struct Members<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let rest = member.get_mut().fill_buf()?;
            match rest.iter().take_while(|&&byte| byte == 0).count() {
                _ if rest.is_empty() => self.0 = None,
                0 => {
                    self.0 = self
                        .0
                        .take()
                        .map(|ended| GzDecoder::new(ended.into_inner()))
                }
                zeros => member.get_mut().consume(zeros),
            }
        }
        Ok(0)
    }
}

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

/// One compressed stream, whose bytes are collected as they come.
pub enum Compressor {
    Gzip(Box<GzEncoder<Collected>>),
    Zstd(zstd::Encoder<'static, Collected>),
}

impl Compressor {
    pub fn new(compression: Compression) -> io::Result<Self> {
        memory::ensure(STATE)?;
        Ok(match compression {
            Compression::Gzip => Self::Gzip(Box::new(GzEncoder::new(
                Collected::default(),
                Default::default(),
            ))),
            Compression::Zstd => {
                let mut encoder =
                    zstd::Encoder::new(Collected::default(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Self::Zstd(encoder)
            }
        })
    }

    pub fn compress(&mut self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        let out = match self {
            Self::Gzip(encoder) => encoder.write_all(bytes).map(|()| encoder.get_mut()),
            Self::Zstd(encoder) => encoder.write_all(bytes).map(|()| encoder.get_mut()),
        };
        out.map(|collected| std::mem::take(&mut collected.0))
    }

    pub fn finish(self) -> io::Result<Vec<u8>> {
        let collected = match self {
            Self::Gzip(encoder) => encoder.finish(),
            Self::Zstd(encoder) => encoder.finish(),
        };
        collected.map(|collected| collected.0)
    }
}
