//! OpenTelemetry export. [`entries`] builds spans, [`otlp`] encodes them, and [`Endpoint`] sends them.

mod endpoint;
pub mod entries;
pub mod ids;
pub mod otlp;
mod progress;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use prost::Message;
use sealtrail_protocol::Home;
use sealtrail_trail::{Cursor, Entry, Reader};
use serde::Serialize;

pub use self::endpoint::Endpoint;
use self::entries::Spans;
use self::otlp::Request;
use self::progress::Progress;

/// The SDKs' default, which every backend takes.
const BATCH_SPANS: usize = 512;

/// One export of a reader's logs.
pub struct Export<'a> {
    reader: &'a Reader,
    spans: Spans<'a>,
    summary: Summary,
}

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    pub spans: u64,
    /// Spans that the backend took and then refused. The OTLP specification forbids sending them again.
    pub rejected: u64,
    /// Entries with no readable time, of which no span can be made.
    pub skipped: u64,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Trail(#[from] sealtrail_trail::Error),
    #[error("cannot use `{}`: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("cannot export to `{url}`: {cause}")]
    Endpoint { url: String, cause: String },
}

impl<'a> Export<'a> {
    pub fn new(reader: &'a Reader) -> Self {
        Self { reader, spans: Spans::new(reader), summary: Summary::default() }
    }

    /// Sends what the endpoint has not yet accepted or, `again`, everything.
    pub fn send(mut self, endpoint: &Endpoint, home: &Home, again: bool) -> Result<Summary, Error> {
        let progress = Progress::lock(home, endpoint)?;
        let mut cursor = if again { Cursor::default() } else { progress.load()? };
        self.reader.read_new(&mut cursor, BATCH_SPANS, |entries, after| {
            if let Some(refused) = self.request(&entries)?.map(|request| endpoint.send(&request)).transpose()?.flatten()
            {
                self.summary.rejected += refused.rejected_spans.unsigned_abs();
                let (count, reason) = (refused.rejected_spans, refused.error_message);
                self.summary.warnings.push(format!("the backend rejected {count} spans: {reason}"));
            }
            progress.save(after)
        })?;
        Ok(self.finish())
    }

    /// Writes everything: one request a line as OTLP JSON or, to a `.pb` file, as protobuf.
    pub fn write(mut self, path: &Path) -> Result<Summary, Error> {
        let is_protobuf = path.extension().is_some_and(|extension| extension == "pb" || extension == "binpb");
        let mut out = BufWriter::new(create(path, self.reader)?);
        self.reader.read_new(&mut Cursor::default(), BATCH_SPANS, |entries, _| {
            let Some(request) = self.request(&entries)? else { return Ok(()) };
            // Protobuf messages that follow each other read as one.
            let written = match is_protobuf {
                true => out.write_all(&request.encode_to_vec()),
                false => {
                    serde_json::to_writer(&mut out, &request).map_err(io::Error::from).and_then(|()| writeln!(out))
                }
            };
            written.map_err(Error::at(path))
        })?;
        out.flush().map_err(Error::at(path))?;
        Ok(self.finish())
    }

    fn request(&mut self, entries: &[Entry]) -> Result<Option<Request>, Error> {
        let spans = self.spans.of(entries)?;
        self.summary.spans += spans.len() as u64;
        self.summary.skipped += (entries.len() - spans.len()) as u64;
        Ok((!spans.is_empty()).then(|| Request::new(spans)))
    }

    fn finish(mut self) -> Summary {
        if self.summary.skipped > 0 {
            let skipped = self.summary.skipped;
            self.summary.warnings.push(format!("{skipped} entries have no readable time; see `sealtrail trail check`"));
        }
        self.summary
    }
}

impl Error {
    fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause }
    }
}

/// A private file like the logs that it copies, and never one of them.
fn create(path: &Path, reader: &Reader) -> Result<File, Error> {
    if reader.reads(path)? {
        return Err(Error::at(path)(io::Error::other("it is one of the logs; give another name")));
    }
    File::options().write(true).create(true).truncate(true).mode(0o600).open(path).map_err(Error::at(path))
}
