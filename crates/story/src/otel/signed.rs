//! Finds what the signed log has gained since the last export.

use std::collections::{BTreeMap, HashSet};

use sealtrail_evidence::event::RunId;
use sealtrail_narrative::{Record, Run, State};
use sealtrail_protocol::messages::{ListRuns, ReadRecords};
use sealtrail_protocol::{Client, ErrorCode};
use serde::{Deserialize, Serialize};

use super::Error;
use super::entries::Spans;
use super::otlp::Span;
use super::runs::{self, Surroundings};
use crate::runs::{each_run, records};

/// How far the signed log has been exported. The default is its beginning.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct RunCursor {
    /// The newest run that was visited, with its `seq`.
    newest: Option<(u64, RunId)>,
    /// The runs that may still grow, by their `seq`.
    open: BTreeMap<u64, Visited>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Visited {
    tenant: String,
    run_id: RunId,
    /// What had ended within this many records has been exported.
    records: usize,
}

pub struct SignedSpans<'a> {
    pub signer: &'a Client,
    pub entries: &'a Spans<'a>,
    /// Also give the runs and calls that have not ended.
    pub as_they_stand: bool,
}

impl SignedSpans<'_> {
    /// The runs that were open last time and those begun since, oldest first.
    pub fn due(&self, cursor: &mut RunCursor) -> Result<BTreeMap<u64, Visited>, Error> {
        let after = cursor.newest.as_ref().map(|(seq, _)| seq.saturating_sub(1));
        let mut due = BTreeMap::new();
        each_run(self.signer, ListRuns { all: true, after, ..ListRuns::default() }, |run| {
            due.insert(run.seq, Visited { tenant: run.tenant, run_id: run.run_id, records: 0 });
        })?;
        // Another signer, or a restored store, has other runs at these places.
        if let Some((seq, run_id)) = &cursor.newest
            && due.remove(seq).is_none_or(|found| found.run_id != *run_id)
        {
            *cursor = RunCursor::default();
            return self.due(cursor);
        }
        due.extend(cursor.open.clone());
        Ok(due)
    }

    /// The spans of this run that were not given before. Moves the cursor past them.
    pub fn visit(&self, seq: u64, visited: Visited, cursor: &mut RunCursor) -> Result<Vec<(String, Span)>, Error> {
        let records = self.records(&visited)?;
        if cursor.newest.as_ref().is_none_or(|(newest, _)| *newest < seq) {
            cursor.newest = Some((seq, visited.run_id.clone()));
        }
        let Some(run) = Run::from_records(&records) else { return Ok(Vec::new()) };
        let around = self.surroundings(&run)?;
        let earlier = records.get(..visited.records).and_then(Run::from_records);
        let earlier = earlier.iter().flat_map(|earlier| runs::spans(earlier, &around, false));
        let given: HashSet<_> = earlier.map(|(_, span)| span.span_id).collect();
        let mut spans = runs::spans(&run, &around, self.as_they_stand);
        spans.retain(|(_, span)| !given.contains(&span.span_id));
        match run.state {
            State::Closed => cursor.open.remove(&seq),
            State::Open | State::Closing => cursor.open.insert(seq, Visited { records: records.len(), ..visited }),
        };
        Ok(spans)
    }

    /// None at all if it has not grown.
    fn records(&self, visited: &Visited) -> Result<Vec<Record>, Error> {
        let whole = reading(&visited.tenant, &visited.run_id);
        let probe = ReadRecords { from_seq: visited.records as u64, limit: Some(1), ..whole.clone() };
        let has_grown = visited.records == 0 || !self.signer.call(&probe)?.records.is_empty();
        Ok(if has_grown { records(self.signer, whole)?.0 } else { Vec::new() })
    }

    fn surroundings(&self, run: &Run) -> Result<Surroundings, Error> {
        let written = run.calls.iter().flat_map(|call| &call.entries).map(|link| link.entry_id.clone());
        let batch = run.batch_item.as_ref().map(|item| &item.run_id);
        let elder = if run.is_remark() { run.analyzes.as_ref() } else { run.parent.as_ref().or(batch) };
        Ok(Surroundings {
            traces_of_entries: self.entries.traces_of(written)?,
            elder: elder.map(|elder| self.beginning(&run.tenant, elder)).transpose()?.flatten(),
        })
    }

    /// A run as it was registered. A client may name a batch that does not exist.
    fn beginning(&self, tenant: &str, run: &RunId) -> Result<Option<Run>, Error> {
        let first = match self.signer.call(&ReadRecords { limit: Some(1), ..reading(tenant, run) }) {
            Err(error) if error.code() == Some(ErrorCode::UnknownRun) => return Ok(None),
            page => page?.records.pop(),
        };
        Ok(first.and_then(|first| Run::from_records(&[crate::runs::record(first)])))
    }
}

fn reading(tenant: &str, run: &RunId) -> ReadRecords {
    ReadRecords { run: run.to_string(), tenant: Some(tenant.to_owned()), ..ReadRecords::default() }
}
