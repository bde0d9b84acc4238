//! Answers across many logs. Reading takes no lock, and writes nothing but the index.

mod cost;
mod cursor;
mod distinct;
pub(crate) mod filter;
mod groups;
mod select;
mod sieve;
pub(crate) mod snapshot;
mod stats;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use serde::Serialize;

pub use self::cost::Cost;
pub use self::cursor::Cursor;
pub use self::filter::{Filter, Id, plain_trace_id};
pub use self::groups::{Group, GroupBy};
pub use self::select::Selection;
use self::snapshot::Snapshot;
pub use self::stats::Stats;
use crate::index::{Index, Indexed};
use crate::logs::{self, Logs, Part};
use crate::{Entry, Error, Result};

/// Queries over logs, merged by time. Each query sees the logs as they are then. Threads may share a reader.
pub struct Reader {
    logs: Logs,
    pub(crate) index: Option<Index>,
}

/// Which part of an answer to return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Paging {
    /// The most entries to return, or 0 for all. The default is 50.
    pub limit: usize,
    /// How many of the newest to skip.
    pub offset: usize,
}

/// The answer of `get_trail`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Page {
    /// Newest first.
    pub entries: Vec<Entry>,
    /// How many entries match, on all pages together.
    pub total: u64,
    /// How many lines the query saw to be no entries. Only a check reads every line.
    #[serde(skip)]
    pub skipped_lines: u64,
}

impl Paging {
    /// Every entry.
    pub const ALL: Self = Self::newest(0);

    /// The first page.
    pub const fn newest(limit: usize) -> Self {
        Self { limit, offset: 0 }
    }
}

impl Default for Paging {
    fn default() -> Self {
        Self::newest(50)
    }
}

impl Reader {
    /// A reader that scans the logs for each query.
    pub fn new(logs: Logs) -> Self {
        Self { logs, index: None }
    }

    /// Keeps an index in `CACHE/trail`, from the second query on a large file. It changes speed, never an answer.
    pub fn with_index(self, cache: impl AsRef<Path>) -> Self {
        Self { index: Some(Index::new(cache.as_ref())), ..self }
    }

    /// One page of the entries that match.
    pub fn get(&self, filter: &Filter, paging: Paging) -> Result<Page> {
        let selection = self.select(filter, paging)?;
        Ok(Page {
            total: selection.total(),
            skipped_lines: selection.skipped_lines(),
            entries: selection.collect::<Result<_>>()?,
        })
    }

    /// As [`Reader::get`], for answers too large to hold at once.
    pub fn select<'a>(&'a self, filter: &'a Filter, paging: Paging) -> Result<Selection<'a>> {
        Selection::new(self, filter, paging)
    }

    /// The newest `limit` entries that have any of these ids (0 for all), in one pass.
    pub fn find(&self, ids: Vec<Id>, limit: usize) -> Result<Page> {
        match ids.is_empty() {
            true => Ok(Page::default()),
            false => self.get(&Filter { ids, ..Filter::default() }, Paging::newest(limit)),
        }
    }

    /// A summary of the entries that match, split by a field if one is given.
    pub fn stats(&self, filter: &Filter, by: Option<GroupBy>) -> Result<Stats> {
        Stats::of(&self.snapshot()?, filter, by)
    }

    /// The `posted` entries of this content, by anyone or by `requester`.
    pub fn posts(&self, content_id: &str, requester: Option<&str>, paging: Paging) -> Result<Page> {
        self.get(&posts(vec![Id::Content(content_id.to_owned())], requester), paging)
    }

    /// Whether this content was posted, by anyone or by `requester`.
    pub fn is_used(&self, content_id: &str, requester: Option<&str>) -> Result<bool> {
        Ok(self.posts(content_id, requester, Paging::newest(1))?.total > 0)
    }

    /// Every content id that was posted, by anyone or by `requester`.
    pub fn used_ids(&self, requester: Option<&str>) -> Result<BTreeSet<String>> {
        self.content_ids(&posts(Vec::new(), requester))
    }

    /// Those of `candidates` that were not posted, in their order.
    pub fn unused(&self, mut candidates: Vec<String>, requester: Option<&str>) -> Result<Vec<String>> {
        if !candidates.is_empty() {
            let used = self.content_ids(&posts(candidates.iter().cloned().map(Id::Content).collect(), requester))?;
            candidates.retain(|id| !used.contains(id));
        }
        Ok(candidates)
    }

    /// Passes on the entries after `cursor`, in the order of their files and at most `batch` or 1 MiB at a time.
    /// Each batch comes with the cursor to store once the batch is dealt with.
    pub fn read_new<E: From<Error>>(
        &self,
        cursor: &mut Cursor,
        batch: usize,
        visit: impl FnMut(Vec<Entry>, &Cursor) -> Result<(), E>,
    ) -> Result<(), E> {
        cursor.advance(&self.parts()?, batch, visit)
    }

    /// Why an empty answer may mislead: there is no log, or a file does not look like one.
    pub fn doubts(&self) -> Result<Vec<String>> {
        let parts = self.parts()?;
        let odd = parts.iter().filter(|part| part.stamp.len > 0 && !Part::opens_with_entry(&part.path));
        let odd = odd.map(|part| format!("`{}` does not start with a TRAIL entry on one line", part.path.display()));
        Ok(odd.chain(parts.is_empty().then(|| format!("there is no TRAIL log at {}", self.logs))).collect())
    }

    /// A number that changes when any log does.
    pub fn revision(&self) -> Result<u64> {
        let mut hasher = DefaultHasher::new();
        self.parts()?.iter().for_each(|part| part.stamp.hash(&mut hasher));
        Ok(hasher.finish())
    }

    /// Whether `path` is a file of one of the logs.
    pub fn reads(&self, path: &Path) -> Result<bool> {
        let path = logs::resolve(path);
        Ok(self.parts()?.iter().any(|part| part.path == path))
    }

    /// Builds the index now, or brings it up to date.
    pub fn build_index(&self) -> Result<Indexed> {
        self.index.as_ref().map_or(Ok(Indexed::default()), |index| index.build(&self.parts()?))
    }

    pub(crate) fn parts(&self) -> Result<Vec<Part>> {
        let logs = self.logs.find_outside(self.index.as_ref().map(Index::folder))?;
        Ok(logs.iter().map(|log| Part::all_of(log)).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn snapshot(&self) -> Result<Snapshot> {
        let parts = self.parts()?;
        let mut snapshot = Snapshot { segments: vec![Vec::new(); parts.len()], parts };
        self.use_index(&mut snapshot);
        Ok(snapshot)
    }

    fn use_index(&self, snapshot: &mut Snapshot) {
        if let Some(index) = &self.index {
            snapshot.segments = index.segments(&snapshot.parts);
        }
    }

    fn content_ids(&self, filter: &Filter) -> Result<BTreeSet<String>> {
        self.select(filter, Paging::ALL)?.map(|entry| Ok(entry?.content_id)).collect()
    }
}

impl Selection<'_> {
    /// The cursor from which [`Reader::read_new`] gives exactly what was written after this query began.
    pub fn cursor(&self) -> Result<Cursor> {
        Cursor::at_end(&self.snapshot.parts)
    }
}

impl Filter {
    /// Whether an entry passes.
    pub fn matches(&self, entry: &Entry) -> bool {
        crate::line::Fields::parse(entry.line())
            .is_ok_and(|fields| filter::Matcher::new(self).time_of_match(&fields).is_some())
    }
}

fn posts(ids: Vec<Id>, requester: Option<&str>) -> Filter {
    Filter { ids, actions: vec!["posted".into()], requester: requester.map(str::to_owned), ..Filter::default() }
}
