//! The verifier's answer: a verdict on integrity, a level of assurance apart from it, and every check.

use std::fmt;

use sealtrail_text::printable;
use serde::{Serialize, Serializer};

use super::findings::Findings;
use super::{Assurance, Share, Topic};

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// 0 verified, 1 failed, 2 unusable or unverifiable, 3 verified with a warning under `strict`.
    pub exit_code: u8,
    pub integrity: Integrity,
    pub assurance: Assurance,
    /// What the verdict does and does not mean, in plain words.
    pub meaning: &'static str,
    pub first_failure: Option<Failure>,
    pub failures: Vec<Topic>,
    pub warnings: Vec<Topic>,
    pub checks: Vec<Check>,
    /// Set for a run-set from one of a fleet's logs.
    #[serde(skip)]
    pub share: Option<Share>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Integrity {
    Verified,
    /// The bundle's one run is open, and holds up to this `run_seq`.
    VerifiedToHead(u64),
    VerifiedWithOpenRuns(usize),
    Failed,
    /// Nothing failed, but this was not checked.
    Unverifiable(String),
    Unusable,
}

#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub check: Topic,
    pub status: Status,
    pub detail: String,
    pub problems: Vec<String>,
    /// How many more were found than are listed.
    pub more_problems: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Warn,
    Unchecked,
    Fail,
}

#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    pub check: Topic,
    pub record: Option<Place>,
    pub message: String,
}

/// Names one record.
#[derive(Clone, Debug, Serialize)]
pub struct Place {
    pub seq: u64,
    pub run_id: String,
    pub run_seq: u64,
    #[serde(rename = "type")]
    pub event_type: String,
}

impl Report {
    /// The report when an input cannot be read at all.
    pub fn unusable(topic: Topic, problem: impl fmt::Display) -> Self {
        Self::of_one(topic, problem, Integrity::Unusable)
    }

    pub(super) fn of_one(topic: Topic, problem: impl fmt::Display, integrity: Integrity) -> Self {
        let mut findings = Findings::default();
        findings.add(topic, problem);
        Self::new(findings, integrity, Assurance::default(), false)
    }

    /// `integrity` holds if the findings have nothing against it.
    pub(super) fn new(findings: Findings, integrity: Integrity, assurance: Assurance, strict: bool) -> Self {
        Self::of_checks(findings.into_checks(), integrity, assurance, strict)
    }

    pub(super) fn of_checks(
        (checks, first_failure): (Vec<Check>, Option<Failure>),
        integrity: Integrity,
        assurance: Assurance,
        strict: bool,
    ) -> Self {
        let with = |status| checks.iter().filter(move |line| line.status == status);
        // The bundles of a run-set may each have a line on one topic.
        let topics = |status| {
            let mut topics: Vec<_> = with(status).map(|line| line.check).collect();
            topics.dedup();
            topics
        };
        let (failures, warnings) = (topics(Status::Fail), topics(Status::Warn));
        let unchecked = with(Status::Unchecked).flat_map(|line| &line.problems).next();
        let (integrity, exit_code) = match (integrity, unchecked) {
            (Integrity::Unusable, _) => (Integrity::Unusable, 2),
            (Integrity::Failed, _) => (Integrity::Failed, 1),
            _ if !failures.is_empty() => (Integrity::Failed, 1),
            (_, Some(what)) => (Integrity::Unverifiable(what.clone()), 2),
            (verified, None) => (verified, if strict && !warnings.is_empty() { 3 } else { 0 }),
        };
        let assurance = if integrity.is_verified() { assurance } else { Assurance::default() };
        Self {
            exit_code,
            meaning: integrity.meaning(),
            integrity,
            assurance,
            first_failure,
            failures,
            warnings,
            checks,
            share: None,
        }
    }
}

impl Integrity {
    pub fn is_verified(&self) -> bool {
        matches!(self, Self::Verified | Self::VerifiedToHead(_) | Self::VerifiedWithOpenRuns(_))
    }

    pub(super) fn meaning(&self) -> &'static str {
        match self {
            Self::Verified => {
                "These records were signed by a log that the trust file names, and none was changed, dropped or added \
                 since. This does not show that the agent behaved well, that a tool told the truth, or that the agent \
                 did nothing outside the recorded calls."
            }
            Self::VerifiedToHead(_) | Self::VerifiedWithOpenRuns(_) => {
                "These records were signed by a log that the trust file names, and none was changed since. A run has \
                 not ended, so later records may exist or have been left out. This does not show that the agent \
                 behaved well, that a tool told the truth, or that the agent did nothing outside the recorded calls."
            }
            Self::Failed => {
                "Do not rely on this bundle: it was changed, breaks the format's rules, or does not meet your trust \
                 file. This does not show who caused that. Ask for a fresh export, and check that the trust file is \
                 the one for this log."
            }
            Self::Unverifiable(_) => {
                "Nothing that was checked failed, but that is no proof: anyone can sign a bundle with keys of their \
                 own. Proof takes a trust file that reached you apart from the bundle, and a verifier that checks all \
                 that the bundle relies on."
            }
            Self::Unusable => {
                "A file could not be used, so nothing was checked and nothing is shown. Get a fresh copy of it."
            }
        }
    }
}

impl Check {
    pub(super) fn new(check: Topic, status: Status, detail: String) -> Self {
        Self { check, status, detail, problems: Vec::new(), more_problems: 0 }
    }
}

/// The report for a terminal. Text from the bundle is made printable.
impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.checks.iter().try_for_each(|check| write!(formatter, "{check}"))?;
        writeln!(formatter, "\nIntegrity: {}", printable(&self.integrity.to_string()))?;
        match &self.first_failure {
            Some(failure) => writeln!(formatter, "First failure: {}", printable(&failure.message))?,
            None => writeln!(formatter, "Assurance: {}", printable(&self.assurance.to_string()))?,
        }
        if self.exit_code == 3 {
            writeln!(formatter, "Strict: not passed, because of the warnings above")?;
        }
        writeln!(formatter, "\n{}", self.meaning)
    }
}

impl fmt::Display for Check {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = match self.status {
            Status::Pass => "PASS",
            Status::Warn => "WARN",
            Status::Unchecked => "SKIP",
            Status::Fail => "FAIL",
        };
        writeln!(formatter, "[{label}] {}: {}", self.check.name(), printable(&self.detail))?;
        self.problems.iter().try_for_each(|problem| writeln!(formatter, "       {}", printable(problem)))?;
        if self.more_problems > 0 { writeln!(formatter, "       and {} more", self.more_problems) } else { Ok(()) }
    }
}

impl fmt::Display for Integrity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Verified => write!(formatter, "VERIFIED"),
            Self::VerifiedToHead(run_seq) => write!(formatter, "VERIFIED TO HEAD {run_seq} (open)"),
            Self::VerifiedWithOpenRuns(count) => write!(formatter, "VERIFIED ({count} run(s) open)"),
            Self::Failed => write!(formatter, "FAILED"),
            Self::Unverifiable(what) => write!(formatter, "UNVERIFIABLE ({what})"),
            Self::Unusable => write!(formatter, "UNUSABLE BUNDLE"),
        }
    }
}

impl Serialize for Integrity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seq, run_id, run_seq, event_type } = self;
        write!(formatter, "record seq {seq} ({event_type}, run_seq {run_seq} of run {run_id})")
    }
}
