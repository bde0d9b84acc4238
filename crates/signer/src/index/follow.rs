//! Takes new records into the index.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use sealtrail_evidence::event::{Body, Decision, Event};
use sealtrail_protocol::messages::{IdKind, RunState, RunSummary};

use super::Tables;
use crate::store::{Store, StoreError};

const RECORDS_PER_STEP: u64 = 4096;

impl Tables {
    pub(super) fn advance(&mut self, store: &Store, log_size: u64) -> Result<(), StoreError> {
        let size = log_size.min(self.size + RECORDS_PER_STEP);
        let transaction = self.connection.unchecked_transaction()?;
        let mut summaries = HashMap::new();
        let mut insert = transaction.prepare_cached("INSERT OR IGNORE INTO ids VALUES (?, ?, ?, ?)")?;
        for record in store.records(self.size..size)? {
            let event = record.parse()?;
            each_id(&event, |kind, id| {
                insert.execute((id, record.run as i64, record.run_seq as i64, kind as u8)).map(drop)
            })?;
            let summary = match summaries.entry(record.run) {
                Entry::Occupied(summary) => summary.into_mut(),
                Entry::Vacant(absent) => {
                    absent.insert(if event.run_seq == 0 { begin(&event) } else { self.run(record.run)? })
                }
            };
            count(summary, &event);
        }
        drop(insert);
        for (number, summary) in &summaries {
            let row = (*number as i64, &summary.tenant, &*summary.run_id, serde_json::to_string(summary)?);
            transaction.prepare_cached("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?)")?.execute(row)?;
        }
        transaction.execute("UPDATE cursor SET size = ?, head = ?", (size as i64, store.record(size - 1)?.hash().0))?;
        transaction.commit()?;
        self.size = size;
        Ok(())
    }
}

fn each_id(event: &Event, mut visit: impl FnMut(IdKind, &str) -> rusqlite::Result<()>) -> rusqlite::Result<()> {
    match &event.body {
        Body::RunRegistered(run) => {
            visit(IdKind::Run, &event.run_id)?;
            run.parent_run.iter().chain(&run.analyzes).try_for_each(|other| visit(IdKind::RelatedRun, other))?;
        }
        Body::Decision(decided) => {
            visit(IdKind::Call, &decided.tool_use_id)?;
            visit(IdKind::Decision, &decided.decision_id)?;
        }
        Body::ApprovalRequest(request) => visit(IdKind::Approval, &request.approval_id)?,
        _ => {}
    }
    let Some(facts) = event.facts() else { return Ok(()) };
    facts.continues.iter().try_for_each(|run| visit(IdKind::RelatedRun, run))?;
    facts.content_id.iter().try_for_each(|id| visit(IdKind::Content, id))?;
    facts.trace_id.iter().try_for_each(|id| visit(IdKind::Trace, id))?;
    facts.entries.iter().try_for_each(|entry| visit(IdKind::Entry, &entry.entry_id))?;
    facts.effect.iter().try_for_each(|effect| visit(IdKind::Effect, &effect.key.to_string()))
}

fn begin(first: &Event) -> RunSummary {
    RunSummary {
        run_id: first.run_id.clone(),
        tenant: first.tenant.clone(),
        agent: first.agent_id.clone(),
        principal: first.principal.clone(),
        source: first.source,
        started_at: first.ts.clone(),
        ..RunSummary::default()
    }
}

fn count(summary: &mut RunSummary, event: &Event) {
    summary.records += 1;
    summary.last_at.clone_from(&event.ts);
    summary.artifacts.extend(event.facts().into_iter().flat_map(|facts| facts.artifacts.clone()));
    match &event.body {
        Body::Decision(decided) => {
            summary.calls += 1;
            summary.denied += u64::from(decided.decision == Decision::Deny);
        }
        Body::Result(result) => summary.failed += u64::from(!result.ok),
        Body::RunClosing { .. } => summary.state = RunState::Closing,
        Body::RunFinal { .. } => summary.state = RunState::Closed,
        _ => {}
    }
}
