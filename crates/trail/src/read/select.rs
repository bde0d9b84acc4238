//! Matching entries, newest first, in bounded memory however many are asked for.

use std::cmp::Reverse;
use std::io;

use super::filter::{Filter, Matcher};
use super::snapshot::{Collector, Hit, Snapshot};
use super::{Paging, Reader};
use crate::error::Doing;
use crate::index::Segment;
use crate::line::Fields;
use crate::{Entry, Result};

/// The most hits that one pass over the logs keeps. A longer answer takes several.
const PASS_HITS: usize = if cfg!(test) { 16 } else { 250_000 };
const FETCH_BYTES: usize = 4 << 20;

/// The entries of one query, read as they are needed.
pub struct Selection<'a> {
    reader: &'a Reader,
    filter: &'a Filter,
    pub(super) snapshot: Snapshot,
    total: u64,
    skipped_lines: u64,
    to_skip: usize,
    to_find: usize,
    /// The oldest hit so far, before which the next pass looks.
    oldest: Option<Hit>,
    /// Oldest first, like `entries`, as both are taken from the end.
    hits: Vec<Hit>,
    entries: Vec<Entry>,
}

impl<'a> Selection<'a> {
    pub(super) fn new(reader: &'a Reader, filter: &'a Filter, paging: Paging) -> Result<Self> {
        let mut selection = Self {
            reader,
            filter,
            snapshot: reader.snapshot()?,
            total: 0,
            skipped_lines: 0,
            to_skip: paging.offset,
            to_find: if paging.limit == 0 { usize::MAX } else { paging.limit },
            oldest: None,
            hits: Vec::new(),
            entries: Vec::new(),
        };
        selection.pass()?;
        Ok(selection)
    }

    /// How many entries match, on all pages together.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// How many lines the query saw to be no entries. Only a check reads every line.
    pub fn skipped_lines(&self) -> u64 {
        self.skipped_lines
    }

    fn pass(&mut self) -> Result<()> {
        let wanted = self.to_skip.saturating_add(self.to_find).min(PASS_HITS);
        let start = || Newest { wanted, before: self.oldest, floor: None, hits: Vec::new(), total: 0 };
        let mut all = start();
        let (collected, skipped_lines) = self.snapshot.collect(&Matcher::new(self.filter), start)?;
        for newest in collected {
            all.total += newest.total;
            newest.hits.into_iter().for_each(|hit| _ = all.offer(hit));
        }
        all.trim();
        all.hits.sort_unstable();
        let (found, skipped) = (all.hits.len(), self.to_skip.min(all.hits.len()));
        let is_exhausted = found < wanted || self.to_skip as u64 >= all.total;
        self.to_find = if is_exhausted { 0 } else { self.to_find - (found - skipped) };
        self.to_skip -= skipped;
        (self.total, self.skipped_lines, self.oldest) = (all.total, skipped_lines, all.hits.first().copied());
        all.hits.truncate(found - skipped);
        self.hits = all.hits;
        Ok(())
    }

    fn refill(&mut self) -> Result<()> {
        while self.hits.is_empty() && self.to_find > 0 {
            self.reader.use_index(&mut self.snapshot);
            self.pass()?;
        }
        let mut bytes = 0;
        let fits = |hit: &&Hit| {
            let has_room = bytes < FETCH_BYTES;
            bytes += hit.len as usize;
            has_room
        };
        let rest = self.hits.len() - self.hits.iter().rev().take_while(fits).count();
        self.entries = fetch(&self.snapshot, &self.hits[rest..])?;
        self.hits.truncate(rest);
        Ok(())
    }
}

impl Iterator for Selection<'_> {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.entries.is_empty()
            && let Err(error) = self.refill()
        {
            (self.hits, self.to_find) = (Vec::new(), 0);
            return Some(Err(error));
        }
        self.entries.pop().map(Ok)
    }
}

/// The entries at `hits`, in the same order. Each file is read once, forwards.
pub fn fetch(snapshot: &Snapshot, hits: &[Hit]) -> Result<Vec<Entry>> {
    let mut order: Vec<_> = hits.iter().enumerate().collect();
    order.sort_unstable_by_key(|(_, hit)| (hit.part, hit.offset));
    let mut entries = vec![None; hits.len()];
    for group in order.chunk_by(|(_, one), (_, other)| one.part == other.part) {
        let (part, mut places) = (&snapshot.parts[group[0].1.part as usize], group.iter());
        part.fetch(group.iter().map(|(_, hit)| (hit.offset, hit.len)), |line| {
            if let Some((place, _)) = places.next() {
                entries[*place] = Entry::parse(line.bytes, part.log.clone());
            }
        })?;
        if group.iter().any(|(place, _)| entries[*place].is_none()) {
            return Err(io::Error::other("it was edited in place; run `sealtrail trail check`"))
                .doing("read", &part.path);
        }
    }
    Ok(entries.into_iter().flatten().collect())
}

/// Counts all hits, and keeps the newest `wanted` of those before `before`.
struct Newest {
    wanted: usize,
    before: Option<Hit>,
    /// At least `wanted` hits are no older than this.
    floor: Option<Hit>,
    hits: Vec<Hit>,
    total: u64,
}

impl Newest {
    /// Returns whether an older hit could still be wanted.
    fn offer(&mut self, hit: Hit) -> bool {
        if self.floor.is_some_and(|floor| hit < floor) {
            return false;
        }
        if self.before.is_none_or(|before| hit < before) {
            self.hits.push(hit);
            if self.hits.len() >= self.wanted * 2 {
                self.trim();
            }
        }
        true
    }

    fn trim(&mut self) {
        if self.hits.len() > self.wanted {
            self.floor = Some(*self.hits.select_nth_unstable_by_key(self.wanted - 1, |hit| Reverse(*hit)).1);
            self.hits.truncate(self.wanted);
        }
    }
}

impl Collector<'_> for Newest {
    fn entry(&mut self, hit: Hit, _: &Fields) {
        self.total += 1;
        self.offer(hit);
    }

    fn segment(&mut self, part: u32, segment: &Segment, matcher: &Matcher) {
        let Some(view) = segment.view(part, matcher) else { return };
        self.total += view.count();
        let before = self.before.map_or(i64::MAX, |before| before.time);
        let rows = view.matches().rev().skip_while(|row| view.times[*row] > before);
        for row in rows {
            if !self.offer(view.hit(row)) {
                break;
            }
        }
    }
}
