//! A fleet's run-set, which is whole only with a bundle from each of its logs.

use std::fmt;

use super::{Check, Integrity, Report, Status, Topic};
use crate::fleet;
use crate::trust::Trust;

/// Which part of a fleet's run-set a bundle is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Share {
    origin: String,
    tenant: String,
    pub logs: usize,
}

impl Share {
    /// `None` unless the log's name or the trust file shows that there are other logs.
    pub(super) fn of(origin: &str, tenant: String, trust: Option<&Trust>) -> Option<Self> {
        let pinned = trust.into_iter().flat_map(|trust| &trust.logs).map(|log| log.name());
        let fleets = pinned.chain([origin]).map(fleet::first_and_count);
        let logs =
            fleets.filter(|(first, _)| *first == fleet::first_and_count(origin).0).map(|(_, logs)| logs).max()?;
        (logs > 1).then(|| Self { origin: origin.to_owned(), tenant, logs })
    }
}

impl fmt::Display for Share {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "this bundle is from one of {} logs", self.logs)
    }
}

impl Report {
    /// The verdict on a whole run-set, from that on its first bundle. `other` gives that on each later log's, if there is one.
    pub fn with_other_logs(mut self, strict: bool, mut other: impl FnMut(usize) -> Option<Self>) -> Self {
        let Some(first) = self.share.clone().filter(|share| fleet::first_and_count(&share.origin).1 == 1) else {
            return self;
        };
        let (mut missing, mut open_runs) = (Vec::new(), self.integrity.open_runs());
        self.checks.retain(|check| check.check != Topic::OtherLogs);
        for number in 1..first.logs {
            let expected = Share { origin: fleet::origin(&first.origin, number, first.logs), ..first.clone() };
            let is_in_place =
                |report: &Self| !report.integrity.is_verified() || report.share.as_ref() == Some(&expected);
            let Some(mut report) = other(number).filter(is_in_place) else {
                missing.push(format!("the bundle of log {number} is missing, or is another one"));
                continue;
            };
            let is_telling = |check: &Check| check.check == Topic::RunSet || check.status != Status::Pass;
            report.checks.retain(|check| is_telling(check) && check.check != Topic::OtherLogs);
            report.checks.iter_mut().for_each(|check| check.detail = format!("log {number}: {}", check.detail));
            if !report.integrity.is_verified() {
                return report;
            }
            open_runs += report.integrity.open_runs();
            if report.assurance.level < self.assurance.level {
                self.assurance = report.assurance;
            }
            self.checks.extend(report.checks);
        }
        self.checks.push(match missing.is_empty() {
            true => Check::new(Topic::OtherLogs, Status::Pass, format!("a bundle from each of {} logs", first.logs)),
            false => Check {
                problems: missing,
                ..Check::new(Topic::OtherLogs, Status::Warn, Topic::OtherLogs.meaning().into())
            },
        });
        self.checks.sort_by_key(|check| check.check);
        let integrity = match (self.integrity.is_verified(), open_runs) {
            (false, _) => self.integrity,
            (true, 0) => Integrity::Verified,
            (true, open) => Integrity::VerifiedWithOpenRuns(open),
        };
        Self {
            share: self.share,
            ..Self::of_checks((self.checks, self.first_failure), integrity, self.assurance, strict)
        }
    }
}

impl Integrity {
    fn open_runs(&self) -> usize {
        match self {
            Self::VerifiedToHead(_) => 1,
            Self::VerifiedWithOpenRuns(count) => *count,
            _ => 0,
        }
    }
}
