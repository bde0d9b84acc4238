//! Takes new records into the index.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use sealtrail_evidence::batch::Status;
use sealtrail_evidence::event::{Body, Note, NoteRecord, Source};
use sealtrail_protocol::messages::{IdKind, RunState, RunSummary, part_of};

use super::keys::{concerns_whole_run, each_key};
use super::{Tables, WHOLE_RUN, batches, runs, summary};
use crate::store::{Record, RunNumber, Store, StoreError};

/// A step holds up readers, and its rows are in memory. It ends after the read that passes either bound.
const RECORDS_PER_STEP: u64 = 8192;
const IDS_PER_STEP: usize = 50_000;
const RECORDS_PER_READ: u64 = 128;

/// The rows of one step, in the order of their tables, which makes inserting them much faster.
#[derive(Default)]
struct Rows {
    ids: BTreeSet<(String, u8, u64, RunNumber)>,
    parts: BTreeSet<(RunNumber, String, u64)>,
    runs: HashMap<RunNumber, RunSummary>,
}

impl Tables {
    /// Takes one step in the log that it is furthest behind. False if it has every record.
    pub(super) fn advance(&mut self, store: &Store, sizes: &[u64]) -> Result<bool, StoreError> {
        let behind = store.logs().zip(self.sizes.iter().zip(sizes)).filter(|(_, (seen, size))| seen < size);
        let Some((log, (&seen, &log_size))) = behind.max_by_key(|(_, (seen, size))| **size - **seen) else {
            return Ok(false);
        };
        let (mut rows, mut size) = (Rows::default(), seen);
        while size < log_size.min(seen + RECORDS_PER_STEP) && rows.ids.len() < IDS_PER_STEP {
            let end = log_size.min(size + RECORDS_PER_READ);
            log.records(size..end)?.iter().try_for_each(|record| self.take(store, &mut rows, record))?;
            size = end;
        }
        let cursor = (log.number, size as i64, log.record(size - 1)?.hash().0);
        let transaction = self.connection.unchecked_transaction()?;
        self.insert(rows)?;
        transaction.execute("INSERT OR REPLACE INTO cursors VALUES (?, ?, ?)", cursor)?;
        transaction.commit()?;
        self.sizes[usize::from(log.number)] = size;
        Ok(true)
    }

    fn take(&self, store: &Store, rows: &mut Rows, record: &Record) -> Result<(), StoreError> {
        let (run, event) = (record.run, &record.parse()?);
        if event.run_seq == 0 {
            rows.runs.insert(run, summary::begin(run, event));
        }
        let own = self.summary_in(rows, run)?;
        summary::count(own, event);
        let has_new_version = summary::take_artifacts(own, event);
        if own.state == RunState::Closed && own.batch == Some(Status::Open) {
            own.batch = Some(batches::replay(store, run)?.coverage.tally().status);
        }
        // A scenario or a release lists the runs that were judged, and not those that hold the verdicts.
        let listed = match own.analyzes.as_ref().filter(|_| own.source == Source::Signer) {
            Some(judged) => store.run(&own.tenant, judged)?.map_or(run, |judged| judged.number),
            None => run,
        };
        if let Body::Note(NoteRecord { note: Note::Eval(eval), .. }) = &event.body {
            summary::count_eval(self.summary_in(rows, listed)?, eval);
        }
        each_key(event, &mut |kind, id| {
            let (seq, run) = match kind {
                IdKind::Scenario | IdKind::Release => (listed, listed),
                _ if kind.is_shared() => (run, run),
                _ => (record.position, run),
            };
            rows.ids.insert((id.to_owned(), kind as u8, seq, run));
        });
        let whole = (has_new_version || concerns_whole_run(event)).then_some(WHOLE_RUN);
        rows.parts.extend(part_of(event).into_iter().chain(whole).map(|part| (run, part.to_owned(), record.position)));
        Ok(())
    }

    fn summary_in<'a>(&self, rows: &'a mut Rows, run: RunNumber) -> Result<&'a mut RunSummary, StoreError> {
        Ok(match rows.runs.entry(run) {
            Entry::Occupied(summary) => summary.into_mut(),
            Entry::Vacant(absent) => absent.insert(self.run(run)?),
        })
    }

    fn insert(&self, rows: Rows) -> Result<(), StoreError> {
        let mut insert = self.connection.prepare_cached("INSERT OR IGNORE INTO ids VALUES (?, ?, ?, ?)")?;
        for (id, kind, seq, run) in rows.ids {
            insert.execute((id, kind, seq as i64, run as i64))?;
        }
        let mut insert = self.connection.prepare_cached("INSERT INTO parts VALUES (?, ?, ?)")?;
        for (run, part, seq) in rows.parts {
            insert.execute((run as i64, part, seq as i64))?;
        }
        let mut insert = self.connection.prepare_cached("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)")?;
        let mut add_tenant = self.connection.prepare_cached("INSERT OR IGNORE INTO tenants VALUES (?)")?;
        for (number, mut run) in rows.runs {
            run.outcome = run.worst();
            let (marks, summary) =
                (runs::marks(run.batch.is_some(), |outcome| run.has(outcome)), serde_json::to_string(&run)?);
            insert.execute((
                number as i64,
                &run.tenant,
                &*run.run_id,
                &run.started_at,
                &run.last_at,
                marks,
                summary,
            ))?;
            add_tenant.execute([&run.tenant])?;
        }
        Ok(())
    }
}
