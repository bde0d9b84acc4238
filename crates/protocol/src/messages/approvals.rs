//! Asking a person, their answer, and spending it.

use std::time::Duration;

use schemars::JsonSchema;
use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{ApprovalId, ArgsSource, CallId, RunId};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::calls::check_call;
use crate::frame::{check_id, check_length, check_optional_id};
use crate::{Request, Scope, request};

const LONGEST_WAIT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalState {
    Requested,
    Approved,
    Rejected,
    Expired,
    Consumed,
    /// The caller gave up. Tracekit's methods call this `expired`.
    Cancelled,
}

impl std::fmt::Display for ApprovalState {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

impl ApprovalState {
    /// Whether the call may still come to run.
    pub fn is_live(self) -> bool {
        matches!(self, Self::Requested | Self::Approved)
    }

    pub fn for_tracekit(self) -> Self {
        if self == Self::Cancelled { Self::Expired } else { self }
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct RequestApproval {
    pub tool_call_id: CallId,
    #[serde(default)]
    pub attempt: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ApprovalStatus {
    pub approval_id: ApprovalId,
    pub state: ApprovalState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<String>,
    /// The approver's words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub self_approved: Option<bool>,
}

impl ApprovalStatus {
    pub fn new(approval_id: ApprovalId, state: ApprovalState) -> Self {
        Self { approval_id, state: state.for_tracekit(), expires_at: None, reason: None, self_approved: None }
    }
}

request!(RequestApproval => ApprovalStatus, "approval_request", Run, |ask| {
    check_length("reason", ask.reason.as_deref(), 1024)
});

/// Answers as soon as the approval is no longer `requested`, or when the time is up.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct WaitForApproval {
    pub approval_id: ApprovalId,
    #[serde(default)]
    pub timeout_ms: u64,
}

impl Request for WaitForApproval {
    const METHOD: &'static str = "approval_wait";
    const SCOPE: Scope = Scope::Run;
    type Reply = ApprovalStatus;

    fn waits(&self) -> Duration {
        Duration::from_millis(self.timeout_ms).min(LONGEST_WAIT)
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct AnswerApproval {
    /// Or the start of it.
    pub approval_id: ApprovalId,
    pub decision: Choice,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// How the person answered, for the record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Approve,
    Reject,
}

request!(AnswerApproval => ApprovalStatus, "approval_decide", Signer, |answer| {
    check_optional_id("channel", answer.channel.as_deref())?;
    check_length("reason", answer.reason.as_deref(), 1024)
});

/// Tracekit's last check before a call runs, whether it was allowed or approved.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ConsumeApproval {
    pub tool_call_id: CallId,
    #[serde(default)]
    pub attempt: u32,
    pub tool: String,
    pub args: Box<RawValue>,
    pub args_source: ArgsSource,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_id_hint: Option<ApprovalId>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lossless: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct Consumed {
    pub ok: bool,
    pub rule_ids: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_id: Option<ApprovalId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

request!(ConsumeApproval => Consumed, "approval_consume", Run, |call| {
    check_optional_id("approval_id_hint", call.approval_id_hint.as_deref())?;
    check_call(&call.tool_call_id, &call.tool, call.args_source, &call.args)
});

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct AbandonApproval {
    pub approval_id: ApprovalId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

request!(AbandonApproval => ApprovalStatus, "approval_abandon", Run, |abandon| {
    check_length("reason", abandon.reason.as_deref(), 1024)
});

/// What Tracekit's methods say of an approval.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ApprovalSummary {
    pub approval_id: ApprovalId,
    pub state: ApprovalState,
    pub run_id: RunId,
    pub tool_call_id: CallId,
    pub attempt: u32,
    pub tool: String,
    pub rule_ids: Vec<String>,
    pub policy_hash: Hash,
    pub requester: String,
    pub expires_at: String,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct GetApproval {
    pub approval_id: ApprovalId,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ApprovalCopy {
    #[serde(flatten)]
    pub summary: ApprovalSummary,
    pub args_source: ArgsSource,
    pub args: serde_json::Value,
    pub binding_digest: Hash,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

request!(GetApproval => ApprovalCopy, "approval_get", Signer, |get| { check_id("approval_id", &get.approval_id) });

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ListApprovals {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<RunId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<ApprovalState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<ApprovalId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ApprovalPage {
    pub approvals: Vec<ApprovalSummary>,
    pub next_cursor: Option<ApprovalId>,
}

request!(ListApprovals => ApprovalPage, "approval_list", Signer);

/// The approvals that wait, newest first, without their arguments.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Approvals {
    /// Also those that wait no more.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub all: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ApprovalDetails {
    pub approvals: Vec<ApprovalDetail>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ApprovalDetail {
    #[serde(flatten)]
    pub summary: ApprovalSummary,
    pub tenant: String,
    pub agent: String,
    pub requested_at: String,
    /// Why the rule asks.
    pub rule_reason: Option<String>,
    /// The signer's redacted copy, as JSON text, so that large numbers keep every digit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args: Option<String>,
    /// What the agent said, unverified.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_reason: Option<String>,
    pub approver: Option<String>,
    pub approver_reason: Option<String>,
}

request!(Approvals => ApprovalDetails, "approvals", Signer);

/// One approval, with all that a person needs to answer it.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ShowApproval {
    /// Or the start of it.
    pub id: String,
}

request!(ShowApproval => ApprovalDetail, "approval", Signer);
