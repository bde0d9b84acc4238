//! Reading the signed log: runs, their records, and the ids in them. A caller sees only its own tenant.

use std::collections::BTreeSet;

use jiff::Timestamp;
use sealtrail_evidence::event::{Artifacts, Body, CallId, Event, RunId, Source};
use sealtrail_evidence::{Hash, batch};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::RunState;
use crate::frame::check_items;
use crate::request;

pub const MOST_KEYS_A_REQUEST: usize = 10_000;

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

/// An id of a known kind.
#[derive(Clone, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Key {
    pub kind: IdKind,
    pub id: String,
    /// Finds only the few records closest to this `seq`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub near: Option<u64>,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum IdKind {
    Run,
    Decision,
    Approval,
    Eval,
    Rollout,
    Halt,
    /// A whole id, or a prefix that ends in `:`.
    Content,
    Trace,
    Entry,
    /// An idempotency key, or its commitment.
    Effect,
    Call,
    /// A call id in a model's response.
    Ask,
    /// A model exchange's id, or the provider's id for its response.
    Exchange,
    /// An item in a batch's scope, or a run that worked on it.
    Item,

    // Many runs share each of these.
    Principal,
    Tenant,
    Agent,
    Rule,
    Policy,
    /// `NAME=VERSION`, `VERSION`, or `NAME=` for any version.
    Artifact,
    Scenario,
    Release,
    Model,
    Document,

    // The id is a run's, and the match is another run.
    /// A child of the run, or a run that continues or resumes it.
    Successor,
    /// A run that analyzes it.
    Remark,
    /// A run that worked on an item of this batch.
    Member,
}

impl IdKind {
    /// The kinds that an id itself can have.
    pub const NAMED: [Self; 24] = {
        use IdKind::*;
        [
            Run, Decision, Approval, Eval, Rollout, Halt, Content, Trace, Entry, Effect, Call, Ask, Exchange, Item,
            Principal, Tenant, Agent, Rule, Policy, Artifact, Scenario, Release, Model, Document,
        ]
    };

    pub fn of(self, id: &str) -> Key {
        Key { kind: self, id: id.to_owned(), near: None }
    }

    /// Whether it lists runs instead of naming one story.
    pub fn is_shared(self) -> bool {
        (Self::Principal..=Self::Document).contains(&self)
    }
}

/// What an id is: each kind and whole id that it matches. Only if none is exact, the generated ids that start with it.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Lookup {
    pub id: String,
    pub tenant: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Identified {
    pub keys: Vec<Key>,
}

request!(Lookup => Identified, "lookup", Signer);

/// The records that carry any of these ids, the newest of each first.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Follow {
    pub keys: Vec<Key>,
    pub tenant: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Matches {
    pub matches: Vec<Match>,
    /// There were more than one answer holds.
    pub cut: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Match {
    pub kind: IdKind,
    pub tenant: String,
    pub run_id: RunId,
    pub seq: u64,
}

request!(Follow => Matches, "follow", Signer, |follow| { check_items("keys", follow.keys.len(), MOST_KEYS_A_REQUEST) });

/// Whether calls were gated with the arguments that a model gave. Only the signer has the salts to tell.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct CompareArguments {
    pub pairs: Vec<AskAndCall>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct AskAndCall {
    pub id: CallId,
    /// Of the model's response.
    pub asked_seq: u64,
    /// Of the decision.
    pub gated_seq: u64,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Compared {
    /// For each pair. `None` where the records do not tell.
    pub same: Vec<Option<bool>>,
}

request!(CompareArguments => Compared, "compare_arguments", Signer, |compare| {
    check_items("pairs", compare.pairs.len(), MOST_KEYS_A_REQUEST)
});

/// A page of one run's records.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadRecords {
    /// A run id, or the start of one.
    pub run: String,
    /// Needed only where two tenants have used the id.
    pub tenant: Option<String>,
    pub from_seq: u64,
    pub limit: Option<usize>,
    pub with_content: bool,
    /// Cuts longer content.
    pub content_bytes: Option<usize>,
    /// Of a long run, only what concerns the whole run, and the calls and model calls that have a record at
    /// one of these `seq`s. A short run, or a batch, comes whole.
    pub around: Option<Vec<u64>>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Records<E = Event> {
    pub run: RunSummary,
    pub records: Vec<ReadRecord<E>>,
    pub next_seq: Option<u64>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ReadRecord<E = Event> {
    /// What the other messages here call its `seq`. In a fleet, which has several logs, it is not the event's.
    pub position: u64,
    pub event: E,
    /// The redacted arguments, result or input, while the content store has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<Content>,
    /// The text of the key that the record commits to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotency_key: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Content {
    /// Canonical JSON, or a string with its beginning if it was `cut`.
    pub json: Box<RawValue>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
    /// The caller's folders at a decision, so that it can be made again under another policy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Place {
    pub cwd: Option<String>,
    pub home: Option<String>,
    pub project: Option<String>,
}

request!(ReadRecords => Records, "records", Signer);

/// The call or model call that a record is part of.
pub fn part_of(event: &Event) -> Option<&str> {
    match &event.body {
        Body::Model(exchange) => Some(&exchange.exchange_id),
        _ => event.tool_call_id.as_deref(),
    }
}

/// Tracekit's way for a run to read itself.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ReadOwnRun {
    #[serde(default)]
    pub from_seq: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct OwnEvents {
    pub events: Vec<OwnEvent>,
    pub next_seq: Option<u64>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct OwnEvent {
    pub run_seq: u64,
    #[serde(rename = "type")]
    pub kind: String,
    pub data: serde_json::Value,
    /// Of the three other members, not of the record.
    pub event_hash: Hash,
}

request!(ReadOwnRun => OwnEvents, "read", Run);
