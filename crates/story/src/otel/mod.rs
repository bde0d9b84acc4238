//! OpenTelemetry export. `entries` and `runs` build spans, `otlp` encodes them, and [`Endpoint`] sends them.

mod endpoint;
mod entries;
mod ids;
mod otlp;
mod progress;
mod runs;
mod signed;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use prost::Message;
use sealtrail_platform::files::open_private;
use sealtrail_protocol::{Client, ClientError, Home};
use sealtrail_trail::{Cursor, Reader};
use serde::Serialize;

pub use self::endpoint::Endpoint;
use self::entries::Spans;
use self::otlp::{Request, Span};
use self::progress::{Cursors, Progress};
use self::signed::{RunCursor, SignedSpans};

/// The SDKs' default, which every backend takes.
const BATCH_SPANS: usize = 512;

/// One export of a reader's logs and, with a signer, of its runs.
pub struct Export<'a> {
    entries: Spans<'a>,
    signer: Option<&'a Client>,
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
    #[error(transparent)]
    Signer(#[from] ClientError),
    #[error("cannot use `{}`: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("cannot export to `{url}`: {cause}")]
    Endpoint { url: String, cause: String },
}

impl<'a> Export<'a> {
    pub fn new(reader: &'a Reader, signer: Option<&'a Client>) -> Self {
        let signer = signer.filter(|signer| signer.may_have_records());
        Self { entries: Spans { reader, has_calls: signer.is_some() }, signer }
    }

    /// Sends what the endpoint has not yet accepted or, `again`, everything.
    pub fn send(self, endpoint: &Endpoint, home: &Home, again: bool) -> Result<Summary, Error> {
        let progress = Progress::lock(home, endpoint)?;
        let from = if again { Cursors::default() } else { progress.load()? };
        let mut refusals = Vec::new();
        let send = |request: &Request| endpoint.send(request).map(|refused| refusals.extend(refused));
        let mut summary = self.export(from, false, send, |trail, runs| progress.save(trail, runs))?;
        for refused in refusals {
            summary.rejected += refused.rejected_spans.unsigned_abs();
            let (count, reason) = (refused.rejected_spans, refused.error_message);
            summary.warnings.push(format!("the backend rejected {count} spans: {reason}"));
        }
        Ok(summary)
    }

    /// Writes everything: one request a line as OTLP JSON or, to a `.pb` file, as protobuf.
    pub fn write(self, path: &Path) -> Result<Summary, Error> {
        let is_protobuf = path.extension().is_some_and(|extension| extension == "pb" || extension == "binpb");
        let mut out = BufWriter::new(create(path, self.entries.reader)?);
        let mut write = |request: &Request| match is_protobuf {
            // Protobuf messages that follow each other read as one.
            true => out.write_all(&request.encode_to_vec()),
            false => serde_json::to_writer(&mut out, request).map_err(io::Error::from).and_then(|()| writeln!(out)),
        };
        let summary =
            self.export(Cursors::default(), true, |request| write(request).map_err(Error::at(path)), |_, _| Ok(()))?;
        out.flush().map_err(Error::at(path))?;
        Ok(summary)
    }

    /// Delivers the spans after the cursors, and saves those each time that they cover only what was delivered.
    fn export(
        &self,
        Cursors { mut trail, mut runs }: Cursors,
        as_they_stand: bool,
        mut deliver: impl FnMut(&Request) -> Result<(), Error>,
        save: impl Fn(&Cursor, &RunCursor) -> Result<(), Error>,
    ) -> Result<Summary, Error> {
        let (mut delivered, mut skipped) = (0, 0);
        let mut deliver = |spans: Vec<(String, Span)>| {
            delivered += spans.len() as u64;
            let mut spans = spans.into_iter().peekable();
            while spans.peek().is_some() {
                deliver(&Request::new(spans.by_ref().take(BATCH_SPANS)))?;
            }
            Ok::<_, Error>(())
        };
        if let Some(signer) = self.signer {
            let (signed, mut spans) = (SignedSpans { signer, entries: &self.entries, as_they_stand }, Vec::new());
            let mut due = signed.due(&mut runs)?;
            while let Some((seq, run)) = due.pop_first() {
                spans.extend(signed.visit(seq, run, &mut runs)?);
                if spans.len() >= BATCH_SPANS || due.is_empty() {
                    deliver(std::mem::take(&mut spans))?;
                    save(&trail, &runs)?;
                }
            }
        }
        self.entries.reader.read_new(&mut trail, BATCH_SPANS, |entries, after| {
            let spans = self.entries.of(&entries)?;
            skipped += (entries.len() - spans.len()) as u64;
            deliver(spans)?;
            save(after, &runs)
        })?;
        let warning = format!("{skipped} entries have no readable time; see `sealtrail trail check`");
        let warnings = (skipped > 0).then_some(warning).into_iter().collect();
        Ok(Summary { spans: delivered, rejected: 0, skipped, warnings })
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
    open_private(File::options().write(true).create(true).truncate(true), path).map_err(Error::at(path))
}
