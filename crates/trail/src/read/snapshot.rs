//! The files of all logs at one moment, and the walk over the entries in them that match.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::filter::Matcher;
use super::sieve::Sieve;
use crate::index::Segment;
use crate::line::Fields;
use crate::logs::{Line, Part};
use crate::time::Nanos;
use crate::{Result, parallel};

/// What a thread scans at a time. Less than this in all is not worth a second thread.
const TASK_BYTES: u64 = 1 << 20;

pub struct Snapshot {
    pub parts: Vec<Part>,
    /// For each part, the index of its beginning. The rest is scanned.
    pub segments: Vec<Vec<Arc<Segment>>>,
}

/// Where a matching entry is. The order is that of answers: by time, then by log, file and line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    pub time: Nanos,
    pub part: u32,
    pub offset: u64,
    pub len: u32,
}

/// What a query keeps of the matches. Each thread has one.
pub trait Collector<'a>: Send {
    fn entry(&mut self, hit: Hit, fields: &Fields);

    /// Takes the matches from a segment's columns. Only called if [`Matcher::is_about_shapes`].
    fn segment(&mut self, part: u32, segment: &'a Segment, matcher: &Matcher);
}

enum Task<'a> {
    Scan(Range<u64>),
    Columns(&'a Segment),
    /// Offsets and lengths of lines that the index says may match.
    Fetch(Vec<(u64, u32)>),
}

impl Snapshot {
    /// Returns each thread's collector, and how many lines were seen to be no entries.
    pub fn collect<'a, C: Collector<'a>>(
        &'a self,
        matcher: &Matcher,
        start: impl Fn() -> C + Sync,
    ) -> Result<(Vec<C>, u64)> {
        let mut tasks = Vec::new();
        for (number, part) in self.parts.iter().enumerate() {
            tasks.extend(plan(part, &self.segments[number], matcher).into_iter().map(|task| (number as u32, task)));
        }
        // Newest first, so that a page fills early and older matches are only counted.
        tasks.reverse();
        let work = tasks.iter().fold(0, |sum: u64, (_, task)| sum.saturating_add(task.work(matcher)));
        let (sieve, strays) = (Sieve::new(matcher), AtomicU64::new(0));
        let collectors = parallel::fold(&tasks, work > TASK_BYTES, start, |collector, (number, task)| {
            let part = &self.parts[*number as usize];
            let mut judge = |line: Line| match &Fields::parse(line.bytes) {
                Ok(fields) => {
                    if let Some(time) = matcher.time_of_match(fields) {
                        let (offset, len) = (line.offset, line.bytes.len() as u32);
                        collector.entry(Hit { time, part: *number, offset, len }, fields);
                    }
                }
                Err(_) => _ = strays.fetch_add(u64::from(!line.is_blank()), Ordering::Relaxed),
            };
            match task {
                Task::Fetch(places) => part.fetch(places.iter().copied(), judge),
                Task::Scan(range) => part.blocks(range.clone(), |offset, block| {
                    sieve.pass(offset, block, &mut judge);
                    Ok(())
                }),
                Task::Columns(segment) => {
                    collector.segment(*number, segment, matcher);
                    Ok(())
                }
            }
        })?;
        let known =
            self.segments.iter().flatten().filter(|_| !matcher.needs_scan()).map(|segment| segment.piece.strays);
        Ok((collectors, strays.into_inner() + known.sum::<u64>()))
    }
}

fn plan<'a>(part: &Part, segments: &'a [Arc<Segment>], matcher: &Matcher) -> Vec<Task<'a>> {
    let mut unindexed = segments.last().map_or(0, |last| last.range().end)..part.end();
    let mut tasks = Vec::new();
    if matcher.is_about_shapes() {
        tasks.extend(segments.iter().map(|segment| Task::Columns(segment)));
    } else if matcher.needs_scan() {
        unindexed.start = 0;
    } else {
        let mut places: Vec<_> = segments.iter().flat_map(|segment| segment.places(&matcher.keys)).collect();
        places.sort_unstable();
        places.dedup();
        tasks.extend((!places.is_empty()).then_some(Task::Fetch(places)));
    }
    let step = if part.is_gzipped() { u64::MAX } else { TASK_BYTES };
    let piece = |start: u64| Task::Scan(start..start.saturating_add(step).min(unindexed.end));
    tasks.extend(unindexed.clone().step_by(step as usize).map(piece));
    tasks
}

impl Task<'_> {
    /// Roughly, as bytes scanned.
    fn work(&self, matcher: &Matcher) -> u64 {
        match self {
            Self::Scan(range) => range.end - range.start,
            Self::Columns(segment) => segment.rows_within(&matcher.times).len() as u64 * 2,
            Self::Fetch(places) => places.len() as u64 * 1024,
        }
    }
}
