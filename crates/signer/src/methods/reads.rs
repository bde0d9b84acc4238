//! Reads of a run's records, limited to the caller's tenant.

use std::collections::BTreeSet;

use memchr::memmem;
use sealtrail_evidence::event::{Body, Source};
use sealtrail_evidence::{Hash, args_digest, json};
use sealtrail_protocol::frame::invalid;
use sealtrail_protocol::messages::{
    AskAndCall, CompareArguments, Compared, Content, OwnEvent, OwnEvents, ReadOwnRun, ReadRecord, ReadRecords, Records,
    RunSummary, part_of,
};
use sealtrail_protocol::request;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::effects::EffectKey;
use super::{AGENTS, Context, Method, READERS, Serve, method};
use crate::Result;
use crate::access::Role;
use crate::index::{Tables, WHOLE_RUN};
use crate::store::{Record, RunRow, Store, StoreError};

pub const METHODS: &[Method] = &[method::<ReadAsStored>(), method::<CompareArguments>(), method::<ReadOwnRun>()];

const LARGEST_PAGE: usize = 1000;
/// A batch's records are large, and a page must fit a frame.
const LARGEST_PAGE_OF_A_BATCH: usize = 50;
/// A run of no more calls and model calls than this is always read whole.
const SHORT_RUN: u64 = 20;

/// [`ReadRecords`], answered with each event's stored text. Parsing it here would be most of the work.
#[derive(Deserialize, Serialize)]
#[serde(transparent)]
struct ReadAsStored(ReadRecords);

request!(ReadAsStored => Records<Box<RawValue>>, "records", Signer);

impl Serve for ReadAsStored {
    const ROLES: &[Role] = READERS;

    fn serve(self, context: &Context<'_>) -> Result<Self::Reply> {
        let (request, store) = (self.0, &context.signer.log.store);
        let run = context.signer.log.find_run(context.caller, request.tenant.as_deref(), &request.run)?;
        let tables = context.signer.index.caught_up(store)?;
        let summary = tables.run(run.number)?;
        let excerpt =
            request.around.as_ref().filter(|_| is_long(&summary)).map(|seqs| excerpt(store, &tables, &run, seqs));
        drop(tables);
        let limit = request.limit.into_iter().chain(summary.batch.map(|_| LARGEST_PAGE_OF_A_BATCH)).min();
        let (page, next_seq) = match excerpt.transpose()? {
            Some(seqs) => page_of_excerpt(store, &run, seqs, request.from_seq)?,
            None => page(store, run.number, request.from_seq, limit)?,
        };
        let mut contents = store.contents_of(if request.with_content { &page } else { &[] });
        let read = |record: &Record| {
            let sealed = contents.next().transpose()?.flatten();
            let content = run.secret.zip(sealed).and_then(|(secret, sealed)| secret.open(sealed));
            Ok(ReadRecord {
                position: record.position,
                content: content.and_then(|content| cut(content, request.content_bytes.unwrap_or(usize::MAX))),
                idempotency_key: idempotency_key(store, record)?,
                event: serde_json::from_slice(&record.event)?,
            })
        };
        let records = page.iter().map(read).collect::<Result<_, StoreError>>()?;
        Ok(Records { run: summary, records, next_seq })
    }
}

impl Serve for CompareArguments {
    const ROLES: &[Role] = READERS;

    fn serve(self, context: &Context<'_>) -> Result<Compared> {
        Ok(Compared { same: self.pairs.iter().map(|pair| same_arguments(context, pair)).collect() })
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

fn is_long(run: &RunSummary) -> bool {
    run.batch.is_none() && run.calls + run.measures.model_failures.n > SHORT_RUN
}

/// The `seq`s of what concerns the whole run and of `around`, with the rest of any call that they are part of.
fn excerpt(store: &Store, tables: &Tables, run: &RunRow, around: &[u64]) -> Result<BTreeSet<u64>, StoreError> {
    let mut seqs = BTreeSet::new();
    for seq in tables.part(run.number, WHOLE_RUN)?.into_iter().chain(around.iter().copied()) {
        if !seqs.contains(&seq)
            && let Some(record) = store.record_at(seq)?.filter(|found| found.run == run.number)
        {
            seqs.insert(seq);
            seqs.extend(
                part_of(&record.parse()?).map(|part| tables.part(run.number, part)).transpose()?.unwrap_or_default(),
            );
        }
    }
    Ok(seqs)
}

fn page_of_excerpt(
    store: &Store,
    run: &RunRow,
    seqs: BTreeSet<u64>,
    from_seq: u64,
) -> Result<(Vec<Record>, Option<u64>)> {
    let first = store.run_records(run.number, from_seq..from_seq.saturating_add(1))?.pop();
    let seqs = seqs.range(first.map_or(u64::MAX, |first| first.position)..).take(LARGEST_PAGE + 1);
    let mut page = seqs.map(|&seq| store.record(seq)).collect::<Result<Vec<_>, _>>()?;
    let next_seq = (page.len() > LARGEST_PAGE).then(|| page.pop()).flatten().map(|next| next.run_seq);
    Ok((page, next_seq))
}

fn idempotency_key(store: &Store, record: &Record) -> Result<Option<String>, StoreError> {
    let event = memmem::find(&record.event, br#""effect":"#).map(|_| record.parse()).transpose()?;
    let Some(effect) = event.as_ref().and_then(|event| event.facts()?.effect) else { return Ok(None) };
    Ok(store.fact::<EffectKey>(&effect.key.to_string())?.map(|key| key.summary.idempotency_key))
}

fn content(store: &Store, run: &RunRow, record: &Record) -> Result<Option<Content>, StoreError> {
    let Some(secret) = run.secret else { return Ok(None) };
    Ok(store.content(record.position)?.and_then(|sealed| secret.open(sealed)))
}

fn cut(content: Content, most_bytes: usize) -> Option<Content> {
    let json = content.json.get();
    if json.len() <= most_bytes {
        return Some(content);
    }
    let text = if content.cut { serde_json::from_str(json).ok()? } else { json.to_owned() };
    Some(Content { json: to_raw_value(&text[..text.floor_char_boundary(most_bytes)]).ok()?, cut: true, ..content })
}

/// `None` wherever the records, the salts or the content that this needs are not there for the caller.
fn same_arguments(context: &Context<'_>, pair: &AskAndCall) -> Option<bool> {
    let store = &context.signer.log.store;
    let open = |seq: u64| {
        let record = store.record_at(seq).ok()??;
        let run = store.run_numbered(record.run).ok().filter(|run| context.caller.sees(&run.tenant))?;
        Some((record.parse().ok()?, run, record))
    };
    let ((asked, asking_run, _), (gated, gating_run, record)) = (open(pair.asked_seq)?, open(pair.gated_seq)?);
    let (Body::Model(exchange), Body::Decision(decided)) = (&asked.body, &gated.body) else { return None };
    let ask = exchange.tool_uses.iter().find(|ask| ask.id == pair.id && ask.id == decided.tool_use_id)?;
    let given = ask.args_commitment?;
    // Then the two commitments have one salt and one tool name, and can be compared as they are.
    if asking_run.number == gating_run.number && ask.name == decided.tool && gated.attempt.unwrap_or_default() == 0 {
        return Some(given == gated.args_commitment?);
    }
    let facts = gated.facts().cloned().unwrap_or_default();
    let args = content(store, &gating_run, &record).ok()?.filter(|args| !args.cut && facts.redacted_args.is_none())?;
    let is_same =
        given == asking_run.secret?.commit_args(&ask.id, 0, &args_digest(&ask.name, args.json.get().as_bytes()));
    // The proxy takes `_trail` out of what the model gave.
    (is_same || gated.source != Source::Proxy || facts.content_id.is_none()).then_some(is_same)
}
