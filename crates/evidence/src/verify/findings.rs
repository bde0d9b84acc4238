//! Collects what the checks find, a line for each topic.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::record::Record;
use super::{Check, Failure, Place, Status, Topic};
use crate::bundle::ReadError;

/// More problems than this under one topic are counted and not listed.
const LISTED: usize = 20;

#[derive(Default)]
pub(super) struct Findings {
    lines: BTreeMap<Topic, Check>,
    first_failure: Option<Failure>,
    failures: usize,
}

/// Why verification ended early.
pub(super) enum Stop {
    /// A failure, which is among the findings, leaves nothing more to check.
    Failed,
    Read(ReadError),
}

impl From<ReadError> for Stop {
    fn from(error: ReadError) -> Self {
        Self::Read(error)
    }
}

impl Findings {
    /// Says what was checked, unless a problem was found there.
    pub fn pass(&mut self, topic: Topic, detail: impl Display) {
        self.lines.entry(topic).or_insert_with(|| Check::new(topic, Status::Pass, detail.to_string()));
    }

    pub fn add(&mut self, topic: Topic, problem: impl Display) {
        self.insert(topic, None, &problem);
    }

    pub fn about(&mut self, record: &Record<'_>, topic: Topic, problem: impl Display) {
        self.at(record.place(), topic, problem);
    }

    pub fn at(&mut self, place: Place, topic: Topic, problem: impl Display) {
        self.insert(topic, Some(place), &problem);
    }

    pub fn stop(&mut self, topic: Topic, problem: impl Display) -> Stop {
        self.add(topic, problem);
        Stop::Failed
    }

    pub fn has_failed(&self) -> bool {
        self.failures > 0
    }

    /// Ends the work on a bundle that is wrong throughout.
    pub fn go_on(&self) -> Result<(), Stop> {
        if self.failures < LISTED { Ok(()) } else { Err(Stop::Failed) }
    }

    pub fn into_checks(self) -> (Vec<Check>, Option<Failure>) {
        (self.lines.into_values().collect(), self.first_failure)
    }

    fn insert(&mut self, topic: Topic, record: Option<Place>, problem: &dyn Display) {
        let fresh = || Check::new(topic, topic.status(), topic.meaning().to_owned());
        let line = self.lines.entry(topic).or_insert_with(fresh);
        if line.status == Status::Pass {
            *line = fresh();
        }
        self.failures += usize::from(line.status == Status::Fail);
        if line.problems.len() == LISTED {
            line.more_problems += 1;
            return;
        }
        let message = record.as_ref().map_or_else(|| problem.to_string(), |place| format!("{place}: {problem}"));
        if line.status == Status::Fail && self.first_failure.is_none() {
            self.first_failure = Some(Failure { check: topic, record, message: message.clone() });
        }
        line.problems.push(message);
    }
}

/// `1 run`, `2 runs`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
