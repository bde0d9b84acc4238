//! The decision on a call: the policy's verdict, checked against halts, limits, effect keys and approvals.

use std::sync::Arc;

use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{ApprovalId, Body, Decision, DecisionId, Facts, PolicyDecision};
use sealtrail_evidence::json::Mode;
use sealtrail_policy::{self as policy, Verdict};
use sealtrail_protocol::messages::{Decide, Decided, EarlierEffect, Gate, Ruling, rules};
use sealtrail_protocol::new_id;

use super::judging::{Judged, denial, judge, mode};
use super::runs::require_open;
use super::{AGENTS, Context, Method, Serve, approvals, consuming, handover, known, limits, method, operations};
use crate::Result;
use crate::access::Role;
use crate::content::in_clear;
use crate::log::{Draft, RunInfo, Txn, Wants};
use crate::policies::Loaded;

pub const METHODS: &[Method] = &[method::<Gate>(), method::<Decide>()];

/// The RPC's limit.
const MOST_RULE_IDS: usize = 32;

impl Serve for Gate {
    const ROLES: &[Role] = AGENTS;

    fn serve(mut self, context: &Context<'_>) -> Result<Ruling> {
        let run = context.run()?;
        let (held_for, reason) = (self.approval_id.take(), self.reason.take());
        let judged = judge(context.signer, &run, self, Mode::Lossless);
        context.write_in_wanting(Arc::clone(&run), wants(context, &run, &judged), move |txn, run| {
            gate(txn, run, judged, held_for, reason)
        })
    }
}

impl Serve for Decide {
    const ROLES: &[Role] = AGENTS;

    fn serve(self, context: &Context<'_>) -> Result<Decided> {
        let Self { tool_call_id, attempt, tool, args, args_source, tool_class_hint, lossless, cwd, home } = self;
        let call = Gate { attempt, args_source, tool_class_hint, cwd, home, ..Gate::new(tool_call_id, tool, args) };
        let run = context.run()?;
        let mut judged = judge(context.signer, &run, call, mode(lossless));
        context.write_in_wanting(Arc::clone(&run), wants(context, &run, &judged), move |txn, run| {
            check_against_state(txn, run, &mut judged)?;
            let Ruling { decision, decision_id, rule_ids, reason, run_seq, .. } = record(txn, run, &mut judged)?;
            Ok(Decided { decision, decision_id, rule_ids, reason, run_seq })
        })
    }
}

fn gate(
    txn: &mut Txn<'_>,
    run: &Arc<RunInfo>,
    mut judged: Judged,
    held_for: Option<ApprovalId>,
    reason: Option<String>,
) -> Result<Ruling> {
    let earlier = check_against_state(txn, run, &mut judged)?;
    if judged.verdict.decision != policy::Decision::Deny
        && let Some(ruling) = consuming::meet(txn, run, &judged, held_for)?
    {
        return Ok(ruling);
    }
    let mut ruling = Ruling { earlier, ..record(txn, run, &mut judged)? };
    if ruling.decision == Decision::Ask {
        ruling.approval = Some(approvals::outcome(&approvals::request(txn, run, &ruling.decision_id, reason)?));
    }
    Ok(ruling)
}

/// The facts that [`check_against_state`] and [`spend`] read.
pub fn wants(context: &Context<'_>, run: &RunInfo, judged: &Judged) -> Option<Wants> {
    context.signer.log.wanting(|| {
        let claim = judged.claim.iter().flat_map(|claim| claim.fact_keys());
        known(limits::fact_keys(run, &judged.verdict).chain(claim).chain(handover::fact_key(run, judged)))
    })
}

/// Changes the verdict where the state calls for it. Gives the call that already holds its effect key, if any.
pub fn check_against_state(
    txn: &mut Txn<'_>,
    run: &Arc<RunInfo>,
    judged: &mut Judged,
) -> Result<Option<EarlierEffect>> {
    require_open(txn, run)?;
    if let Some(reason) = super::halts::reason(txn.ledger(run)?) {
        judged.verdict = denial(rules::HALTED, &reason, "Stop and tell the user. Only an operator can resume.");
    }
    if judged.verdict.decision == policy::Decision::Deny {
        return Ok(None);
    }
    if let Some(claim) = &judged.claim
        && let Some(taken) = claim.check(txn, run, judged)?
    {
        (judged.verdict, judged.facts.effect) = (taken.verdict, Some(taken.effect));
        return Ok(Some(taken.earlier));
    }
    let is_approved = handover::adopt(txn, run, judged)?;
    limits::check(txn, run, &mut judged.verdict)?;
    if is_approved && judged.verdict.decision == policy::Decision::Ask {
        judged.verdict.decision = policy::Decision::Allow;
    }
    Ok(None)
}

/// Takes what a permitted call uses up, in the same commit as the record that permits it.
pub fn spend(
    txn: &mut Txn<'_>,
    run: &Arc<RunInfo>,
    judged: &Judged,
    decision: &DecisionId,
    was_approved: bool,
) -> Result<()> {
    limits::charge(txn, run, &judged.verdict)?;
    judged.claim.iter().try_for_each(|claim| claim.take(txn, run, judged, decision))?;
    handover::offer(txn, run, judged, decision, was_approved)
}

fn record(txn: &mut Txn<'_>, run: &Arc<RunInfo>, judged: &mut Judged) -> Result<Ruling> {
    let decision = match judged.verdict.decision {
        policy::Decision::Allow => Decision::Allow,
        policy::Decision::Flag => Decision::Flag,
        policy::Decision::Ask => Decision::Ask,
        policy::Decision::Deny => Decision::Deny,
    };
    let is_permitted = !judged.verdict.decision.stops();
    let mut ruling = ruling(judged, DecisionId(new_id("dec")), if is_permitted { Decision::Allow } else { decision });
    let decided = PolicyDecision {
        tool_use_id: judged.call_id.clone(),
        tool: judged.tool.clone(),
        decision,
        decision_id: ruling.decision_id.clone(),
        rule_ids: ruling.rule_ids.clone(),
        reasons: ruling.reason.iter().cloned().collect(),
        policy_hash: keep_policy(txn, &judged.policy)?,
    };
    let effect = judged.facts.effect.or(judged.claim.as_ref().map(|claim| claim.effect(is_permitted)));
    let commitment = judged.digest.map(|digest| run.secret.commit_args(&judged.call_id, judged.attempt, &digest));
    let content = judged.content.take().filter(|_| txn.log.config.content.keep || decision == Decision::Ask);
    let draft = Draft { args: Some((judged.args_source, commitment)), ..Draft::new(Body::Decision(decided)) };
    let facts = Facts { effect, ..std::mem::take(&mut judged.facts) };
    ruling.run_seq =
        txn.append(run, draft.about(&judged.call_id, judged.attempt).with_facts(facts).with_content(content))?;
    if is_permitted {
        spend(txn, run, judged, &ruling.decision_id, false)?;
    }
    Ok(ruling)
}

/// The verdict as the caller hears it.
pub fn ruling(judged: &Judged, decision_id: DecisionId, decision: Decision) -> Ruling {
    let Verdict { rule_ids, reason, remedy, findings, .. } = &judged.verdict;
    Ruling {
        decision,
        decision_id,
        tool_call_id: judged.call_id.clone(),
        rule_ids: rule_ids.iter().take(MOST_RULE_IDS).cloned().collect(),
        reason: reason.as_deref().map(|reason| in_clear(reason, 1024)),
        remedy: remedy.clone(),
        findings: findings.iter().take(MOST_RULE_IDS).map(|finding| in_clear(finding, 1024)).collect(),
        approval: None,
        earlier: None,
        run_seq: 0,
    }
}

fn keep_policy(txn: &mut Txn<'_>, policy: &Loaded) -> Result<Hash> {
    match policy {
        Loaded::Readable { policy, hash } => operations::keep_snapshot(txn, *hash, policy.snapshot()).map(|()| *hash),
        Loaded::Broken { .. } => Ok(Hash::ZERO),
    }
}
