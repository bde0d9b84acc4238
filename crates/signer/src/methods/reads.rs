//! Reads of the signed log, limited to the caller's tenant.

use sealtrail_evidence::{Hash, json};
use sealtrail_protocol::frame::invalid;
use sealtrail_protocol::messages::{
    ListRuns, Lookup, Matches, OwnEvent, OwnEvents, ReadOwnRun, ReadRecord, ReadRecords, Records, Runs,
};
use serde::{Deserialize, Serialize};

use super::effects::{self, EffectKey};
use super::{AGENTS, Context, Method, READERS, Serve, method};
use crate::Result;
use crate::access::Role;
use crate::store::{Record, RunRow, Store, StoreError};

pub const METHODS: &[Method] =
    &[method::<ListRuns>(), method::<Lookup>(), method::<ReadRecords>(), method::<ReadOwnRun>()];

const LARGEST_PAGE: usize = 1000;

impl Serve for ListRuns {
    const ROLES: &[Role] = READERS;

    fn serve(self, context: &Context<'_>) -> Result<Runs> {
        let index = context.signer.index.caught_up(&context.signer.log.store)?;
        Ok(Runs { runs: index.runs(context.caller.tenant.as_deref(), &self)? })
    }
}

impl Serve for Lookup {
    const ROLES: &[Role] = READERS;

    fn serve(self, context: &Context<'_>) -> Result<Matches> {
        let (log, tenant) = (&context.signer.log, context.caller.tenant.as_deref());
        // Records hold an idempotency key only as a commitment, which differs by tenant.
        let tenants = tenant.map_or_else(|| log.store.tenants(), |own| Ok(vec![own.to_owned()]))?;
        let as_keys = tenants.iter().map(|tenant| effects::commitment(&log.keys, tenant, &self.id).to_string());
        let spellings: Vec<_> = as_keys.chain([self.id.clone()]).collect();
        Ok(context.signer.index.caught_up(&log.store)?.lookup(
            tenant,
            &spellings,
            &self.id,
            self.limit.unwrap_or(LARGEST_PAGE),
        )?)
    }
}

impl Serve for ReadRecords {
    const ROLES: &[Role] = READERS;

    fn serve(self, context: &Context<'_>) -> Result<Records> {
        let store = &context.signer.log.store;
        let run = context.signer.log.find_run(context.caller, self.tenant.as_deref(), &self.run)?;
        let summary = context.signer.index.caught_up(store)?.run(run.number)?;
        let (page, next_seq) = page(store, run.number, self.from_seq, self.limit)?;
        let records =
            page.iter().map(|record| read(store, &run, record, self.with_content)).collect::<Result<_, _>>()?;
        Ok(Records { run: summary, records, next_seq })
    }
}

impl Serve for ReadOwnRun {
    const ROLES: &[Role] = AGENTS;

    fn serve(self, context: &Context<'_>) -> Result<OwnEvents> {
        #[derive(Deserialize, Serialize)]
        struct Seen {
            run_seq: u64,
            r#type: String,
            data: serde_json::Value,
        }
        let (page, next_seq) = page(&context.signer.log.store, context.run()?.number, self.from_seq, self.limit)?;
        let own_event = |record: &Record| {
            let seen: Seen = serde_json::from_slice(&record.event).map_err(StoreError::from)?;
            let event_hash = Hash::of(&json::to_canonical(&seen).map_err(invalid)?);
            Ok(OwnEvent { run_seq: seen.run_seq, kind: seen.r#type, data: seen.data, event_hash })
        };
        Ok(OwnEvents { events: page.iter().map(own_event).collect::<Result<_>>()?, next_seq })
    }
}

fn page(store: &Store, run: u64, from_seq: u64, limit: Option<usize>) -> Result<(Vec<Record>, Option<u64>)> {
    let end = from_seq.saturating_add(limit.unwrap_or(LARGEST_PAGE).clamp(1, LARGEST_PAGE) as u64);
    let mut page = store.run_records(run, from_seq..end.saturating_add(1))?;
    let next_seq = page.pop_if(|record| record.run_seq == end).map(|_| end);
    Ok((page, next_seq))
}

fn read(store: &Store, run: &RunRow, record: &Record, with_content: bool) -> Result<ReadRecord, StoreError> {
    let event = record.parse()?;
    let content = match run.secret.filter(|_| with_content) {
        Some(secret) => store.content(record.seq)?.and_then(|sealed| secret.open(sealed)),
        None => None,
    };
    let key =
        event.facts().and_then(|facts| facts.effect).map(|effect| store.fact::<EffectKey>(&effect.key.to_string()));
    Ok(ReadRecord {
        content,
        idempotency_key: key.transpose()?.flatten().map(|key| key.summary.idempotency_key),
        event,
    })
}
