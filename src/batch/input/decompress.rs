//! Reading gzip and zstd.

use crate::memory;
use flate2::bufread::GzDecoder;
use std::io::{self, BufRead, BufReader, Read};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    /// More than the buffers and the state that either library allocates from Rust for one stream.
    pub const STATE: usize = 1 << 20;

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
        memory::ensure(Self::STATE)?;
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
