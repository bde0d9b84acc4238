//! Selects a period's runs by a stretch of their tenant's registry, which proves that none is left out.
//!
//! A tenant has a registry in each log, so a fleet's run-set is one bundle for each.

use std::collections::BTreeMap;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use sealtrail_evidence::bundle::{RunSet, RunSetLeaf};
use sealtrail_evidence::registry::{Leaf, LeafKind};
use sealtrail_evidence::{Hash, merkle};
use sealtrail_protocol::export::PlannedRunSet;
use sealtrail_protocol::frame::invalid;
use sealtrail_protocol::{ErrorCode, RpcError};

use super::plan::{Selected, end_grace, head_before, prover};

use crate::log::KeyEpochs;
use crate::methods::{Context, write_notes};
use crate::store::{LogNumber, OneLog, Record, Store, StoreError, Tree};
use crate::{Result, Signer, witness};

/// Two for each run. A plan travels as one message, and this keeps it within the limit for one.
const MOST_LEAVES: u64 = 16_000;

pub(super) fn select(
    context: &Context<'_>,
    tenant: Option<String>,
    log: LogNumber,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
) -> Result<Selected> {
    let signer = context.signer;
    let store =
        signer.log.store.logs().nth(log.into()).ok_or_else(|| invalid(format_args!("there is no log {log}")))?;
    let tenant = tenant_for(context, tenant)?;
    end_grace(signer, log, tenant.clone(), None)?;
    let period = |store: OneLog<'_>| {
        let size = store.registry_size(&tenant)?;
        let after = |time: Option<_>, otherwise| {
            time.map_or(Ok(otherwise), |time| first_leaf_after(store, &tenant, size, time))
        };
        Ok::<_, StoreError>(after(since, 0)?..after(until, size)?)
    };
    let own = period(store)?;
    // An error in another log is left to the export of that log.
    if own.is_empty() && signer.log.store.logs().all(|other| period(other).is_ok_and(|runs| runs.is_empty())) {
        return Err(no_runs(&tenant));
    }
    let wanted = with_a_run(context, store, &tenant, own)?;
    let (first, mut last) = witness::registry_around(signer, log, &tenant, wanted)?;
    let range = first.as_ref().map_or(0, |first| first.size)..last.size;
    if range.end - range.start > MOST_LEAVES {
        let problem =
            format!("the period has over {} runs; export a shorter one with `--since` and `--until`", MOST_LEAVES / 2);
        return Err(ErrorCode::QuotaExceeded.because(problem));
    }

    let leaves = leaves(store, &tenant, range.clone())?;
    let pointed = leaves.iter().map(|leaf| store.record(leaf.seq)).collect::<Result<Vec<_>, _>>()?;
    // Signed after the registry's checkpoint, so it covers every record that a leaf points at.
    let mut checkpoint = witness::cover(signer, log, store.size()? - 1)?;
    checkpoint.problems.append(&mut last.problems);
    checkpoint.problems.dedup();
    let epochs = KeyEpochs::load(store)?;
    let planned = PlannedRunSet {
        set: run_set(signer, store, &tenant, range, &leaves)?,
        records: pointed.iter().map(|record| epochs.line(record)).collect::<Result<_, _>>()?,
        notes: first.into_iter().chain([last]).map(|cosigned| (cosigned.size, cosigned.note)).collect(),
    };
    let heads = heads(store.store, &leaves, pointed, checkpoint.size)?;
    Ok(Selected {
        log,
        tenant,
        heads,
        checkpoint,
        run_set: Some((planned, leaves.iter().map(|leaf| leaf.seq).collect())),
    })
}

/// A bundle needs a run, and a log with none in the period must still prove that. So this reaches to the nearest one.
fn with_a_run(context: &Context<'_>, store: OneLog<'_>, tenant: &str, wanted: Range<u64>) -> Result<Range<u64>> {
    let size = store.registry_size(tenant)?;
    for index in wanted.clone().chain((0..wanted.start).rev()).chain(wanted.end..size) {
        if matches!(leaves(store, tenant, index..index + 1)?[0].kind, LeafKind::RunRegistered | LeafKind::RunFinal) {
            return Ok(wanted.start.min(index)..wanted.end.max(index + 1));
        }
    }
    let mut caller = context.caller.clone();
    caller.tenant = Some(tenant.to_owned());
    context.signer.log.write_to(store.number, None, move |txn| write_notes(txn, &caller, None, []))?;
    Ok(wanted.start..store.registry_size(tenant)?)
}

fn tenant_for(context: &Context<'_>, named: Option<String>) -> Result<String> {
    match named.or_else(|| context.caller.tenant.clone()) {
        Some(tenant) if context.caller.sees(&tenant) => Ok(tenant),
        Some(tenant) => Err(context.caller.forbid(format_args!("export the runs of the tenant `{tenant}`"))),
        None => match &context.signer.log.store.tenants()?[..] {
            [] => Err(ErrorCode::UnknownRun.because("there is no run yet")),
            [only] => Ok(only.clone()),
            several => Err(invalid(format_args!("choose a tenant with `--tenant`: {}", several.join(", ")))),
        },
    }
}

fn no_runs(tenant: &str) -> RpcError {
    ErrorCode::UnknownRun.because(format_args!("no run of the tenant `{tenant}` began or ended in that period"))
}

fn first_leaf_after(store: OneLog<'_>, tenant: &str, size: u64, time: Timestamp) -> Result<u64, StoreError> {
    let mut candidates = 0..size;
    while !candidates.is_empty() {
        let middle = candidates.start.midpoint(candidates.end);
        let leaf = leaves(store, tenant, middle..middle + 1)?[0];
        match store.record(leaf.seq)?.parse()?.ts.parse::<Timestamp>().map_err(StoreError::damaged)? > time {
            true => candidates.end = middle,
            false => candidates.start = middle + 1,
        }
    }
    Ok(candidates.start)
}

fn leaves(store: OneLog<'_>, tenant: &str, range: Range<u64>) -> Result<Vec<Leaf>, StoreError> {
    let leaves: Vec<_> =
        store.registry_leaves(tenant, range.clone())?.iter().filter_map(|bytes| Leaf::from_bytes(bytes)).collect();
    let is_whole = leaves.len() as u64 == range.end - range.start;
    is_whole.then_some(leaves).ok_or_else(|| StoreError::damaged("a registry leaf is missing"))
}

/// The last record of each run that has a leaf. One that ends after the period is exported as far as it goes.
fn heads(store: &Store, leaves: &[Leaf], pointed: Vec<Record>, size: u64) -> Result<Vec<Record>, StoreError> {
    let mut finals = BTreeMap::new();
    for (leaf, record) in leaves.iter().zip(pointed) {
        if matches!(leaf.kind, LeafKind::RunRegistered | LeafKind::RunFinal) {
            finals.insert(record.run, (leaf.kind == LeafKind::RunFinal).then_some(record));
        }
    }
    finals.into_iter().map(|(run, last)| last.map_or_else(|| head_before(store, run, size), Ok)).collect()
}

fn run_set(
    signer: &Signer,
    store: OneLog<'_>,
    tenant: &str,
    range: Range<u64>,
    leaves: &[Leaf],
) -> Result<RunSet, StoreError> {
    let tree = Tree::Registry { tenant };
    let consistency = merkle::consistency_proof(range.start, range.end, |level, index| store.node(tree, level, index))?;
    let mut prove = prover(store, tree, range.end);
    let proved = |(index, leaf): (u64, &Leaf)| {
        Ok(RunSetLeaf { leaf: BASE64_STANDARD.encode(leaf.to_bytes()), inclusion: prove(index)? })
    };
    Ok(RunSet {
        tenant_salt: BASE64_STANDARD.encode(signer.log.keys.tenant_salt(tenant)),
        from: range.start,
        to: range.end,
        consistency: consistency.iter().map(Hash::base64).collect(),
        leaves: range.zip(leaves).map(proved).collect::<Result<_, StoreError>>()?,
    })
}
