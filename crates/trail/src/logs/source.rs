//! Reads a plain or gzipped file from any offset, while other threads read the same handle.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
use sealtrail_platform::files::read_at;

pub enum Source {
    Plain(Window),
    Gzipped { unpacked: Box<MultiGzDecoder<Window>>, offset: u64 },
}

/// A file up to the length that it had when the query began.
pub struct Window {
    file: Arc<File>,
    offset: u64,
    len: u64,
}

impl Source {
    pub fn new(file: Arc<File>, len: u64, is_gzipped: bool) -> Self {
        let window = Window { file, offset: 0, len };
        match is_gzipped {
            true => Self::Gzipped { unpacked: Box::new(MultiGzDecoder::new(window)), offset: 0 },
            false => Self::Plain(window),
        }
    }

    /// Moves forward to `wanted`.
    pub fn at(mut self, wanted: u64) -> io::Result<Self> {
        match &mut self {
            Self::Plain(window) => window.offset = wanted,
            Self::Gzipped { offset, .. } => {
                let gap = wanted.saturating_sub(*offset);
                io::copy(&mut self.by_ref().take(gap), &mut io::sink())?;
            }
        }
        Ok(self)
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(window) => window.read(buffer),
            Self::Gzipped { unpacked, offset } => match unpacked.read(buffer) {
                Ok(read) => {
                    *offset += read as u64;
                    Ok(read)
                }
                Err(error) => {
                    Err(io::Error::other(format!("{error}; restore the file, or move it out of this folder")))
                }
            },
        }
    }
}

impl Read for Window {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.len.saturating_sub(self.offset).min(buffer.len() as u64) as usize;
        let read = if wanted == 0 { 0 } else { read_at(&self.file, &mut buffer[..wanted], self.offset)? };
        self.offset += read as u64;
        Ok(read)
    }
}
