//! What is wrong between entries. A few hashes are kept of each, and sorted to bring related ones together.

use std::path::Path;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::Place;
use super::step::{Step, destination};
use crate::line::Fields;
use crate::plain_trace_id;
use crate::time::Nanos;

#[derive(Default)]
pub struct History {
    entry_ids: Vec<(u64, Place)>,
    causes: Vec<(u64, Place)>,
    /// By content and destination.
    posts: Vec<(u64, Nanos, Place)>,
    steps: Vec<Traced>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Traced {
    trace: u64,
    content: u32,
    time: Nanos,
    place: Place,
    step: Step,
    /// Zero if there is none.
    entry_id: u64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Finding {
    DanglingCause,
    DuplicateId { first: Place },
    DuplicatePost { first: Place },
    Stopped,
}

impl History {
    pub fn add(&mut self, fields: &Fields, log: &Path, place: Place) {
        let hash = |id: &str| (!id.is_empty()).then(|| xxh3_64(id.as_bytes()));
        let content = xxh3_64(fields.content_id.as_bytes());
        self.entry_ids.extend(hash(&fields.entry_id).map(|id| (id, place)));
        self.causes.extend(hash(&fields.caused_by).map(|id| (id, place)));
        if fields.action == "posted" {
            self.posts.push((xxh3_64_with_seed(destination(fields, log).as_bytes(), content), fields.time(), place));
        }
        if let Some(trace) = hash(&plain_trace_id(&fields.trace_id)) {
            let (step, entry_id) = (Step::of(fields), hash(&fields.entry_id).unwrap_or_default());
            self.steps.push(Traced { trace, content: content as u32, time: fields.time(), place, step, entry_id });
        }
    }

    /// In the order of their lines.
    pub fn findings(histories: Vec<Self>) -> Vec<(Place, Finding)> {
        let mut all = histories.into_iter().reduce(Self::join).unwrap_or_default();
        all.entry_ids.sort_unstable();
        all.causes.sort_unstable();
        all.posts.sort_unstable();
        all.steps.sort_unstable();

        let is_dangling = |(cause, _): &&_| all.entry_ids.binary_search_by_key(cause, |(id, _)| *id).is_err();
        let mut findings: Vec<_> =
            all.causes.iter().filter(is_dangling).map(|(_, place)| (*place, Finding::DanglingCause)).collect();
        for same in all.entry_ids.chunk_by(|one, other| one.0 == other.0) {
            findings.extend(same[1..].iter().map(|again| (again.1, Finding::DuplicateId { first: same[0].1 })));
        }
        for same in all.posts.chunk_by(|one, other| one.0 == other.0) {
            findings.extend(same[1..].iter().map(|again| (again.2, Finding::DuplicatePost { first: same[0].2 })));
        }
        // A step that caused another did not stop anything, even if the content went on under a new id.
        let is_last = |traced: &&Traced| all.causes.binary_search_by_key(&traced.entry_id, |(id, _)| *id).is_err();
        for trace in all.steps.chunk_by(|one, other| one.trace == other.trace) {
            findings.extend(stops(trace).into_iter().filter(is_last).map(|last| (last.place, Finding::Stopped)));
        }
        findings.sort_unstable();
        findings
    }

    fn join(mut self, other: Self) -> Self {
        self.entry_ids.extend(other.entry_ids);
        self.causes.extend(other.causes);
        self.posts.extend(other.posts);
        self.steps.extend(other.steps);
        self
    }
}

/// The last step of each piece of content that a trace took up and did not finish.
fn stops(trace: &[Traced]) -> Vec<&Traced> {
    if trace.iter().all(|traced| traced.step == Step::Candidate) {
        return trace.iter().max_by_key(|traced| (traced.time, traced.place)).into_iter().collect();
    }
    trace.chunk_by(|one, other| one.content == other.content).filter_map(stop).collect()
}

fn stop(steps: &[Traced]) -> Option<&Traced> {
    let last = steps.iter().rfind(|traced| traced.step != Step::Candidate)?;
    let Some(ended) = steps.iter().rfind(|traced| traced.step == Step::Ended) else { return Some(last) };
    // Within one millisecond, only the lines of one file have a known order.
    let is_later = last.time > ended.time || last.place.0 == ended.place.0;
    (last.step == Step::Failing && is_later).then_some(last)
}

impl Finding {
    /// Its kind and message.
    pub fn describe(&self, fields: &Fields, log: &Path, name: impl Fn(Place) -> String) -> (&'static str, String) {
        let Fields { content_id, action, timestamp, trace_id, entry_id, caused_by, .. } = fields;
        match self {
            Self::DanglingCause => {
                ("dangling-cause", format!("`caused_by` names `{caused_by}`, which is in none of these logs"))
            }
            Self::DuplicateId { first } => {
                ("duplicate-entry-id", format!("`entry_id` `{entry_id}` is also that of {}", name(*first)))
            }
            Self::DuplicatePost { first } => {
                let (to, first) = (destination(fields, log), name(*first));
                ("duplicate-post", format!("`{content_id}` was posted to {to} again; the first post is {first}"))
            }
            Self::Stopped => (
                "stopped-trace",
                format!(
                    "trace `{trace_id}` stopped after `{action}` of `{content_id}` at {timestamp}; resume it there"
                ),
            ),
        }
    }
}
