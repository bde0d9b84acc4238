//! How a call ended, and the gaps for those that ended wrongly or never.

use std::sync::Arc;

use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{
    ArgsSource, Body, DecisionId, Effect, EffectState, EntryLink, Facts, Gap, GapKind, Source, ToolResult,
};
use sealtrail_evidence::json::Mode;
use sealtrail_protocol::messages::{Complete, LARGE_RESULT, Outcome, Recorded, ReportUnrecorded, Settle, Status};
use sealtrail_protocol::{ErrorCode, RpcError};
use serde_json::value::RawValue;

use super::judging::digest_of;
use super::{AGENTS, Context, Method, Serve, effects, method};
use crate::Result;
use crate::access::Role;
use crate::content::{Cleaned, Prepared, in_clear};
use crate::log::{Call, Draft, Ledger, RunInfo, Txn, Wants};
use crate::store::Fact;

pub const METHODS: &[Method] = &[method::<Settle>(), method::<Complete>(), method::<ReportUnrecorded>()];

struct Ending {
    outcome: Outcome,
    output: Prepared,
    /// The stored content is the very result, so a repeat may be given it.
    is_replayable: bool,
    duration_ms: Option<u64>,
    entries: Vec<EntryLink>,
}

impl Serve for Settle {
    const ROLES: &[Role] = AGENTS;

    fn serve(mut self, context: &Context<'_>) -> Result<Recorded> {
        let run = context.run()?;
        let result = self.result.take();
        let cleaned = Cleaned::of(result.as_deref().map_or("null", RawValue::get));
        let is_stand_in = cleaned.json.strip_prefix("{\"").is_some_and(|json| json.starts_with(LARGE_RESULT));
        let ending = Ending {
            outcome: self.outcome,
            is_replayable: result.is_some() && cleaned.is_faithful && !is_stand_in,
            output: cleaned.prepare(&run.secret, &context.signer.config.content),
            duration_ms: self.duration_ms,
            entries: std::mem::take(&mut self.entries),
        };
        let digest = self
            .tool
            .as_ref()
            .zip(self.args.take())
            .and_then(|(tool, args)| digest_of(tool, &args, ArgsSource::Parsed, Mode::Lossless));
        let wants = wants(context, &run, self.decision_id.as_ref());
        context.write_in_wanting(run, wants, move |txn, run| {
            let call = find(txn.unclosed_ledger(run)?, run, &self, digest).ok_or_else(unknown_decision)?;
            record(txn, run, &call, ending)
        })
    }
}

impl Serve for Complete {
    const ROLES: &[Role] = AGENTS;

    fn serve(self, context: &Context<'_>) -> Result<Recorded> {
        let run = context.run()?;
        let cleaned = match (&self.result, &self.error) {
            (None, Some(error)) => Cleaned::of_text(error),
            (result, _) => Cleaned::of(result.as_deref().map_or("null", RawValue::get)),
        };
        let outcome = if self.status == Status::Ok { Outcome::Ok } else { Outcome::Error };
        let output = cleaned.prepare(&run.secret, &context.signer.config.content);
        let ending = Ending { outcome, output, is_replayable: false, duration_ms: None, entries: Vec::new() };
        let args = run.secret.commit_args(&self.tool_call_id, self.attempt, &self.args_digest);
        let wants = wants(context, &run, Some(&self.decision_id));
        context.write_in_wanting(run, wants, move |txn, run| {
            let call = txn
                .unclosed_ledger(run)?
                .call(&self.decision_id)
                .filter(|call| *call.id() == self.tool_call_id && call.attempt == self.attempt);
            let call = call.cloned().ok_or_else(unknown_decision)?;
            if call.args != Some(args) {
                return Err(
                    ErrorCode::ArgsMismatch.because("`args_digest` is not that of the arguments that were decided on")
                );
            }
            record(txn, run, &call, ending)
        })
    }
}

impl Serve for ReportUnrecorded {
    const ROLES: &[Role] = AGENTS;

    fn serve(self, context: &Context<'_>) -> Result<Recorded> {
        let reason =
            format!("calls ran undecided while the signer was unreachable: {}", in_clear(&self.tools.join(", "), 2048));
        let gap = Gap { missed_events: Some(self.calls), ..Gap::new(GapKind::SignerUnavailable, reason) };
        context.write_in(context.run()?, move |txn, run| {
            txn.append(run, Draft::gap(gap)).map(|run_seq| Recorded { run_seq })
        })
    }
}

/// At a run's end. A host asks its user after the hook, so a hook's call may well never run.
pub fn note_missing_results(txn: &mut Txn<'_>, run: &Arc<RunInfo>) -> Result<()> {
    if run.origin.source == Source::Hook {
        return Ok(());
    }
    let calls: Vec<_> = txn.ledger(run)?.in_flight().into_iter().cloned().collect();
    calls.iter().try_for_each(|call| {
        txn.append(run, unknown_outcome(call, "the run ended before its result came", Vec::new())).map(drop)
    })
}

/// The effect key that the call holds. Without its decision, it could be that of any call in flight.
fn wants(context: &Context<'_>, run: &Arc<RunInfo>, decision: Option<&DecisionId>) -> Option<Wants> {
    context.signer.log.wanting(|| {
        let (run, decision) = (Arc::clone(run), decision.cloned());
        Box::new(move |txn| {
            let Ok(ledger) = txn.ledger(&run) else { return Vec::new() };
            let calls = decision.map_or_else(|| ledger.in_flight(), |id| ledger.call(&id).into_iter().collect());
            calls.iter().filter_map(|call| call.effect).map(effects::EffectKey::key).collect()
        })
    })
}

fn find(ledger: &Ledger, run: &RunInfo, settle: &Settle, digest: Option<Hash>) -> Option<Call> {
    if let Some(decision) = &settle.decision_id {
        return ledger.call(decision).cloned();
    }
    let by_id = settle.tool_call_id.as_ref().and_then(|id| ledger.latest_call(id, 0));
    let has_args = |call: &&Call| {
        digest.is_some_and(|digest| call.args == Some(run.secret.commit_args(call.id(), call.attempt, &digest)))
    };
    by_id.or_else(|| ledger.in_flight().into_iter().find(has_args)).cloned()
}

fn record(txn: &mut Txn<'_>, run: &Arc<RunInfo>, call: &Call, ending: Ending) -> Result<Recorded> {
    let Ending { outcome, output, is_replayable, duration_ms, entries } = ending;
    if !call.is_permitted {
        let gap = Gap::new(GapKind::ExecutedAgainstPolicy, "the call ran although it was neither allowed nor approved");
        txn.append(
            run,
            Draft::gap(Gap { tool_use_id: Some(call.id().clone()), ..gap }).about(call.id(), call.attempt),
        )?;
    }
    let state = match outcome {
        Outcome::Ok => EffectState::Done,
        Outcome::NotDone => EffectState::Free,
        Outcome::Error | Outcome::Unknown => EffectState::Unknown,
    };
    let effect = call.effect.map(|key| Effect { key, state });
    let draft = match outcome {
        Outcome::Unknown => unknown_outcome(call, "no answer came from the tool", entries),
        Outcome::Ok | Outcome::Error | Outcome::NotDone => {
            let result = ToolResult {
                tool_use_id: call.id().clone(),
                decision_id: call.decided.decision_id.clone(),
                ok: outcome == Outcome::Ok,
                output: output.committed(&run.secret, txn.ledger(run)?.next_seq),
                duration_ms,
            };
            let facts = Facts { effect, entries, ..Facts::default() };
            Draft::new(Body::Result(result))
                .about(call.id(), call.attempt)
                .with_facts(facts)
                .with_content(output.sealed)
        }
    };
    let result_seq = (is_replayable && outcome == Outcome::Ok).then(|| txn.next_position());
    let run_seq = txn.append(run, draft)?;
    effect.into_iter().try_for_each(|effect| effects::settle(txn, effect, &call.decided.decision_id, result_seq))?;
    Ok(Recorded { run_seq })
}

fn unknown_outcome(call: &Call, cause: &str, entries: Vec<EntryLink>) -> Draft {
    let gap = Gap {
        tool_use_id: Some(call.id().clone()),
        ..Gap::new(GapKind::DecidedNotCompleted, format!("outcome unknown: {cause}"))
    };
    let effect = call.effect.map(|key| Effect { key, state: EffectState::Unknown });
    let facts = Facts { decision_id: Some(call.decided.decision_id.clone()), effect, entries, ..Facts::default() };
    Draft::gap(gap).about(call.id(), call.attempt).with_facts(facts)
}

fn unknown_decision() -> RpcError {
    ErrorCode::UnknownDecision.because("this run has no such call that still lacks a result")
}
