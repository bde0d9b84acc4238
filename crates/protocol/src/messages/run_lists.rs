//! Lists of runs, and what each run adds up to. A caller sees only its own tenant.

use std::collections::BTreeSet;

use jiff::Timestamp;
use sealtrail_evidence::batch;
use sealtrail_evidence::event::{Artifacts, RunId, Source};
use serde::{Deserialize, Serialize};

use super::{Key, RunState};
use crate::frame::check_items;
use crate::request;

/// Runs that pass every filter, newest first.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct ListRuns {
    pub agent: Option<String>,
    pub tenant: Option<String>,
    pub state: Option<RunState>,
    pub outcome: Option<RunOutcome>,
    /// Only those that are batches.
    pub batches: bool,
    pub having: Vec<Key>,
    /// Active after this time.
    pub since: Option<Timestamp>,
    /// Begun at or before this time.
    pub until: Option<Timestamp>,
    /// Also the runs that only hold an override, an eval or a rollout.
    pub all: bool,
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub before: Option<u64>,
    /// Begun after the run that has this `seq`.
    pub after: Option<u64>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Runs {
    pub runs: Vec<RunSummary>,
    /// Set if there are more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<u64>,
}

/// A run has each of the last three that any of its calls had, and is `ok` if it has none.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunOutcome {
    #[default]
    Ok,
    Failed,
    Denied,
    Unknown,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct RunSummary {
    pub run_id: RunId,
    /// Of its first record, in the signed log.
    pub seq: u64,
    pub tenant: String,
    pub agent: String,
    pub principal: Option<String>,
    pub source: Source,
    pub state: RunState,
    /// The first that it has of `failed`, `denied` and `unknown`.
    pub outcome: RunOutcome,
    pub started_at: String,
    pub last_at: String,
    pub records: u64,
    pub calls: u64,
    /// By a rule or by a person.
    pub denied: u64,
    pub failed: u64,
    /// Permitted calls with no result.
    pub unknown: u64,
    /// The last versions.
    pub artifacts: Artifacts,
    /// The artifacts that had another version earlier in the run.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub changed: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<batch::Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub analyzes: Option<RunId>,
    pub measures: Measures,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Measures {
    #[serde(skip_serializing_if = "Sample::is_empty")]
    pub call_ms: Sample,
    #[serde(skip_serializing_if = "Sample::is_empty")]
    pub model_ms: Sample,
    /// 1 for each model call that failed, 0 for each other.
    #[serde(skip_serializing_if = "Sample::is_empty")]
    pub model_failures: Sample,
    #[serde(skip_serializing_if = "Sample::is_empty")]
    pub input_tokens: Sample,
    #[serde(skip_serializing_if = "Sample::is_empty")]
    pub output_tokens: Sample,
    /// 1 for each eval that passed, 0 for each other.
    #[serde(skip_serializing_if = "Sample::is_empty")]
    pub eval_passes: Sample,
    #[serde(skip_serializing_if = "Sample::is_empty")]
    pub eval_scores: Sample,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Sample {
    pub n: u64,
    pub sum: f64,
}

impl RunSummary {
    pub fn has(&self, outcome: RunOutcome) -> bool {
        match outcome {
            RunOutcome::Ok => self.worst() == RunOutcome::Ok,
            RunOutcome::Failed => {
                let has_lost_items = matches!(self.batch, Some(batch::Status::Partial | batch::Status::Failed));
                self.failed > 0 || self.measures.model_failures.sum > 0.0 || has_lost_items
            }
            RunOutcome::Denied => self.denied > 0,
            // A hook's allow leaves the last word to the host's user, who may have declined.
            RunOutcome::Unknown => {
                (self.unknown > 0 && self.source != Source::Hook) || self.batch == Some(batch::Status::Open)
            }
        }
    }

    pub fn worst(&self) -> RunOutcome {
        let mut outcomes = [RunOutcome::Failed, RunOutcome::Denied, RunOutcome::Unknown].into_iter();
        outcomes.find(|&outcome| self.has(outcome)).unwrap_or(RunOutcome::Ok)
    }
}

impl Sample {
    pub fn is_empty(&self) -> bool {
        self.n == 0
    }

    pub fn add(&mut self, value: Option<f64>) {
        self.merge(Self { n: value.is_some().into(), sum: value.unwrap_or_default() });
    }

    pub fn merge(&mut self, other: Self) {
        (self.n, self.sum) = (self.n + other.n, self.sum + other.sum);
    }

    pub fn mean(self) -> Option<f64> {
        (self.n > 0).then(|| self.sum / self.n as f64)
    }
}

request!(ListRuns => Runs, "runs", Signer, |list| { check_items("having", list.having.len(), 32) });
