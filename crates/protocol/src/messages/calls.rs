//! One tool call: its decision before it runs, and its result afterwards.

use schemars::JsonSchema;
use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{
    ApprovalId, ArgsSource, Artifacts, CallId, Decision, DecisionId, EffectState, EntryLink, RunId,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{ApprovalState, Recorded, check_artifacts};
use crate::frame::{check_count, check_id, check_items, check_length, check_optional_id, invalid};
use crate::{RpcError, request};

/// The signer's own rules, which no policy can change.
pub mod rules {
    pub const ARGS_INVALID: &str = "TK-ARGS-INVALID";
    pub const POLICY_UNREADABLE: &str = "ST-POLICY-UNREADABLE";
    pub const HALTED: &str = "ST-HALTED";
    pub const APPROVED: &str = "TK-APPROVED";
    pub const APPROVAL_REQUIRED: &str = "TK-APPROVAL-REQUIRED";
    pub const APPROVAL_REQUESTED: &str = "TK-APPROVAL-REQUESTED";
    pub const APPROVAL_REJECTED: &str = "TK-APPROVAL-REJECTED";
    pub const APPROVAL_EXPIRED: &str = "TK-APPROVAL-EXPIRED";
    pub const APPROVAL_CONSUMED: &str = "TK-APPROVAL-CONSUMED";
    pub const APPROVAL_MISMATCH: &str = "TK-APPROVAL-MISMATCH";
    pub const APPROVAL_UNBOUND: &str = "TK-APPROVAL-UNBOUND";
    pub const EFFECT_DONE: &str = "ST-EFFECT-DONE";
    pub const EFFECT_UNKNOWN: &str = "ST-EFFECT-UNKNOWN";
    pub const EFFECT_KEY_REUSED: &str = "ST-EFFECT-KEY-REUSED";
}

/// Decides a call in one round trip, with its arguments digested losslessly.
///
/// An `ask` also requests the approval. The same tool and arguments, sent again, find that approval:
/// they wait on while it is open, and spend it once it is given.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Gate {
    pub tool_call_id: CallId,
    #[serde(default)]
    pub attempt: u32,
    pub tool: String,
    pub args: Box<RawValue>,
    #[serde(default)]
    pub args_source: ArgsSource,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_class_hint: Option<String>,
    /// The caller's own folders, against which policy resolves paths.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub home: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_id: Option<String>,
    /// Versions that changed since the run's last record.
    #[serde(default, skip_serializing_if = "Artifacts::is_empty")]
    pub artifacts: Artifacts,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub once: Option<Once>,
    /// The approval that this call was held for. No other will do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_id: Option<ApprovalId>,
    /// The agent's own words, which an approver sees marked as unverified.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Gate {
    pub fn new(tool_call_id: CallId, tool: impl Into<String>, args: Box<RawValue>) -> Self {
        Self { tool_call_id, tool: tool.into(), args, ..Self::default() }
    }
}

/// Asks that the call act at most once for this key, within the tenant.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Once {
    pub key: String,
    /// The key stands for these exact arguments, so others are an error and not a repeat.
    #[serde(default)]
    pub same_args: bool,
    /// Frees the key this long after the call was done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window_secs: Option<u32>,
    /// The caller has other proof that it was done, such as a post in a TRAIL log.
    /// That counts unless the signer knows better, as after `effects release`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub done_elsewhere: bool,
    /// A second key, which stands for these exact arguments. The two are taken and freed together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub twin: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct Ruling {
    /// `allow`, `deny` or `ask`.
    pub decision: Decision,
    pub decision_id: DecisionId,
    /// For a repeat that met its approval, the id of the call that asked.
    pub tool_call_id: CallId,
    pub rule_ids: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
    /// What the rules saw in the arguments. Not part of the signed log.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<ApprovalOutcome>,
    /// The earlier call that holds this one's idempotency key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier: Option<EarlierEffect>,
    pub run_seq: u64,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ApprovalOutcome {
    pub approval_id: ApprovalId,
    pub state: ApprovalState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approver: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct EarlierEffect {
    pub state: EffectState,
    pub run_id: RunId,
    pub at: String,
    /// Its result, if the content store still has it whole and unredacted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Box<RawValue>>,
}

request!(Gate => Ruling, "gate", Run, |call| {
    check_call(&call.tool_call_id, &call.tool, call.args_source, &call.args)?;
    check_optional_id("approval_id", call.approval_id.as_deref())?;
    check_length("trace_id", call.trace_id.as_deref(), 128)?;
    check_length("content_id", call.content_id.as_deref(), 4096)?;
    check_length("once.key", call.once.as_ref().map(|once| &*once.key), 8192)?;
    check_length("once.twin", call.once.as_ref().and_then(|once| once.twin.as_deref()), 8192)?;
    check_length("reason", call.reason.as_deref(), 1024)?;
    check_artifacts(&call.artifacts)
});

pub(super) fn check_call(id: &CallId, tool: &str, source: ArgsSource, args: &RawValue) -> Result<(), RpcError> {
    check_id("tool_call_id", id)?;
    check_length("tool", tool, 256)?;
    match source == ArgsSource::Raw && !args.get().starts_with('"') {
        true => Err(invalid("with `args_source` `raw`, `args` must be a string")),
        false => Ok(()),
    }
}

/// Records how a permitted call ended.
///
/// The call is found by `decision_id`, else by `tool_call_id`, else as the oldest open one with this tool
/// and these arguments.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Settle {
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision_id: Option<DecisionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<CallId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args: Option<Box<RawValue>>,
    /// The result, or the error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub entries: Vec<EntryLink>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Ok,
    /// It failed, but may have acted: its idempotency key stays taken.
    Error,
    /// It failed in a way that proves nothing happened: its key is free again.
    NotDone,
    /// No answer came.
    #[default]
    Unknown,
}

request!(Settle => Recorded, "settle", Run, |settle| {
    check_count("duration_ms", settle.duration_ms)?;
    check_entries(&settle.entries)
});

pub(super) fn check_entries(entries: &[EntryLink]) -> Result<(), RpcError> {
    check_items("entries", entries.len(), 256)?;
    let mut texts = entries.iter().flat_map(|entry| [&entry.entry_id, &entry.server]);
    texts.try_for_each(|text| check_length("entries", text.as_str(), 256))
}

/// Tracekit's decision: arguments must be strict JSON, and an `ask` requests nothing by itself.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Decide {
    pub tool_call_id: CallId,
    #[serde(default)]
    pub attempt: u32,
    pub tool: String,
    pub args: Box<RawValue>,
    pub args_source: ArgsSource,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_class_hint: Option<String>,
    /// Digests what strict JSON cannot hold, as [`Gate`] does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lossless: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub home: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct Decided {
    pub decision: Decision,
    pub decision_id: DecisionId,
    pub rule_ids: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub run_seq: u64,
}

request!(Decide => Decided, "decide", Run, |call| {
    check_call(&call.tool_call_id, &call.tool, call.args_source, &call.args)
});

/// Tracekit's result, which names its arguments by digest.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Complete {
    pub tool_call_id: CallId,
    #[serde(default)]
    pub attempt: u32,
    pub decision_id: DecisionId,
    pub args_digest: Hash,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The client's claim to have redacted. The signer redacts all the same.
    #[serde(default, skip_serializing)]
    pub redacted: bool,
    #[serde(default, skip_serializing)]
    pub redaction: Option<Box<RawValue>>,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Error,
}

request!(Complete => Recorded, "complete", Run, |call| { check_id("tool_call_id", &call.tool_call_id) });

/// The one member of the object that a client sends in place of a very large result.
pub const LARGE_RESULT: &str = "sealtrail/large-result";
