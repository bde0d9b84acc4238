//! Evals and rollout decisions. Each goes into a small run that analyzes the run that it is about.

use std::collections::BTreeMap;
use std::sync::Arc;

use sealtrail_evidence::event::{Eval, Facts, Note, Rollout, Source};
use sealtrail_protocol::frame::invalid;
use sealtrail_protocol::messages::{EvalRecorded, IdKind, RecordEval, RecordRollout, RolloutRecorded};
use sealtrail_protocol::new_id;

use super::lookups::Finder;
use super::runs::{artifacts_in_clear, write_notes};
use super::{Context, Method, Serve, method};
use crate::Result;
use crate::access::Role;
use crate::content::in_clear;
use crate::log::RunInfo;

pub const METHODS: &[Method] = &[method::<RecordEval>(), method::<RecordRollout>()];

impl Serve for RecordEval {
    const ROLES: &[Role] = &[Role::Agent, Role::Approver, Role::Operator];

    fn serve(self, context: &Context<'_>) -> Result<EvalRecorded> {
        let run = working_run(context, None, &self.run)?;
        let (scenario, by) = (in_clear(&self.scenario, 256), context.caller.signature());
        let eval = Eval { eval_id: new_id("eval"), scenario, passed: self.passed, score: self.score, by };
        context.write_to(run.log(), move |txn, caller| {
            let recorded = EvalRecorded { eval_id: eval.eval_id.clone(), run_id: run.run_id.clone() };
            write_notes(txn, caller, Some(&run), [(Note::Eval(eval), Facts::default())]).map(|_| recorded)
        })
    }
}

impl Serve for RecordRollout {
    const ROLES: &[Role] = &[Role::Approver, Role::Operator];

    fn serve(self, context: &Context<'_>) -> Result<RolloutRecorded> {
        let grounds = self.based_on.iter().map(|id| ground(context, id)).collect::<Result<BTreeMap<_, _>>>()?;
        let runs: BTreeMap<_, _> = grounds.values().map(|run| (run.number, Arc::clone(run))).collect();
        // Each run's bundle will hold the whole note, which must name nothing of another tenant.
        if runs.values().any(|run| runs.values().next().is_some_and(|first| first.tenant != run.tenant)) {
            return Err(invalid("these runs are of several tenants; record the rollout once for each"));
        }
        let rollout = Rollout {
            rollout_id: new_id("rollout"),
            release: in_clear(&self.release, 256),
            decision: self.decision,
            artifacts: artifacts_in_clear(self.artifacts),
            based_on: grounds.into_keys().collect(),
            reason: self.reason.map(|reason| in_clear(&reason, 1024)),
            by: context.caller.signature(),
        };
        context.write(move |txn, caller| {
            for run in runs.values() {
                write_notes(txn, caller, Some(run), [(Note::Rollout(rollout.clone()), Facts::default())])?;
            }
            Ok(RolloutRecorded {
                rollout_id: rollout.rollout_id,
                runs: runs.values().map(|run| run.run_id.clone()).collect(),
            })
        })
    }
}

/// The whole id of a run or an eval, and the run that it stands for.
fn ground(context: &Context<'_>, id: &str) -> Result<(String, Arc<RunInfo>)> {
    let finder = Finder::new(context, None)?;
    let mut keys = finder.identify(id)?;
    keys.retain(|key| matches!(key.kind, IdKind::Run | IdKind::Eval));
    let key = match keys.as_slice() {
        [only] => only,
        [] => return Err(invalid(format_args!("there is no run or eval `{id}`; `sealtrail runs` lists the runs"))),
        _ => return Err(invalid(format_args!("`{id}` is the start of several ids; give more of it"))),
    };
    let holder = finder.matches(key, 1)?.pop().filter(|_| key.kind == IdKind::Eval);
    let run = match holder {
        Some(holder) => {
            let note = context.signer.log.find_run(context.caller, Some(&holder.tenant), &holder.run_id)?;
            let judged = finder.tables.run(note.number)?.analyzes.unwrap_or_default();
            working_run(context, Some(&holder.tenant), &judged)?
        }
        None => working_run(context, None, &key.id)?,
    };
    Ok((key.id.clone(), run))
}

fn working_run(context: &Context<'_>, tenant: Option<&str>, id: &str) -> Result<Arc<RunInfo>> {
    let run = RunInfo::from_row(context.signer.log.find_run(context.caller, tenant, id)?)?;
    match run.origin.source {
        Source::Signer => Err(invalid(format_args!("`{}` only holds a note; name an agent's run", run.run_id))),
        _ => Ok(run),
    }
}
