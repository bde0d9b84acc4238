//! Phrases that more than one part of a telling uses.

use sealtrail_evidence::event::{EffectState, Eval, HaltScope, Override, OverrideAction, Rollout, RolloutDecision};

use super::{Line, Tone};
use crate::words::{list, name, version};
use crate::{Approval, ApprovalState, Call, Status};

/// How a call ended, in a word or two.
pub fn verdict(call: &Call) -> Line {
    match (call.status, &call.approval) {
        (Status::Ok, _) => Tone::Good.says("ok"),
        (Status::Error, _) => Tone::Bad.says("failed"),
        (Status::Denied, _) if call.is_stopped_repeat() => Tone::Notice.says("stopped"),
        (Status::Denied, _) => Tone::Bad.says("denied"),
        (Status::Held, _) => Tone::Notice.says("waiting"),
        (Status::NotRun, Some(Approval { state: ApprovalState::Rejected, .. })) => Tone::Bad.says("rejected"),
        (Status::NotRun, _) => Tone::Notice.says("not run"),
        (Status::Unknown, _) => Tone::Notice.says("unknown"),
    }
}

/// What became of an approval: `approved by dana at 14:07:05: checked the order`.
pub fn approval(approval: &Approval) -> Line {
    let answered = approval.approver.as_ref().map(|approver| {
        let verb = match approval {
            Approval { state: ApprovalState::Rejected, .. } => "rejected",
            Approval { self_approved: true, .. } => "self-approved",
            _ => "approved",
        };
        let when = approval.answered_at.map(|at| at.strftime(" at %T").to_string()).unwrap_or_default();
        format!("{verb} by {approver}{when}{}", after_colon(approval.reason.as_deref()))
    });
    match (approval.state, answered) {
        (ApprovalState::Consumed, Some(answered)) => Tone::Good.says(answered),
        (ApprovalState::Rejected, Some(answered)) => Tone::Bad.says(answered),
        (ApprovalState::Approved, Some(answered)) => Tone::Notice.says(format!("{answered}; not called again yet")),
        (state, Some(answered)) => Tone::Notice.says(format!("{answered}; {} before it was used", name(&state))),
        (ApprovalState::Requested, None) => Tone::Notice.says("waits for an answer"),
        (state, None) => Tone::Notice.says(format!("{} with no answer", name(&state))),
    }
}

pub fn eval(eval: &Eval) -> (Line, String) {
    let verdict = if eval.passed { Tone::Good.says("passed") } else { Tone::Bad.says("failed") };
    (verdict, eval.score.map(|score| format!(", score {score}")).unwrap_or_default())
}

/// The decision, and what it was about.
pub fn rollout(rollout: &Rollout) -> (Line, String) {
    let tone = match rollout.decision {
        RolloutDecision::Promote => Tone::Good,
        RolloutDecision::Hold => Tone::Notice,
        RolloutDecision::Rollback => Tone::Bad,
    };
    let artifacts = list(rollout.artifacts.iter().map(|(name, text)| format!("{name} {}", version(text))));
    let artifacts = if artifacts.is_empty() { artifacts } else { format!(" ({artifacts})") };
    let about = format!("release {}{artifacts}{}", rollout.release, after_colon(rollout.reason.as_deref()));
    (tone.says(name(&rollout.decision)), about)
}

/// The verb, and what it was done to.
pub fn intervention(change: &Override) -> (&'static str, String) {
    let (verb, object) = match &change.action {
        OverrideAction::Halt { scope, .. } => ("halted", halted(scope)),
        OverrideAction::Resume { scope, .. } => ("resumed", halted(scope)),
        OverrideAction::Quarantine { run_id } => ("quarantined", run_id.to_string()),
        OverrideAction::ResolveEffect { effect } if effect.state == EffectState::Done => {
            ("resolved", "the effect as done".to_owned())
        }
        OverrideAction::ResolveEffect { .. } => ("resolved", "the effect as not done".to_owned()),
        OverrideAction::ReleaseEffect { .. } => ("released", "the effect's key".to_owned()),
        OverrideAction::Erase { run_id } => ("erased", format!("the content of {run_id}")),
    };
    (verb, format!("{object}{}", after_colon(Some(&change.reason))))
}

pub fn after_colon(text: Option<&str>) -> String {
    text.filter(|text| !text.is_empty()).map(|text| format!(": {text}")).unwrap_or_default()
}

fn halted(scope: &HaltScope) -> String {
    match scope {
        HaltScope::Run(run) => run.to_string(),
        HaltScope::Agent(agent) => format!("agent {agent}"),
        HaltScope::Identity(identity) => format!("every run of {identity}"),
        HaltScope::All => "every run".to_owned(),
    }
}
