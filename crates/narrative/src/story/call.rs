//! One tool call, gathered from its decision and the records that followed.

use std::sync::Arc;

use jiff::Timestamp;
use sealtrail_evidence::event::{
    Adoption, Answer, ApprovalId, Artifacts, Body, CallId, Decision, DecisionId, EffectState, EntryLink, GapKind,
    Override, PolicyDecision,
};
use sealtrail_evidence::{Commitment, Hash};
use serde::Serialize;

use super::Dated;
use super::model::is_soon;
use crate::Record;

#[derive(Debug, Serialize)]
pub struct Call {
    pub tool_call_id: CallId,
    pub tool: String,
    pub at: Timestamp,
    /// Of its decision, in the signed log.
    pub seq: u64,
    pub decision: Decision,
    pub decision_id: DecisionId,
    pub rule_ids: Vec<String>,
    pub reasons: Vec<String>,
    pub policy_hash: Hash,
    pub approval: Option<Approval>,
    pub effect: Option<CallEffect>,
    pub status: Status,
    pub duration_ms: Option<u64>,
    pub content_id: Option<String>,
    pub trace_id: Option<String>,
    /// The versions that were in force.
    pub artifacts: Arc<Artifacts>,
    /// Redacted JSON text, while the content store has it. So is `result`.
    pub args: Option<String>,
    pub result: Option<String>,
    /// The TRAIL entries that were signed for it.
    pub entries: Vec<EntryLink>,
    /// The model that asked for it.
    pub asked_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adopts: Option<Adoption>,
    /// The signer saw it run although it was not permitted.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ran_against_policy: bool,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Error,
    Denied,
    /// Waits for a person.
    Held,
    /// It needed an approval that it did not get, or did not spend.
    NotRun,
    /// Permitted, with no result on record.
    Unknown,
}

#[derive(Debug, Serialize)]
pub struct Approval {
    pub approval_id: ApprovalId,
    pub state: ApprovalState,
    pub approver: Option<String>,
    pub answered_at: Option<Timestamp>,
    pub reason: Option<String>,
    pub self_approved: bool,
    /// Attempts to spend it on other arguments.
    pub mismatches: u32,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalState {
    Requested,
    Approved,
    Rejected,
    Expired,
    Cancelled,
    Consumed,
}

#[derive(Debug, Serialize)]
pub struct CallEffect {
    /// The key, or its commitment where only that is left.
    pub idempotency_key: String,
    pub state: EffectState,
    #[serde(skip)]
    pub commitment: Commitment,
}

impl Call {
    pub(super) fn new(decided: &PolicyDecision, at: Timestamp, seq: u64, artifacts: Arc<Artifacts>) -> Self {
        Self {
            tool_call_id: decided.tool_use_id.clone(),
            tool: decided.tool.clone(),
            at,
            seq,
            decision: decided.decision,
            decision_id: decided.decision_id.clone(),
            rule_ids: decided.rule_ids.clone(),
            reasons: decided.reasons.clone(),
            policy_hash: decided.policy_hash,
            approval: None,
            effect: None,
            status: match decided.decision {
                Decision::Allow | Decision::Flag => Status::Unknown,
                Decision::Ask => Status::Held,
                Decision::Deny => Status::Denied,
            },
            duration_ms: None,
            content_id: None,
            trace_id: None,
            artifacts,
            args: None,
            result: None,
            entries: Vec::new(),
            asked_by: None,
            adopts: None,
            ran_against_policy: false,
        }
    }

    /// Whether this is its call id, its decision's or its approval's.
    pub fn has_id(&self, id: &str) -> bool {
        [&*self.tool_call_id, &*self.decision_id].contains(&id)
            || self.approval.as_ref().is_some_and(|approval| &*approval.approval_id == id)
    }

    /// Whether it was denied only because its effect had happened, or may have.
    pub fn is_stopped_repeat(&self) -> bool {
        self.status == Status::Denied && self.rule_ids.iter().any(|rule| rule.starts_with("ST-EFFECT-"))
    }

    /// Whether `other`, in another run, is this same call at a second gate: a hook's, then the proxy's.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.tool_call_id == other.tool_call_id && self.bare_tool() == other.bare_tool() && is_soon(self.at, other.at)
    }

    /// Hosts spell an MCP tool `mcp__server__tool`, and policy `mcp:server/tool`, each with its own name for the server.
    pub(super) fn bare_tool(&self) -> &str {
        self.tool.rsplit('/').next().unwrap_or_default()
    }

    /// Takes one of its own records, the decision included.
    pub(super) fn take(&mut self, record: &Record, at: Timestamp) {
        self.take_facts(record);
        match &record.event.body {
            Body::Decision(_) => self.args = record.content.clone(),
            Body::Result(result) => {
                self.status = if result.ok { Status::Ok } else { Status::Error };
                (self.duration_ms, self.result) = (result.duration_ms, record.content.clone());
            }
            Body::Gap(gap) if gap.kind == GapKind::ExecutedAgainstPolicy => self.ran_against_policy = true,
            Body::ApprovalRequest(request) => self.approval = Some(Approval::requested(request.approval_id.clone())),
            body => self.take_approval_step(body, at),
        }
    }

    /// An operator's later word on the effect replaces what the call's own records say.
    pub(super) fn take_override(&mut self, change: &Dated<Override>) {
        if let Some(effect) = change.what.action.effect()
            && let Some(own) = self.effect.as_mut().filter(|own| own.commitment == effect.key)
            && self.at < change.at
        {
            own.state = effect.state;
        }
    }

    fn take_facts(&mut self, record: &Record) {
        let Some(facts) = record.event.facts() else { return };
        self.content_id = self.content_id.take().or_else(|| facts.content_id.clone());
        self.trace_id = self.trace_id.take().or_else(|| facts.trace_id.clone());
        self.adopts = self.adopts.take().or_else(|| facts.adopts.clone());
        self.entries.extend_from_slice(&facts.entries);
        if let Some(effect) = facts.effect {
            let known = record.idempotency_key.clone().or(self.effect.take().map(|own| own.idempotency_key));
            let idempotency_key = known.unwrap_or_else(|| effect.key.to_string());
            self.effect = Some(CallEffect { idempotency_key, state: effect.state, commitment: effect.key });
        }
    }

    fn take_approval_step(&mut self, body: &Body, at: Timestamp) {
        let Some(approval) = &mut self.approval else { return };
        (approval.state, self.status) = match body {
            Body::ApprovalAnswer(answer) if answer.decision != Answer::SelfApprovalRefused => {
                (approval.approver, approval.answered_at) = (Some(answer.approver.clone()), Some(at));
                (approval.reason, approval.self_approved) = (answer.reason.clone(), answer.self_approved);
                let is_yes = answer.decision == Answer::Approve;
                (if is_yes { ApprovalState::Approved } else { ApprovalState::Rejected }, Status::NotRun)
            }
            Body::ApprovalConsumed { .. } => (ApprovalState::Consumed, Status::Unknown),
            Body::ApprovalExpired { .. } => (ApprovalState::Expired, Status::NotRun),
            Body::ApprovalAbandoned { .. } => (ApprovalState::Cancelled, Status::NotRun),
            Body::ApprovalMismatch(_) => return approval.mismatches += 1,
            _ => return,
        };
    }
}

impl Approval {
    fn requested(approval_id: ApprovalId) -> Self {
        Self {
            approval_id,
            state: ApprovalState::Requested,
            approver: None,
            answered_at: None,
            reason: None,
            self_approved: false,
            mismatches: 0,
        }
    }
}
