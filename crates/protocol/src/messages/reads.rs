//! Reading a run's records. A caller sees only its own tenant.

use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{Body, CallId, Event};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{MOST_KEYS_A_REQUEST, RunSummary};
use crate::frame::check_items;
use crate::request;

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
