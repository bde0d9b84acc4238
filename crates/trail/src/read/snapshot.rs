//! The files of all logs at one moment, and the walk over the entries in them that match.

use std::ops::Range;
use std::sync::Arc;

use memchr::memmem::Finder;
use memchr::{memchr, memrchr};

use super::filter::Matcher;
use crate::index::Segment;
use crate::line::Fields;
use crate::logs::{Line, Part};
use crate::time::Nanos;
use crate::{Result, parallel};

/// What a thread scans at a time. Less than this in all is not worth a second thread.
const TASK_BYTES: u64 = 1 << 20;
/// Past this many, searching for each costs more than parsing every line.
const MOST_NEEDLES: usize = 8;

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
    pub fn collect<'a, C: Collector<'a>>(&'a self, matcher: &Matcher, start: impl Fn() -> C + Sync) -> Result<Vec<C>> {
        let mut tasks = Vec::new();
        for (number, part) in self.parts.iter().enumerate() {
            tasks.extend(plan(part, &self.segments[number], matcher).into_iter().map(|task| (number as u32, task)));
        }
        // Newest first, so that a page fills early and older matches are only counted.
        tasks.reverse();
        let work = tasks.iter().fold(0, |sum: u64, (_, task)| sum.saturating_add(task.work(matcher)));
        let sieve = Sieve::new(matcher);
        parallel::fold(&tasks, work > TASK_BYTES, start, |collector, (number, task)| {
            let part = &self.parts[*number as usize];
            let mut judge = |line: Line| {
                if let Ok(fields) = &Fields::parse(line.bytes)
                    && let Some(time) = matcher.time_of_match(fields)
                {
                    collector
                        .entry(Hit { time, part: *number, offset: line.offset, len: line.bytes.len() as u32 }, fields);
                }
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
        })
    }
}

fn plan<'a>(part: &Part, segments: &'a [Arc<Segment>], matcher: &Matcher) -> Vec<Task<'a>> {
    let mut unindexed = segments.last().map_or(0, |last| last.range().end)..part.end();
    let mut tasks = Vec::new();
    if matcher.is_about_shapes() {
        tasks.extend(segments.iter().map(|segment| Task::Columns(segment)));
    } else if matcher.keys.is_empty() {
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

/// Skips the lines that cannot match, without parsing them.
struct Sieve(Vec<Finder<'static>>);

impl Sieve {
    fn new(matcher: &Matcher) -> Self {
        let mut needles = matcher.needles();
        if needles.is_empty() || needles.len() > MOST_NEEDLES {
            return Self(Vec::new());
        }
        // Another writer may have escaped any character.
        needles.push("\\".into());
        Self(needles.iter().map(|needle| Finder::new(needle).into_owned()).collect())
    }

    fn pass(&self, offset: u64, block: &[u8], visit: &mut impl FnMut(Line)) {
        if self.0.is_empty() {
            return Line::all(offset, block).for_each(visit);
        }
        let find = |finder: &Finder, from: usize| Some(from + finder.find(block.get(from..)?)?);
        let mut next: Vec<_> = self.0.iter().map(|finder| find(finder, 0)).collect();
        while let Some(&found) = next.iter().flatten().min() {
            let start = memrchr(b'\n', &block[..found]).map_or(0, |at| at + 1);
            let end = memchr(b'\n', &block[found..]).map_or(block.len(), |at| found + at);
            visit(Line { offset: offset + start as u64, bytes: &block[start..end] });
            for (next, finder) in next.iter_mut().zip(&self.0).filter(|(next, _)| next.is_some_and(|at| at <= end)) {
                *next = find(finder, end + 1);
            }
        }
    }
}
