//! The person's side of an approval: seeing what waits, and answering it.

use std::sync::Arc;

use sealtrail_evidence::event::{Answer, ApprovalAnswer, ArgsSource, Body};
use sealtrail_protocol::ErrorCode;
use sealtrail_protocol::messages::{
    AnswerApproval, ApprovalCopy, ApprovalDetail, ApprovalDetails, ApprovalPage, ApprovalState, ApprovalStatus,
    ApprovalSummary, Approvals, Choice, GetApproval, ListApprovals, RunState, ShowApproval,
};
use sealtrail_text::mend_surrogates;

use super::approvals::{about, current, not_pending, unknown_approval};
use super::{Context, EVERYONE, Method, READERS, Serve, method};
use crate::Result;
use crate::access::{Caller, Role};
use crate::content::in_clear;
use crate::log::{Approval, RunInfo};

pub const METHODS: &[Method] = &[
    method::<AnswerApproval>(),
    method::<Approvals>(),
    method::<ShowApproval>(),
    method::<GetApproval>(),
    method::<ListApprovals>(),
];

const DEFAULT_PAGE: usize = 100;
const LARGEST_PAGE: usize = 1000;

impl Serve for AnswerApproval {
    /// An agent gets this far so that its attempt is recorded.
    const ROLES: &[Role] = &[Role::Approver, Role::Agent];

    fn serve(self, context: &Context<'_>) -> Result<ApprovalStatus> {
        let (found, caller) = (find(context, &self.approval_id)?, context.caller);
        let run = run_of(context, &found)?;
        let self_approved = caller.name == run.origin.owner;
        let decision = match self.decision {
            Choice::Approve if self_approved && context.signer.config.is_shared() => Answer::SelfApprovalRefused,
            _ if !caller.has_any(&[Role::Approver]) => return Err(caller.forbid("answer approvals")),
            Choice::Approve => Answer::Approve,
            Choice::Reject => Answer::Reject,
        };
        let answer = ApprovalAnswer {
            approval_id: found.id().clone(),
            tool_use_id: found.detail.summary.tool_call_id,
            decision,
            approver: caller.signature(),
            approver_identity: caller.identity.clone(),
            channel: self.channel.unwrap_or_else(|| "rpc".to_owned()),
            self_approved,
            reason: self.reason.map(|reason| in_clear(&reason, 1024)),
        };
        let own_approval = caller.forbid("approve its own call on a shared signer; another approver must");
        context.write_in(run, move |txn, run| {
            let approval = current(txn, run, &answer.approval_id)?;
            if approval.state() != ApprovalState::Requested {
                return Err(not_pending(&approval));
            }
            if txn.ledger(run)?.state != RunState::Open {
                return Err(ErrorCode::RunClosed
                    .because(format_args!("the run `{}` has ended, so this call will not run", run.run_id)));
            }
            txn.append(run, about(&approval, Body::ApprovalAnswer(answer)))?;
            match current(txn, run, approval.id())?.state() {
                ApprovalState::Requested => Err(own_approval),
                state => Ok(ApprovalStatus {
                    self_approved: Some(self_approved),
                    ..ApprovalStatus::new(approval.id().clone(), state)
                }),
            }
        })
    }
}

impl Serve for Approvals {
    const ROLES: &[Role] = EVERYONE;

    fn serve(self, context: &Context<'_>) -> Result<ApprovalDetails> {
        let visible = |approval: &Approval| may_see(context.caller, approval);
        let found = context.signer.log.store.newest_facts(!self.all, self.limit.unwrap_or(DEFAULT_PAGE), visible)?;
        Ok(ApprovalDetails { approvals: found.into_iter().map(|approval| approval.detail).collect() })
    }
}

impl Serve for ShowApproval {
    const ROLES: &[Role] = EVERYONE;

    fn serve(self, context: &Context<'_>) -> Result<ApprovalDetail> {
        with_content(context, &find(context, &self.id)?)
    }
}

impl Serve for GetApproval {
    const ROLES: &[Role] = EVERYONE;

    fn serve(self, context: &Context<'_>) -> Result<ApprovalCopy> {
        let approval = find(context, &self.approval_id)?;
        let detail = with_content(context, &approval)?;
        let args = match (detail.args, approval.args_source) {
            (Some(text), ArgsSource::Raw) => text.into(),
            (text, _) => {
                text.and_then(|text| serde_json::from_slice(&mend_surrogates(text.as_bytes())).ok()).unwrap_or_default()
            }
        };
        let Approval { args_source, binding_digest, .. } = approval;
        let reason = detail.agent_reason.map(|reason| in_clear(&reason, 1024));
        Ok(ApprovalCopy { summary: for_tracekit(approval), args_source, args, binding_digest, reason })
    }
}

impl Serve for ListApprovals {
    const ROLES: &[Role] = EVERYONE;

    fn serve(self, context: &Context<'_>) -> Result<ApprovalPage> {
        let limit = self.limit.unwrap_or(DEFAULT_PAGE).clamp(1, LARGEST_PAGE);
        let mut is_past_cursor = self.cursor.is_none();
        let wanted = |approval: &Approval| {
            let is_on_page = is_past_cursor;
            is_past_cursor |= self.cursor.as_ref() == Some(approval.id());
            is_on_page
                && may_see(context.caller, approval)
                && self.run_id.as_ref().is_none_or(|run| *run == approval.detail.summary.run_id)
                && self.state.is_none_or(|state| state == approval.state().for_tracekit())
        };
        let mut found =
            context.signer.log.store.newest_facts(self.state == Some(ApprovalState::Requested), limit + 1, wanted)?;
        let next_cursor = (found.len() > limit).then(|| found[limit - 1].id().clone());
        found.truncate(limit);
        Ok(ApprovalPage { approvals: found.into_iter().map(for_tracekit).collect(), next_cursor })
    }
}

/// An agent sees only what it asked for itself.
pub fn may_see(caller: &Caller, approval: &Approval) -> bool {
    caller.sees(&approval.detail.tenant)
        && (caller.has_any(READERS) || approval.detail.summary.requester == caller.identity.to_string())
}

fn find(context: &Context<'_>, id: &str) -> Result<Approval> {
    let mut found: Vec<Approval> = context.signer.log.store.facts_starting_with(id, 64)?;
    found.retain(|approval| !id.is_empty() && may_see(context.caller, approval));
    if found.len() > 1 {
        let ids: Vec<_> = found.iter().take(10).map(|approval| &**approval.id()).collect();
        return Err(ErrorCode::Conflict.because(format_args!("`{id}` could be any of: {}", ids.join(", "))));
    }
    found.pop().ok_or_else(|| unknown_approval(id))
}

fn run_of(context: &Context<'_>, approval: &Approval) -> Result<Arc<RunInfo>> {
    context
        .signer
        .log
        .run(&approval.detail.tenant, &approval.detail.summary.run_id)?
        .ok_or_else(|| unknown_approval(approval.id()))
}

fn with_content(context: &Context<'_>, approval: &Approval) -> Result<ApprovalDetail> {
    let run = run_of(context, approval)?;
    let open = |seq| context.signer.log.store.content(seq).map(|sealed| run.secret.open(sealed?));
    let args = open(approval.decision_seq)?.map(|content| content.json.get().to_owned());
    let agent_reason = open(approval.request_seq)?.and_then(|content| serde_json::from_str(content.json.get()).ok());
    Ok(ApprovalDetail { args, agent_reason, ..approval.detail.clone() })
}

fn for_tracekit(approval: Approval) -> ApprovalSummary {
    ApprovalSummary { state: approval.state().for_tracekit(), ..approval.detail.summary }
}
