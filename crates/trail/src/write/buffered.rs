//! The specification's write-ahead buffer: faster, and a crash loses the last moment's entries.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::{Draft, Pending, Writer};
use crate::{Error, Result};

/// At this many, the caller that appends waits for a flush, which bounds both memory and loss.
const MOST_BUFFERED: usize = 4096;

/// A writer that acknowledges before it writes. It is for telemetry, not for an audit trail. Dropping it flushes.
pub struct BufferedWriter {
    shared: Arc<Shared>,
    timer: Option<JoinHandle<()>>,
}

struct Shared {
    writer: Writer,
    buffer: Mutex<Buffer>,
    closing: Condvar,
}

#[derive(Default)]
struct Buffer {
    entries: Vec<Pending>,
    /// Why a timed flush failed, until a caller has heard it.
    failure: Option<Error>,
    is_closed: bool,
}

impl BufferedWriter {
    /// Flushes to `writer` every `interval`. An entry's timestamp is the time of its flush.
    pub fn new(writer: Writer, interval: Duration) -> Self {
        let shared = Arc::new(Shared { writer, buffer: Mutex::default(), closing: Condvar::new() });
        let timed = Arc::clone(&shared);
        let timer = thread::spawn(move || {
            let mut buffer = timed.buffer.lock();
            while !buffer.is_closed {
                timed.closing.wait_for(&mut buffer, interval);
                buffer.failure = buffer.flush(&timed.writer).err();
            }
        });
        Self { shared, timer: Some(timer) }
    }

    /// Validates and buffers an entry, and returns its warnings.
    pub fn append(&self, draft: Draft) -> Result<Vec<String>> {
        let pending = self.shared.writer.prepare(draft)?;
        let warnings = pending.warnings.clone();
        let mut buffer = self.shared.buffer.lock();
        if buffer.entries.len() >= MOST_BUFFERED || buffer.failure.is_some() {
            buffer.flush(&self.shared.writer)?;
        }
        buffer.entries.push(pending);
        Ok(warnings)
    }

    /// Writes and syncs what is buffered. It also reports an earlier flush that failed, and lost its entries.
    pub fn flush(&self) -> Result<()> {
        self.shared.buffer.lock().flush(&self.shared.writer)
    }
}

impl Drop for BufferedWriter {
    fn drop(&mut self) {
        self.shared.buffer.lock().is_closed = true;
        self.shared.closing.notify_all();
        let _ = self.timer.take().map(JoinHandle::join);
        let _ = self.flush();
    }
}

impl Buffer {
    fn flush(&mut self, writer: &Writer) -> Result<()> {
        let entries = std::mem::take(&mut self.entries);
        let results = if entries.is_empty() { Vec::new() } else { writer.commit(entries) };
        self.failure.take().or_else(|| results.into_iter().find_map(Result::err)).map_or(Ok(()), Err)
    }
}
