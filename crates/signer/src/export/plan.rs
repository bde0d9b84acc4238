//! Fixes what a bundle holds: its runs, a checkpoint that covers them, and the proofs that tie the two.

use std::collections::{BTreeMap, HashMap};

use sealtrail_evidence::bundle::Proofs;
use sealtrail_evidence::event::{Body, ClosingReason, RunId};
use sealtrail_evidence::{Hash, merkle};
use sealtrail_protocol::export::{Plan, PlanExport, PlannedRun, PlannedRunSet, Selection};

use super::run_set;
use crate::access::Role;
use crate::log::KeyEpochs;
use crate::methods::{Context, READERS, Serve, finish};
use crate::store::{LogNumber, OneLog, Record, RunNumber, RunRow, Store, StoreError, Tree, log_of};
use crate::witness::{self, Cosigned};
use crate::{Result, Signer};

/// What was selected, before it is tied to a checkpoint.
pub(super) struct Selected {
    pub log: LogNumber,
    pub tenant: String,
    /// The last record to export of each run.
    pub heads: Vec<Record>,
    pub checkpoint: Cosigned,
    /// With the `seq`s of the records that its leaves point at.
    pub run_set: Option<(PlannedRunSet, Vec<u64>)>,
}

impl Serve for PlanExport {
    const ROLES: &[Role] = READERS;

    fn serve(self, context: &Context<'_>) -> Result<Plan> {
        let selected = match self.select {
            Selection::Run(id) => {
                one_run(context.signer, context.signer.log.find_run(context.caller, self.tenant.as_deref(), &id)?)?
            }
            Selection::Period { since, until, log } => run_set::select(context, self.tenant, log, since, until)?,
        };
        let log = context.signer.log.store.log(selected.log);
        Ok(selected.into_plan(log)?)
    }
}

fn one_run(signer: &Signer, run: RunRow) -> Result<Selected> {
    let (store, log) = (&signer.log.store, log_of(run.number));
    end_grace(signer, log, run.tenant.clone(), Some(run.run_id.clone()))?;
    let numbers: Vec<_> = [run.number].into_iter().chain(runs_about(store, &run)?).collect();
    let size = store.log(log).size()?;
    let heads = numbers.into_iter().map(|number| head_before(store, number, size)).collect::<Result<Vec<_>, _>>()?;
    let checkpoint = witness::cover(signer, log, heads.iter().map(|head| head.seq).max().unwrap_or_default())?;
    Ok(Selected { log, tenant: run.tenant, heads, checkpoint, run_set: None })
}

/// The runs that hold this run's evals and rollouts. A bundle has one main run, so such a run comes alone.
fn runs_about(store: &Store, run: &RunRow) -> Result<Vec<u64>, StoreError> {
    let analyzed = |number| match store.record(number)?.parse()?.body {
        Body::RunRegistered(registered) => Ok::<_, StoreError>(registered.analyzes),
        _ => Ok(None),
    };
    let mut about = Vec::new();
    if analyzed(run.number)?.is_none() {
        for note in store.runs_starting_with("note-", Some(&run.tenant), usize::MAX)? {
            if note.number > run.number
                && log_of(note.number) == log_of(run.number)
                && analyzed(note.number)?.as_ref() == Some(&run.run_id)
            {
                about.push(note.number);
            }
        }
    }
    about.sort_unstable();
    Ok(about)
}

/// Writes the final record of a tenant's runs that are closing, or of one of them.
pub(super) fn end_grace(signer: &Signer, log: LogNumber, tenant: String, only: Option<RunId>) -> Result<()> {
    signer.log.write_to(log, None, move |txn| {
        let unfinished = txn.unfinished_runs();
        for run in
            unfinished.iter().filter(|run| run.tenant == tenant && only.as_ref().is_none_or(|id| *id == run.run_id))
        {
            let ledger = txn.ledger(run)?;
            // The client of an idle run does not know that it is closing, and may still report a slow call.
            if ledger
                .closing
                .is_some_and(|(reason, _)| reason != ClosingReason::IdleTimeout || ledger.in_flight().is_empty())
            {
                finish(txn, run)?;
            }
        }
        Ok(())
    })
}

/// The last record of a run among the first `size` of the log.
pub(super) fn head_before(store: &Store, run: RunNumber, size: u64) -> Result<Record, StoreError> {
    let mut head = store.record(run)?;
    let mut beyond = size - head.seq;
    while head.run_seq + 1 < beyond {
        let middle = head.run_seq.midpoint(beyond);
        match store.run_records(run, middle..middle + 1)?.pop().filter(|record| record.seq < size) {
            Some(record) => head = record,
            None => beyond = middle,
        }
    }
    Ok(head)
}

/// Proves leaves against one tree. Neighbouring proofs share most of their nodes, so each is read once.
pub(super) fn prover(
    store: OneLog<'_>,
    tree: Tree<'_>,
    size: u64,
) -> impl FnMut(u64) -> Result<Vec<String>, StoreError> {
    let mut known = HashMap::new();
    move |leaf| {
        let node = |level, index| match known.get(&(level, index)) {
            Some(hash) => Ok(*hash),
            None => store.node(tree, level, index).inspect(|hash| _ = known.insert((level, index), *hash)),
        };
        Ok(merkle::inclusion_proof(leaf, size, node)?.iter().map(Hash::base64).collect())
    }
}

impl Selected {
    fn into_plan(self, store: OneLog<'_>) -> Result<Plan, StoreError> {
        let (epochs, Cosigned { size, note, problems, .. }) = (KeyEpochs::load(store)?, self.checkpoint);
        let key_seqs: Vec<_> = epochs.record_seqs().filter(|seq| *seq < size).collect();
        let (run_set, pointed_seqs) = self.run_set.unzip();
        let firsts = self.heads.iter().map(|head| Ok(store.store.record(head.run)?.seq));
        let firsts = firsts.collect::<Result<Vec<_>, StoreError>>()?;
        let ends = self.heads.iter().map(|head| head.seq).chain(firsts);
        let mut inclusion: BTreeMap<_, _> = ends
            .chain(key_seqs.iter().copied())
            .chain(pointed_seqs.into_iter().flatten())
            .map(|seq| (seq, Vec::new()))
            .collect();
        let mut prove = prover(store, Tree::Records, size);
        for (seq, proof) in &mut inclusion {
            *proof = prove(*seq)?;
        }
        Ok(Plan {
            logs: store.store.log_numbers().end,
            tenant: self.tenant,
            runs: self.heads.iter().map(planned_run).collect::<Result<_, _>>()?,
            key_records: key_seqs.iter().map(|seq| epochs.line(&store.record(*seq)?)).collect::<Result<_, _>>()?,
            proofs: Proofs { note, tree_size: size, inclusion },
            run_set,
            warnings: problems,
        })
    }
}

fn planned_run(head: &Record) -> Result<PlannedRun, StoreError> {
    let event = head.parse()?;
    Ok(PlannedRun {
        is_final: matches!(event.body, Body::RunFinal { .. }),
        run_id: event.run_id,
        records: head.run_seq + 1,
    })
}
