//! One approval's state. Its run's ledger holds it, and the store a copy that is found by id alone.

use sealtrail_evidence::event::{Answer, ApprovalId, ApprovalRequest, ArgsSource, Body, DecisionId, Event};
use sealtrail_evidence::{Commitment, Hash};
use sealtrail_protocol::messages::{ApprovalDetail, ApprovalState, ApprovalSummary};
use serde::{Deserialize, Serialize};

use super::{Call, RunInfo};
use crate::store::{Fact, Position};

#[derive(Clone, Deserialize, Serialize)]
pub struct Approval {
    /// Without the arguments and the agent's reason, which are content.
    pub detail: ApprovalDetail,
    pub decision_id: DecisionId,
    pub args: Commitment,
    pub args_source: ArgsSource,
    pub binding_digest: Hash,
    /// The records whose content is the arguments, and the agent's reason.
    pub decision_seq: Position,
    pub request_seq: Position,
    /// The caller has heard that it was refused, so the same call may ask anew.
    pub refusal_told: bool,
}

impl Fact for Approval {
    const SPACE: &'static str = "approvals";

    fn is_open(&self) -> bool {
        self.state() == ApprovalState::Requested
    }
}

impl Approval {
    pub fn id(&self) -> &ApprovalId {
        &self.detail.summary.approval_id
    }

    pub fn state(&self) -> ApprovalState {
        self.detail.summary.state
    }

    /// `now` is spelled as records spell it.
    pub fn is_due(&self, now: &str) -> bool {
        self.detail.summary.expires_at.as_str() <= now
    }

    pub(super) fn requested(
        run: &RunInfo,
        event: &Event,
        request: &ApprovalRequest,
        call: &Call,
        position: Position,
    ) -> Self {
        let summary = ApprovalSummary {
            approval_id: request.approval_id.clone(),
            state: ApprovalState::Requested,
            run_id: run.run_id.clone(),
            tool_call_id: call.id().clone(),
            attempt: call.attempt,
            tool: call.decided.tool.clone(),
            rule_ids: request.rule_ids.clone(),
            policy_hash: request.policy_hash,
            requester: request.requester.clone(),
            expires_at: request.expires_at.clone(),
        };
        let detail = ApprovalDetail {
            summary,
            tenant: run.tenant.clone(),
            agent: run.origin.agent.clone(),
            requested_at: event.ts.clone(),
            rule_reason: call.decided.reasons.first().cloned(),
            args: None,
            agent_reason: None,
            approver: None,
            approver_reason: None,
        };
        Self {
            detail,
            decision_id: request.decision_id.clone(),
            args: request.binding.args_commitment,
            args_source: request.binding.args_source,
            binding_digest: request.binding_digest,
            decision_seq: call.position,
            request_seq: position,
            refusal_told: false,
        }
    }

    pub(super) fn named_in(body: &Body) -> Option<&ApprovalId> {
        match body {
            Body::ApprovalAnswer(answer) => Some(&answer.approval_id),
            Body::ApprovalRefused(refused) => refused.approval_id.as_ref(),
            Body::ApprovalConsumed { approval_id }
            | Body::ApprovalExpired { approval_id, .. }
            | Body::ApprovalAbandoned { approval_id, .. } => Some(approval_id),
            _ => None,
        }
    }

    /// True if its state changed.
    pub(super) fn apply(&mut self, body: &Body) -> bool {
        self.detail.summary.state = match body {
            Body::ApprovalAnswer(answer) if answer.decision != Answer::SelfApprovalRefused => {
                (self.detail.approver, self.detail.approver_reason) =
                    (Some(answer.approver.clone()), answer.reason.clone());
                if answer.decision == Answer::Approve { ApprovalState::Approved } else { ApprovalState::Rejected }
            }
            Body::ApprovalConsumed { .. } => ApprovalState::Consumed,
            Body::ApprovalExpired { .. } => ApprovalState::Expired,
            Body::ApprovalAbandoned { .. } => ApprovalState::Cancelled,
            Body::ApprovalRefused(_) => {
                self.refusal_told |= !self.state().is_live();
                return false;
            }
            _ => return false,
        };
        true
    }
}
