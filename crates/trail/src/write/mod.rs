//! Appends entries to one log, durably, beside other threads and processes that do the same.

mod active;
mod buffered;
mod details;
mod draft;
pub(crate) mod grammar;
mod pending;
mod queue;
mod rotate;
pub(crate) mod standard;

use std::num::{NonZeroU32, NonZeroU64};
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Deserialize;

use self::active::Active;
pub use self::buffered::BufferedWriter;
pub use self::draft::Draft;
pub use self::grammar::server_name;
use self::pending::Pending;
use self::queue::Queue;
use crate::error::Doing;
use crate::{Entry, Id, Invalid, Logs, Reader, Result, time};

/// The longest line that is written, with its newline. It is within 64 KB however that is counted.
pub const MAX_LINE_BYTES: usize = 64_000;

/// How a log is kept.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The size from which the active file is rotated. The default is 10 MiB.
    pub rotate_bytes: NonZeroU64,
    /// Whether rotated files are gzipped.
    pub gzip: bool,
    /// A rotation deletes the rotated files that were last written longer ago. The default keeps them for ever.
    pub retention_days: Option<NonZeroU32>,
    /// Members to leave out of `details`, at any depth: a name such as `chat_id`, or a path such as `content.title`.
    pub redact_fields: Vec<String>,
    /// How many queries a server of this log answers in a minute. The default is no limit.
    pub queries_per_minute: Option<NonZeroU32>,
}

impl Default for Settings {
    fn default() -> Self {
        let rotate_bytes = NonZeroU64::new(10 << 20).unwrap_or(NonZeroU64::MAX);
        Self { rotate_bytes, gzip: false, retention_days: None, redact_fields: Vec::new(), queries_per_minute: None }
    }
}

/// The writer of one server's log. Threads should share one, as they then share syncs.
pub struct Writer {
    path: Arc<Path>,
    server: String,
    settings: Settings,
    /// Finds the first write of a retried entry.
    history: Reader,
    queue: Queue<Pending, Result<Appended>>,
    active: Mutex<Option<Active>>,
}

/// An entry that is on disk.
#[derive(Clone, Debug)]
pub struct Appended {
    /// As it is stored. [`Entry::line`] has the exact bytes.
    pub entry: Entry,
    /// Whether the log already held this `entry_id`, so that nothing was written.
    pub is_retry: bool,
    /// What strays from the specification, or was removed or shortened.
    pub warnings: Vec<String>,
}

impl Writer {
    /// A writer that touches no file until the first entry. [`server_name`] makes a valid `server` of any name.
    pub fn new(path: impl AsRef<Path>, server: &str, settings: Settings) -> Result<Self> {
        grammar::server(server)?;
        let path = std::path::absolute(&path).doing("write to", path.as_ref())?;
        let (history, active) = (Reader::new(Logs::file(&path)), Mutex::new(None));
        Ok(Self { path: path.into(), server: server.to_owned(), settings, history, queue: Queue::new(), active })
    }

    /// Looks for a draft's own `entry_id` in the index under `cache`, where otherwise it would scan the log.
    pub fn with_index(self, cache: impl AsRef<Path>) -> Self {
        Self { history: self.history.with_index(cache), ..self }
    }

    /// The active file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The `server` of entries that name none.
    pub fn server(&self) -> &str {
        &self.server
    }

    /// How the log is kept.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Validates and appends an entry, and returns once it is synced.
    pub fn append(&self, draft: Draft) -> Result<Appended> {
        self.queue.submit(self.prepare(draft)?, |batch| self.commit(batch))
    }

    fn prepare(&self, draft: Draft) -> Result<Pending, Invalid> {
        Pending::new(draft, &self.server, &self.settings)
    }

    fn commit(&self, batch: Vec<Pending>) -> Vec<Result<Appended>> {
        let count = batch.len();
        self.try_commit(batch).unwrap_or_else(|error| vec![Err(error); count])
    }

    /// On any error the file is dropped, which unlocks it, and the next commit starts afresh.
    fn try_commit(&self, batch: Vec<Pending>) -> Result<Vec<Result<Appended>>> {
        let (mut open, mut notes) = (self.active.lock(), Vec::new());
        let mut active =
            Active::lock(open.take(), &self.path, &self.settings, &mut notes).doing("write to", &self.path)?;
        // Both under the lock: no retry can slip in between, and times never run backwards within a log.
        let mut stored = self.first_writes(&batch)?;
        let timestamp = time::format(Timestamp::now());

        let mut lines = Vec::new();
        let place = |pending: Pending| {
            if let Some(first) = pending.given_id.as_ref().and_then(|id| stored.get(id)) {
                pending.check_retry_of(first)?;
                return Ok(Appended { entry: first.clone(), is_retry: true, warnings: pending.warnings });
            }
            let entry = Entry::parse(pending.line(&timestamp).as_bytes(), self.path.clone());
            let entry = entry.ok_or_else(|| Invalid::new("details", "must be valid JSON", "{}"))?;
            lines.extend_from_slice(entry.line());
            lines.push(b'\n');
            stored.extend(pending.given_id.map(|id| (id, entry.clone())));
            Ok(Appended { entry, is_retry: false, warnings: [pending.warnings, std::mem::take(&mut notes)].concat() })
        };
        let results = batch.into_iter().map(place).collect();
        // With nothing to write it still syncs, as a retry's first write may not have got that far.
        active.append(&lines).doing("write to", &self.path)?;
        *open = Some(active);
        Ok(results)
    }

    fn first_writes(&self, batch: &[Pending]) -> Result<HashMap<String, Entry>> {
        let ids = batch.iter().filter_map(|pending| pending.given_id.clone().map(Id::Entry)).collect();
        let entries = self.history.find(ids, 0)?.entries;
        Ok(entries.into_iter().filter_map(|entry| Some((entry.entry_id.clone()?, entry))).collect())
    }
}
