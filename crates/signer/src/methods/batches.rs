//! Sealed batches. A step is signed only if the batch's coverage takes it.

use std::sync::Arc;

use sealtrail_evidence::Hash;
use sealtrail_evidence::batch::{BatchError, Chunk, Ended, Outcome, Step, Tally};
use sealtrail_evidence::event::{Note, RunId};
use sealtrail_protocol::messages::{
    AddToBatch, BatchPage, CloseBatch, GetBatch, ReportBatch, RunState, SealBatch, bindings_in_clear, item_name,
};
use sealtrail_protocol::{ErrorCode, RpcError};
use serde::{Deserialize, Serialize};

use super::runs::require_open;
use super::{AGENTS, Context, EVERYONE, Method, OPERATORS, READERS, Serve, finish, halts, method};
use crate::Result;
use crate::access::Role;
use crate::content::in_clear;
use crate::index::batches::{Batches, Replayed, replay};
use crate::log::{Draft, RunInfo, Txn};
use crate::store::Fact;

pub const METHODS: &[Method] = &[
    method::<AddToBatch>(),
    method::<SealBatch>(),
    method::<ReportBatch>(),
    method::<CloseBatch>(),
    method::<GetBatch>(),
];

const WORKERS: &[Role] = &[Role::Agent, Role::Operator];
/// With the longest items, a page still fits a frame.
const ITEMS_A_PAGE: u32 = 2000;

/// Commits with a batch's steps, so it tells whether a coverage in memory is the store's.
#[derive(Default, Deserialize, Serialize)]
struct Head {
    last_step: Hash,
    resumed_by: Option<RunId>,
}

impl Fact for Head {
    const SPACE: &'static str = "batches";
}

impl Serve for AddToBatch {
    const ROLES: &[Role] = AGENTS;

    fn serve(self, context: &Context<'_>) -> Result<Tally> {
        let chunk = Chunk { items: names(self.items), fingerprints: names(self.fingerprints) };
        let (steps, run) = (chunk.into_steps().map_err(refusal)?, context.run()?);
        let batches = warmed(context, &run)?;
        context.write_in(run, move |txn, run| {
            require_open(txn, run)?;
            with_batch(txn, &batches, run, |txn, batch| sign(txn, run, batch, steps))
        })
    }
}

impl Serve for SealBatch {
    const ROLES: &[Role] = AGENTS;

    fn serve(self, context: &Context<'_>) -> Result<Tally> {
        let run = context.run()?;
        let batches = warmed(context, &run)?;
        let parent =
            self.resumes.as_ref().map(|parent| find(context, Some(&run.tenant), parent, OPERATORS)).transpose()?;
        let bindings = bindings_in_clear(&self.bindings);
        context.write_in(run, move |txn, run| {
            require_open(txn, run)?;
            with_batch(txn, &batches, run, |txn, batch| {
                let seal = batch.coverage.seal_for(bindings, parent.as_ref().map(|parent| parent.run_id.clone()));
                let Some(parent) = parent else { return sign(txn, run, batch, vec![Step::Seal(seal)]) };
                let head = head(txn, &parent)?;
                if let Some(other) = head.resumed_by {
                    let cause = format_args!("`{}` was already resumed as `{other}`; resume that one", parent.run_id);
                    return Err(ErrorCode::Conflict.because(cause));
                }
                let steps = with_batch(txn, &batches, &parent, |_, parent| {
                    batch.coverage.plan_resume(seal, &parent.coverage, self.retry_interrupted).map_err(refusal)
                })?;
                let tally = sign(txn, run, batch, steps)?;
                txn.put(&parent.number.to_string(), &Head { resumed_by: Some(run.run_id.clone()), ..head })
                    .map(|()| tally)
            })
        })
    }
}

impl Serve for ReportBatch {
    const ROLES: &[Role] = WORKERS;

    fn serve(self, context: &Context<'_>) -> Result<Tally> {
        let (started, ended): (_, Vec<_>) = (names(self.started), self.ended.into_iter().map(ended_in_clear).collect());
        in_batch(context, &self.run, OPERATORS, move |txn, run, batch| {
            let may_start = !started.is_empty() && txn.state_of(run)? != RunState::Closed;
            let halt = if may_start { halts::reason(txn.ledger(run)?) } else { None };
            let steps = batch.coverage.plan_report(if halt.is_some() { &[] } else { &started }, &ended);
            let tally = sign(txn, run, batch, steps.map_err(refusal)?)?;
            // What ended is kept, but nothing may start.
            halt.map_or(Ok(tally), |reason| Err(ErrorCode::Forbidden.because(reason)))
        })
    }
}

impl Serve for CloseBatch {
    const ROLES: &[Role] = WORKERS;

    fn serve(self, context: &Context<'_>) -> Result<Tally> {
        in_batch(context, &self.run, OPERATORS, move |txn, run, batch| {
            if batch.coverage.manifest().is_none() {
                let close = Step::Close(batch.coverage.manifest_for(self.cause));
                sign(txn, run, batch, vec![close])?;
                finish(txn, run)?;
            }
            Ok(batch.coverage.tally())
        })
    }
}

impl Serve for GetBatch {
    const ROLES: &[Role] = EVERYONE;

    fn serve(self, context: &Context<'_>) -> Result<BatchPage> {
        in_batch(context, &self.run, READERS, move |txn, run, Replayed { coverage, .. }| {
            let page = |from| coverage.items(from).take(ITEMS_A_PAGE as usize).collect();
            Ok(BatchPage {
                run_id: run.run_id.clone(),
                tally: coverage.tally(),
                seal: coverage.seal().cloned(),
                resumed_by: head(txn, run)?.resumed_by,
                items: self.from.map(page).unwrap_or_default(),
                next: self
                    .from
                    .map(|from| from.saturating_add(ITEMS_A_PAGE))
                    .filter(|&next| next < coverage.tally().selected),
            })
        })
    }
}

/// Works on a batch by its id. Each such request is harmless to repeat, so no answer is stored.
fn in_batch<T: Send + 'static>(
    context: &Context<'_>,
    id: &str,
    others: &[Role],
    work: impl FnOnce(&mut Txn<'_>, &Arc<RunInfo>, &mut Replayed) -> Result<T> + Send + 'static,
) -> Result<T> {
    let run = find(context, None, id, others)?;
    let batches = Arc::clone(&context.signer.index.batches);
    context
        .signer
        .log
        .write_to(run.log(), None, move |txn| with_batch(txn, &batches, &run, |txn, batch| work(txn, &run, batch)))
}

/// The batch, if the caller registered it or has one of the roles of `others`.
fn find(context: &Context<'_>, tenant: Option<&str>, id: &str, others: &[Role]) -> Result<Arc<RunInfo>> {
    let log = &context.signer.log;
    let run = RunInfo::from_row(log.find_run(context.caller, tenant, id)?)?;
    if run.origin.owner != context.caller.name && !context.caller.has_any(others) {
        return Err(context.caller.forbid("use a batch that it did not register"));
    }
    if log.store.fact::<Head>(&run.number.to_string())?.is_none() {
        return Err(ErrorCode::UnknownRun.because(format_args!("the run `{}` is not a batch", run.run_id)));
    }
    warmed(context, &run).map(|_| run)
}

fn warmed(context: &Context<'_>, run: &RunInfo) -> Result<Arc<Batches>> {
    let batches = &context.signer.index.batches;
    batches.warm(&context.signer.log.store, run.number)?;
    Ok(Arc::clone(batches))
}

fn with_batch<T>(
    txn: &mut Txn<'_>,
    batches: &Batches,
    run: &Arc<RunInfo>,
    work: impl FnOnce(&mut Txn<'_>, &mut Replayed) -> Result<T>,
) -> Result<T> {
    let last_step = head(txn, run)?.last_step;
    batches.with(run.number, |batch| {
        // After a commit that failed, or one by another signer.
        if batch.last_step != last_step {
            *batch = replay(&txn.log.store, run.number)?;
        }
        if batch.last_step != last_step {
            return Err(ErrorCode::Unavailable.because("the batch has steps that are not stored yet").retry_after(10));
        }
        if txn.state_of(run)? == RunState::Closed {
            batch.coverage.end_with_run();
        }
        work(txn, batch)
    })
}

/// Signs all of the steps, or none if the coverage refuses one.
fn sign(txn: &mut Txn<'_>, run: &Arc<RunInfo>, batch: &mut Replayed, steps: Vec<Step>) -> Result<Tally> {
    // The coverage is out of its place until the steps are signed, so an error makes the next request replay it.
    let mut changed = std::mem::take(batch);
    steps.iter().try_for_each(|step| changed.coverage.apply(step)).map_err(refusal)?;
    for step in steps {
        txn.append(run, Draft::new(Note::Batch(step)))?;
        changed.last_step = txn.ledger(run)?.head;
        txn.put(&run.number.to_string(), &Head { last_step: changed.last_step, resumed_by: None })?;
    }
    *batch = changed;
    Ok(batch.coverage.tally())
}

fn head(txn: &Txn<'_>, run: &RunInfo) -> Result<Head> {
    Ok(txn.fact(&run.number.to_string())?.unwrap_or_default())
}

fn names(mut items: Vec<String>) -> Vec<String> {
    for item in &mut items {
        if let std::borrow::Cow::Owned(name) = item_name(item) {
            *item = name;
        }
    }
    items
}

fn ended_in_clear(Ended { mut outcome, items }: Ended<String>) -> Ended<String> {
    match &mut outcome {
        Outcome::Failed(failure) => failure.detail = failure.detail.take().map(|detail| in_clear(&detail, 256)),
        Outcome::Waived { reason } => *reason = in_clear(reason, 256),
        Outcome::Completed | Outcome::Reused => {}
    }
    Ended { outcome, items: names(items) }
}

fn refusal(error: BatchError) -> RpcError {
    let code = match error {
        BatchError::Closed => ErrorCode::RunClosed,
        BatchError::Conflict { .. }
        | BatchError::Sealed
        | BatchError::ParentOpen(_)
        | BatchError::BindingsChanged { .. } => ErrorCode::Conflict,
        BatchError::TooLarge => ErrorCode::QuotaExceeded,
        _ => ErrorCode::InvalidRequest,
    };
    code.because(error)
}
