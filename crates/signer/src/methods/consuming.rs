//! Spends an approval: once, and only on the call that it is bound to.

use std::sync::Arc;

use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{
    ApprovalId, ApprovalMismatch, ApprovalRefused, Body, CallId, Decision, DecisionId, ExpiryReason, Facts,
};
use sealtrail_policy as policy;
use sealtrail_protocol::messages::{ApprovalState, ConsumeApproval, Consumed, Gate, Ruling, rules};

use super::approvals::{about, current, expire_approvals, outcome};
use super::judging::{Judged, digest_of, judge, mode};
use super::{AGENTS, Context, Method, Serve, deciding, method};
use crate::Result;
use crate::access::Role;
use crate::content::in_clear;
use crate::log::{Approval, Draft, RunInfo, Txn};

pub const METHODS: &[Method] = &[method::<ConsumeApproval>()];

const ASK_ANEW: &str = "Make the call again to ask for a new approval.";

/// Why a call may not run on an approval.
struct Refused {
    rule: String,
    reason: String,
    remedy: &'static str,
}

impl Serve for ConsumeApproval {
    const ROLES: &[Role] = AGENTS;

    fn serve(self, context: &Context<'_>) -> Result<Consumed> {
        let Self { tool_call_id, attempt, tool, args, args_source, approval_id_hint, lossless } = self;
        let run = context.run()?;
        let committed = digest_of(&tool, &args, args_source, mode(lossless))
            .map(|digest| run.secret.commit_args(&tool_call_id, attempt, &digest));

        // Nearly every call was simply allowed, which needs neither the policy nor a record.
        let (id, own_run) = (tool_call_id.clone(), Arc::clone(&run));
        let is_newest = committed.is_some_and(|args| context.signer.log.just_allowed.has(run.number, args));
        let was_allowed = is_newest
            || context.signer.log.write_to(run.log(), None, move |txn| {
                let ledger = txn.ledger(&own_run)?;
                let call = ledger
                    .latest_call(&id, attempt)
                    .filter(|call| call.is_permitted && call.decided.decision != Decision::Ask);
                Ok(ledger.takes_calls() && call.is_some_and(|call| call.args == committed))
            })?;
        if was_allowed {
            return Ok(Consumed { ok: true, rule_ids: Vec::new(), approval_id: None, reason: None });
        }
        let judged = judge(
            context.signer,
            &run,
            Gate { attempt, args_source, ..Gate::new(tool_call_id, tool, args) },
            mode(lossless),
        );
        let wants = deciding::wants(context, &run, &judged);
        context.write_in_wanting(run, wants, move |txn, run| consume(txn, run, judged, approval_id_hint))
    }
}

/// Answers a gated call from the approval that it was `held_for` or that the same call asked for before.
pub fn meet(
    txn: &mut Txn<'_>,
    run: &Arc<RunInfo>,
    judged: &Judged,
    held_for: Option<ApprovalId>,
) -> Result<Option<Ruling>> {
    let Some(id) = held_for.map_or_else(|| asked_before(txn, run, judged), |id| Ok(Some(id)))? else { return Ok(None) };
    let approval = current(txn, run, &id)?;
    let mut ruling = deciding::ruling(judged, approval.decision_id.clone(), Decision::Ask);
    ruling.tool_call_id = approval.detail.summary.tool_call_id.clone();
    if approval.state() != ApprovalState::Requested || !binds(&approval, run, judged) {
        ruling = match spend(txn, run, &approval, judged, &approval.decision_id)? {
            Ok(()) => Ruling { decision: Decision::Allow, ..ruling },
            Err(Refused { rule, reason, remedy }) => {
                let rule_ids = [rule].into_iter().chain(ruling.rule_ids).collect();
                Ruling {
                    decision: Decision::Deny,
                    rule_ids,
                    reason: Some(reason),
                    remedy: Some(remedy.to_owned()),
                    ..ruling
                }
            }
        };
    }
    Ok(Some(Ruling {
        approval: Some(outcome(&current(txn, run, &id)?)),
        run_seq: txn.ledger(run)?.next_seq - 1,
        ..ruling
    }))
}

fn asked_before(txn: &mut Txn<'_>, run: &Arc<RunInfo>, judged: &Judged) -> Result<Option<ApprovalId>> {
    if judged.verdict.decision != policy::Decision::Ask {
        return Ok(None);
    }
    let now = txn.ts().to_owned();
    expire_approvals(txn, run, ExpiryReason::Ttl, |approval| approval.is_due(&now))?;
    // A rejection is told once, even to a caller that had stopped waiting for it.
    let matters = |approval: &&Approval| {
        approval.state().is_live() || (approval.state() == ApprovalState::Rejected && !approval.refusal_told)
    };
    Ok(txn
        .ledger(run)?
        .approvals
        .values()
        .filter(matters)
        .find(|approval| binds(approval, run, judged))
        .map(|approval| approval.id().clone()))
}

fn binds(approval: &Approval, run: &RunInfo, judged: &Judged) -> bool {
    let asked = &approval.detail.summary;
    judged
        .digest
        .is_some_and(|digest| run.secret.commit_args(&asked.tool_call_id, asked.attempt, &digest) == approval.args)
}

fn consume(txn: &mut Txn<'_>, run: &Arc<RunInfo>, mut judged: Judged, hint: Option<ApprovalId>) -> Result<Consumed> {
    deciding::check_against_state(txn, run, &mut judged)?;
    let ledger = txn.ledger(run)?;
    let own = ledger.approval_for(&judged.call_id, judged.attempt).map(|approval| approval.id().clone());
    let latest = ledger.latest_call(&judged.call_id, judged.attempt).cloned();
    let spent = match &own {
        _ if judged.verdict.decision == policy::Decision::Deny => {
            let (rule, reason) =
                (judged.verdict.rule_ids.first().map_or("ST-DENIED", String::as_str), judged.verdict.reason.as_deref());
            refuse(
                txn,
                run,
                (&judged.call_id, judged.attempt),
                own.clone(),
                refused(rule, reason.unwrap_or("The policy denies this call."), ""),
            )?
        }
        _ if hint.is_some() && hint != own => refuse(
            txn,
            run,
            (&judged.call_id, judged.attempt),
            None,
            refused(rules::APPROVAL_UNBOUND, "That approval is for another call.", ""),
        )?,
        None => refuse(
            txn,
            run,
            (&judged.call_id, judged.attempt),
            None,
            refused(rules::APPROVAL_REQUIRED, "These arguments were neither allowed nor approved.", ""),
        )?,
        Some(id) => {
            let approval = current(txn, run, id)?;
            // A framework may decide the call again when it resumes, and then completes that decision.
            let again =
                latest.filter(|call| call.args == Some(approval.args) && call.decided.decision == Decision::Ask);
            spend(
                txn,
                run,
                &approval,
                &judged,
                again.as_ref().map_or(&approval.decision_id, |call| &call.decided.decision_id),
            )?
        }
    };
    Ok(match spent {
        Ok(()) => Consumed { ok: true, rule_ids: vec![rules::APPROVED.to_owned()], approval_id: own, reason: None },
        Err(Refused { rule, reason, .. }) => {
            Consumed { ok: false, rule_ids: vec![rule], approval_id: own, reason: Some(reason) }
        }
    })
}

/// Spends the approval on exactly the call that it is bound to. Every refusal is recorded, and none spends it.
fn spend(
    txn: &mut Txn<'_>,
    run: &Arc<RunInfo>,
    approval: &Approval,
    judged: &Judged,
    decision: &DecisionId,
) -> Result<Result<(), Refused>> {
    let (asked, approval_id) = (&approval.detail.summary, approval.id().clone());
    if !binds(approval, run, judged) {
        let args_commitment =
            run.secret.commit_args(&asked.tool_call_id, asked.attempt, &judged.digest.unwrap_or(Hash::ZERO));
        let mismatch = ApprovalMismatch {
            approval_id,
            tool_use_id: asked.tool_call_id.clone(),
            approved_commitment: approval.args,
            args_commitment,
        };
        txn.append(run, about(approval, Body::ApprovalMismatch(mismatch)))?;
        return Ok(Err(refused(
            rules::APPROVAL_MISMATCH,
            "These are not the arguments that the approval is for.",
            ASK_ANEW,
        )));
    }
    if let Some(refused) = refusal_for(approval) {
        return refuse(txn, run, (&asked.tool_call_id, asked.attempt), Some(approval_id), refused);
    }
    let facts = Facts {
        effect: judged.claim.as_ref().map(|claim| claim.effect(true)),
        decision_id: Some(decision.clone()).filter(|decision| *decision != approval.decision_id),
        ..Facts::default()
    };
    txn.append(run, about(approval, Body::ApprovalConsumed { approval_id }).with_facts(facts))?;
    deciding::spend(txn, run, judged, decision, true).map(Ok)
}

fn refusal_for(approval: &Approval) -> Option<Refused> {
    Some(match approval.state() {
        ApprovalState::Approved => return None,
        ApprovalState::Requested => {
            refused(rules::APPROVAL_REQUESTED, "Nobody has answered yet.", "Wait for the approval.")
        }
        ApprovalState::Consumed => refused(rules::APPROVAL_CONSUMED, "The approval was already used.", ASK_ANEW),
        ApprovalState::Expired => refused(rules::APPROVAL_EXPIRED, "The approval expired.", ASK_ANEW),
        ApprovalState::Cancelled => {
            refused(rules::APPROVAL_EXPIRED, "The call was cancelled while it waited.", ASK_ANEW)
        }
        ApprovalState::Rejected => {
            let words =
                approval.detail.approver_reason.as_ref().map_or_else(|| ".".to_owned(), |words| format!(": {words}"));
            refused(
                rules::APPROVAL_REJECTED,
                &format!("A person rejected this call{words}"),
                "Go on without it, or ask the user.",
            )
        }
    })
}

fn refused(rule: &str, reason: &str, remedy: &'static str) -> Refused {
    Refused { rule: rule.to_owned(), reason: in_clear(reason, 1024), remedy }
}

fn refuse(
    txn: &mut Txn<'_>,
    run: &Arc<RunInfo>,
    (call, attempt): (&CallId, u32),
    approval_id: Option<ApprovalId>,
    refused: Refused,
) -> Result<Result<(), Refused>> {
    let data = ApprovalRefused {
        tool_use_id: call.clone(),
        approval_id,
        rule_ids: vec![refused.rule.clone()],
        reason: refused.reason.clone(),
    };
    txn.append(run, Draft::new(Body::ApprovalRefused(data)).about(call, attempt)).map(|_| Err(refused))
}
