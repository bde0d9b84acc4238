//! Reading the signed log: runs, their records, and the ids in them. A caller sees only its own tenant.

use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{Artifacts, Event, RunId, Source};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::RunState;
use crate::request;

/// Runs, newest first.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ListRuns {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<RunState>,
    /// Also the runs that only hold an override, an eval or a rollout.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub all: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Runs {
    pub runs: Vec<RunSummary>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct RunSummary {
    pub run_id: RunId,
    pub tenant: String,
    pub agent: String,
    pub principal: Option<String>,
    pub source: Source,
    pub state: RunState,
    pub started_at: String,
    pub last_at: String,
    pub records: u64,
    pub calls: u64,
    pub denied: u64,
    pub failed: u64,
    pub artifacts: Artifacts,
}

request!(ListRuns => Runs, "runs", Signer);

/// The records that carry this id or, if none does, a generated id that starts with it. Newest first.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Lookup {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Matches {
    pub matches: Vec<Match>,
    /// The limit left some out.
    pub cut: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Match {
    pub kind: IdKind,
    pub id: String,
    pub tenant: String,
    pub run_id: RunId,
    pub run_seq: u64,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum IdKind {
    Run,
    /// A run that names this one as its parent, or that continues or analyzes it.
    RelatedRun,
    Call,
    Decision,
    Approval,
    Content,
    Trace,
    Entry,
    Effect,
}

request!(Lookup => Matches, "lookup", Signer);

/// A page of one run's records.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ReadRecords {
    /// A run id, or the start of one.
    pub run: String,
    /// Needed only where two tenants have used the id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    #[serde(default)]
    pub from_seq: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
    #[serde(default)]
    pub with_content: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Records {
    pub run: RunSummary,
    pub records: Vec<ReadRecord>,
    pub next_seq: Option<u64>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ReadRecord {
    pub event: Event,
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
