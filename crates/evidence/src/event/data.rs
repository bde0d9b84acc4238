//! The `data` of each kind of event. The format allows no other members; ours go in [`Facts`](super::Facts).

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ApprovalId, CallId, DecisionId, HaltId, RunId};
use crate::{Commitment, Hash};

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct RunRegistered {
    pub agent: Agent,
    pub identity: Identity,
    pub signer_isolation: Isolation,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fail_modes: FailModes,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub analyzes: Option<RunId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_run: Option<RunId>,
    /// The root of the chain of parents.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<RunId>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

/// A caller, as the transport proved it.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Identity {
    pub scheme: String,
    pub subject: String,
    pub attested: bool,
}

impl std::fmt::Display for Identity {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}:{}", self.scheme, self.subject)
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Isolation {
    SameUser,
    SeparateUser,
    Remote,
    Unknown,
}

/// By tool class, with `default` for the rest.
pub type FailModes = BTreeMap<String, FailMode>;

#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FailMode {
    Open,
    Closed,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ClosingReason {
    CloseRun,
    IdleTimeout,
    Quarantine,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct PolicyDecision {
    pub tool_use_id: CallId,
    pub tool: String,
    pub decision: Decision,
    pub decision_id: DecisionId,
    pub rule_ids: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
    pub policy_hash: Hash,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Allow,
    /// Allowed, and marked for a person to look at.
    Flag,
    Ask,
    Deny,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ArgsSource {
    /// The model's own text, in a string.
    Raw,
    #[default]
    Parsed,
    Coerced,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ToolResult {
    pub tool_use_id: CallId,
    pub decision_id: DecisionId,
    pub ok: bool,
    pub output: Committed,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
}

/// Content, as a salted commitment to its redacted form.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Committed {
    pub hash: Commitment,
    pub size: u64,
    pub redacted: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ApprovalRequest {
    pub approval_id: ApprovalId,
    pub decision_id: DecisionId,
    pub policy_hash: Hash,
    pub rule_ids: Vec<String>,
    pub expires_at: String,
    pub requester: String,
    pub binding: Binding,
    pub binding_digest: Hash,
}

/// Exactly what an approval permits.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Binding {
    pub v: u8,
    pub approval_id: ApprovalId,
    pub tenant: String,
    pub run_id: RunId,
    pub tool_call_id: CallId,
    pub attempt: u32,
    pub tool: String,
    pub args_commitment: Commitment,
    pub args_source: ArgsSource,
    pub policy_hash: Hash,
    pub nonce: String,
    pub expires_at: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ApprovalAnswer {
    pub approval_id: ApprovalId,
    pub tool_use_id: CallId,
    pub decision: Answer,
    pub approver: String,
    pub approver_identity: Identity,
    /// How the answer came: `cli`, `viewer` or `rpc`.
    pub channel: String,
    pub self_approved: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Approve,
    Reject,
    SelfApprovalRefused,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ExpiryReason {
    Ttl,
    RunFinal,
    Hold,
    Quarantine,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ApprovalRefused {
    pub tool_use_id: CallId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_id: Option<ApprovalId>,
    pub rule_ids: Vec<String>,
    pub reason: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ApprovalMismatch {
    pub approval_id: ApprovalId,
    pub tool_use_id: CallId,
    pub approved_commitment: Commitment,
    pub args_commitment: Commitment,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Hold {
    pub incident_id: HaltId,
    pub scope: HoldScope,
    pub by: String,
    pub reason: String,
    /// Calls that were already permitted, and may still report a result.
    pub in_flight: Vec<InFlight>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct HoldScope {
    pub kind: String,
    pub id: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct InFlight {
    pub run_id: RunId,
    pub tool_call_id: CallId,
    pub decision_id: DecisionId,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Resumption {
    pub incident_id: HaltId,
    pub by: String,
    pub person: String,
    pub reason: String,
    /// The halts that still hold the run.
    pub held_by: Vec<HaltId>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ModelExchange {
    pub exchange_id: String,
    pub phase: Phase,
    pub model: Option<String>,
    pub streamed: bool,
    /// The provider.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upstream: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_byte_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_uses: Vec<ToolUse>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_results_sent: Vec<CallId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_digest: Option<Commitment>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Request,
    #[default]
    Response,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_read_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_tokens: Option<u64>,
}

impl Usage {
    /// `input_tokens` leaves out those that were read from a cache or written to one.
    pub fn all_input_tokens(self) -> u64 {
        [self.cache_read_tokens, self.cache_write_tokens]
            .into_iter()
            .flatten()
            .fold(self.input_tokens, u64::saturating_add)
    }
}

/// A call that a model asked for.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ToolUse {
    pub id: CallId,
    pub name: String,
    pub executed_by: Executor,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args_source: Option<ArgsSource>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args_commitment: Option<Commitment>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub args_unparseable: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub id_synthetic: bool,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Executor {
    #[default]
    Client,
    Provider,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct InputObserved {
    pub source: String,
    pub trust: Trust,
    pub output: Committed,
    pub redaction: Redaction,
    pub salt_id: String,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    Trusted,
    Untrusted,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Redaction {
    pub rules: Vec<String>,
    pub count: usize,
    pub client_claimed: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct StateWrite {
    pub store: String,
    pub key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prev_digest: Option<Commitment>,
    pub digest: Commitment,
}

/// Something that the signer knows it did not see.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Gap {
    pub kind: GapKind,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_use_id: Option<CallId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missed_events: Option<u64>,
    /// Concerns every tenant, so each registry names it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tenant_level: bool,
}

impl Gap {
    pub fn new(kind: GapKind, reason: impl Into<String>) -> Self {
        Self { kind, reason: reason.into(), tool_use_id: None, missed_events: None, tenant_level: false }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GapKind {
    SignerUnavailable,
    ClientCounterGap,
    StateTamper,
    ExecutedAgainstPolicy,
    /// A permitted call whose outcome is unknown.
    DecidedNotCompleted,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct DeclaredKey {
    pub kid: Hash,
    pub alg: String,
    pub spki: String,
}
