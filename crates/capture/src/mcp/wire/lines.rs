//! The stdio transport: one message a line.

use std::io::{self, BufRead, BufReader, Read, Write};

use super::{Frame, Handler, LARGEST_REQUEST, respond};

/// What a pipe holds.
const BUFFER: usize = 64 << 10;

pub struct Lines<R> {
    reader: BufReader<R>,
    line: Vec<u8>,
    longest: usize,
}

impl<R: Read> Lines<R> {
    /// Of a line past [`LARGEST_REQUEST`], only enough is kept to refuse it.
    pub fn from_client(reader: R) -> Self {
        Self { longest: LARGEST_REQUEST + 1, ..Self::from_server(reader) }
    }

    pub fn from_server(reader: R) -> Self {
        Self { reader: BufReader::with_capacity(BUFFER, reader), line: Vec::new(), longest: usize::MAX }
    }

    /// The next line that is not blank, without its newline.
    pub fn read(&mut self) -> io::Result<Option<&[u8]>> {
        loop {
            self.line.clear();
            self.line.shrink_to(BUFFER);
            if (&mut self.reader).take(self.longest as u64).read_until(b'\n', &mut self.line)? == 0 {
                return Ok(None);
            }
            if self.line.pop_if(|last| *last == b'\n').is_none() && self.line.len() == self.longest {
                self.reader.skip_until(b'\n')?;
            }
            if !self.line.trim_ascii().is_empty() {
                return Ok(Some(&self.line));
            }
        }
    }
}

/// JSON text as one line, newline included.
///
/// In JSON a line break can only be white space. Python ends a line at a bare carriage return too, so one
/// left in would let a message carry another inside it.
pub fn as_line(json: &[u8]) -> Vec<u8> {
    let json = json.trim_ascii_end();
    let mut line = [json, b"\n"].concat();
    memchr::memchr2_iter(b'\r', b'\n', json).for_each(|at| line[at] = b' ');
    line
}

/// Answers requests on stdin until it closes.
pub fn serve_lines(handler: impl Handler) -> io::Result<()> {
    let (mut lines, mut stdout) = (Lines::from_client(io::stdin()), io::stdout());
    while let Some(line) = lines.read()? {
        if let Some(response) = Frame::from_client(line).map_or_else(Some, |frame| respond(&frame, &handler)) {
            stdout.write_all(&as_line(response.as_bytes()))?;
        }
    }
    Ok(())
}
