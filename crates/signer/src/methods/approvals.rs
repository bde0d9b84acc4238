//! The agent's side of an approval: asking, waiting and giving it up.

use std::sync::Arc;
use std::time::Instant;

use sealtrail_evidence::event::{ApprovalId, ApprovalRequest, Binding, Body, Decision, DecisionId, ExpiryReason};
use sealtrail_evidence::{Hash, json};
use sealtrail_protocol::frame::invalid;
use sealtrail_protocol::messages::{
    AbandonApproval, ApprovalOutcome, ApprovalState, ApprovalStatus, RequestApproval, WaitForApproval,
};
use sealtrail_protocol::{ErrorCode, Request, RpcError, new_id, random};

use super::runs::require_open;
use super::{AGENTS, Context, Method, Serve, method};
use crate::access::Role;
use crate::content::{Cleaned, in_clear};
use crate::log::{Approval, Draft, RunInfo, Txn};
use crate::{Result, clock};

pub const METHODS: &[Method] = &[method::<RequestApproval>(), method::<WaitForApproval>(), method::<AbandonApproval>()];

impl Serve for RequestApproval {
    const ROLES: &[Role] = AGENTS;

    fn serve(self, context: &Context<'_>) -> Result<ApprovalStatus> {
        context.write_in(context.run()?, move |txn, run| {
            require_open(txn, run)?;
            let ledger = txn.ledger(run)?;
            let asked = ledger
                .latest_call(&self.tool_call_id, self.attempt)
                .filter(|call| call.decided.decision == Decision::Ask);
            let approval = match (ledger.approval_for(&self.tool_call_id, self.attempt), asked) {
                (Some(approval), _) => approval.clone(),
                (None, Some(_)) if !ledger.held_by.is_empty() => {
                    return Err(ErrorCode::Forbidden.because("the run is halted"));
                }
                (None, Some(call)) => {
                    let decision = call.decided.decision_id.clone();
                    request(txn, run, &decision, self.reason)?
                }
                (None, None) => return Err(no_such_ask(&self.tool_call_id)),
            };
            Ok(ApprovalStatus { expires_at: Some(approval.detail.summary.expires_at.clone()), ..status(&approval) })
        })
    }
}

impl Serve for WaitForApproval {
    const ROLES: &[Role] = AGENTS;

    fn serve(self, context: &Context<'_>) -> Result<ApprovalStatus> {
        let (run, log) = (context.run()?, &context.signer.log);
        let answered = log.watch_approvals(Instant::now() + self.waits(), || {
            let approval = log.store.fact::<Approval>(&self.approval_id)?;
            let is_of_run = |approval: &Approval| {
                approval.detail.tenant == run.tenant && approval.detail.summary.run_id == run.run_id
            };
            let approval = approval.filter(is_of_run).ok_or_else(|| unknown_approval(&self.approval_id))?;
            Ok((approval.state() != ApprovalState::Requested)
                .then(|| ApprovalStatus { reason: approval.detail.approver_reason.clone(), ..status(&approval) }))
        })?;
        Ok(answered.unwrap_or_else(|| ApprovalStatus::new(self.approval_id, ApprovalState::Requested)))
    }
}

impl Serve for AbandonApproval {
    const ROLES: &[Role] = AGENTS;

    fn serve(self, context: &Context<'_>) -> Result<ApprovalStatus> {
        context.write_in(context.run()?, move |txn, run| {
            let approval = current(txn, run, &self.approval_id)?;
            if !approval.state().is_live() {
                return Err(not_pending(&approval));
            }
            let reason = in_clear(self.reason.as_deref().unwrap_or("the caller gave up"), 1024);
            txn.append(
                run,
                about(&approval, Body::ApprovalAbandoned { approval_id: self.approval_id.clone(), reason }),
            )?;
            Ok(ApprovalStatus::new(self.approval_id, ApprovalState::Cancelled))
        })
    }
}

/// Asks a person about a call that was decided `ask`.
pub fn request(
    txn: &mut Txn<'_>,
    run: &Arc<RunInfo>,
    decision: &DecisionId,
    reason: Option<String>,
) -> Result<Approval> {
    let call = txn.ledger(run)?.call(decision).cloned().ok_or_else(|| no_such_ask(decision))?;
    let binding = Binding {
        v: 1,
        approval_id: ApprovalId(new_id("apr")),
        tenant: run.tenant.clone(),
        run_id: run.run_id.clone(),
        tool_call_id: call.id().clone(),
        attempt: call.attempt,
        tool: call.decided.tool.clone(),
        args_commitment: call.args.ok_or_else(|| no_such_ask(decision))?,
        args_source: call.args_source,
        policy_hash: call.decided.policy_hash,
        nonce: hex::encode(random::<16>()),
        expires_at: clock::spell(clock::after(txn.now, txn.log.config.approvals_expire_after)),
    };
    let id = binding.approval_id.clone();
    let request = ApprovalRequest {
        approval_id: id.clone(),
        decision_id: decision.clone(),
        policy_hash: binding.policy_hash,
        rule_ids: call.decided.rule_ids.clone(),
        expires_at: binding.expires_at.clone(),
        requester: run.origin.identity.clone(),
        binding_digest: Hash::of(&json::to_canonical(&binding).map_err(invalid)?),
        binding,
    };
    let reason =
        reason.and_then(|reason| Cleaned::of_text(&reason).prepare_within(&run.secret, Some(usize::MAX), None).sealed);
    txn.append(
        run,
        Draft::new(Body::ApprovalRequest(Box::new(request))).about(call.id(), call.attempt).with_content(reason),
    )?;
    current(txn, run, &id)
}

/// The approval as of now: one that has outlived its time expires here, without waiting for the sweep.
pub fn current(txn: &mut Txn<'_>, run: &Arc<RunInfo>, id: &ApprovalId) -> Result<Approval> {
    let now = txn.ts().to_owned();
    expire_approvals(txn, run, ExpiryReason::Ttl, |approval| approval.id() == id && approval.is_due(&now))?;
    txn.ledger(run)?.approvals.get(id).cloned().ok_or_else(|| unknown_approval(id))
}

pub fn expire_approvals(
    txn: &mut Txn<'_>,
    run: &Arc<RunInfo>,
    reason: ExpiryReason,
    chosen: impl Fn(&Approval) -> bool,
) -> Result<()> {
    let expired =
        |approval: &Approval| about(approval, Body::ApprovalExpired { approval_id: approval.id().clone(), reason });
    let drafts: Vec<_> = txn.ledger(run)?.live_approvals().filter(|approval| chosen(approval)).map(expired).collect();
    drafts.into_iter().try_for_each(|draft| txn.append(run, draft).map(drop))
}

pub fn outcome(approval: &Approval) -> ApprovalOutcome {
    ApprovalOutcome {
        approval_id: approval.id().clone(),
        state: approval.state(),
        approver: approval.detail.approver.clone(),
    }
}

pub fn about(approval: &Approval, body: Body) -> Draft {
    Draft::new(body).about(&approval.detail.summary.tool_call_id, approval.detail.summary.attempt)
}

pub fn unknown_approval(id: &str) -> RpcError {
    ErrorCode::UnknownApproval
        .because(format_args!("there is no approval `{id}`; `sealtrail approvals list` shows those that wait"))
}

pub fn not_pending(approval: &Approval) -> RpcError {
    ErrorCode::ApprovalNotPending.because(format_args!(
        "the approval `{}` waits no more: it is {}",
        approval.id(),
        approval.state()
    ))
}

fn status(approval: &Approval) -> ApprovalStatus {
    ApprovalStatus::new(approval.id().clone(), approval.state())
}

fn no_such_ask(id: &str) -> RpcError {
    ErrorCode::UnknownToolCall.because(format_args!("`{id}` is no call of this run that was decided `ask`"))
}
