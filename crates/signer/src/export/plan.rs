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
use crate::store::{Record, RunRow, Store, StoreError, Tree};
use crate::witness::{self, Cosigned};
use crate::{Result, Signer};

/// What was selected, before it is tied to a checkpoint.
pub(super) struct Selected {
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
            Selection::Period { since, until } => run_set::select(context, self.tenant, since, until)?,
        };
        Ok(selected.into_plan(&context.signer.log.store)?)
    }
}

fn one_run(signer: &Signer, run: RunRow) -> Result<Selected> {
    let store = &signer.log.store;
    end_grace(signer, run.tenant.clone(), Some(run.run_id.clone()))?;
    let size = store.size()?;
    let numbers = [run.number].into_iter().chain(runs_about(store, &run)?.into_iter().filter(|number| *number < size));
    let heads = numbers.map(|number| head_before(store, number, size)).collect::<Result<Vec<_>, _>>()?;
    let checkpoint = witness::cover(signer, heads.iter().map(|head| head.seq).max().unwrap_or_default())?;
    Ok(Selected { tenant: run.tenant, heads, checkpoint, run_set: None })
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
            if note.number > run.number && analyzed(note.number)?.as_ref() == Some(&run.run_id) {
                about.push(note.number);
            }
        }
    }
    about.sort_unstable();
    Ok(about)
}

/// Writes the final record of a tenant's runs that are closing, or of one of them.
pub(super) fn end_grace(signer: &Signer, tenant: String, only: Option<RunId>) -> Result<()> {
    signer.log.write(move |txn| {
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
pub(super) fn head_before(store: &Store, run: u64, size: u64) -> Result<Record, StoreError> {
    let (mut head, mut beyond) = (store.record(run)?, size - run);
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
pub(super) fn prover(store: &Store, tree: Tree<'_>, size: u64) -> impl FnMut(u64) -> Result<Vec<String>, StoreError> {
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
    fn into_plan(self, store: &Store) -> Result<Plan, StoreError> {
        let (epochs, Cosigned { size, note, problems, .. }) = (KeyEpochs::load(store)?, self.checkpoint);
        let key_seqs: Vec<_> = epochs.record_seqs().filter(|seq| *seq < size).collect();
        let (run_set, pointed_seqs) = self.run_set.unzip();
        let ends = self.heads.iter().flat_map(|head| [head.run, head.seq]);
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
