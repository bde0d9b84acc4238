//! Lists runs and reads their records, however many there are.

use rayon::prelude::*;
use sealtrail_narrative::Record;
use sealtrail_narrative::words::name;
use sealtrail_protocol::messages::{Content, ListRuns, ReadRecord, ReadRecords, RunOutcome, RunSummary};
use sealtrail_protocol::{Client, ClientError};

/// Visits the runs that pass the filter, newest first, up to its `limit`. Gives whether that left some out.
pub fn each_run(signer: &Client, mut filter: ListRuns, mut visit: impl FnMut(RunSummary)) -> Result<bool, ClientError> {
    if !signer.may_have_records() {
        return Ok(false);
    }
    let mut wanted = filter.limit.unwrap_or(usize::MAX);
    while wanted > 0 {
        filter.limit = Some(wanted.min(u32::MAX as usize));
        let page = signer.call(&filter)?;
        wanted = wanted.saturating_sub(page.runs.len());
        page.runs.into_iter().for_each(&mut visit);
        match page.next {
            Some(next) => filter.before = Some(next),
            None => return Ok(false),
        }
    }
    Ok(true)
}

/// Every page of the answer.
pub(crate) fn records(signer: &Client, request: ReadRecords) -> Result<(Vec<Record>, RunSummary), ClientError> {
    let page_at = |from_seq| {
        let page = signer.call(&ReadRecords { from_seq, ..request.clone() })?;
        Ok::<_, ClientError>((page.records.into_iter().map(record).collect::<Vec<_>>(), page.next_seq, page.run))
    };
    let (mut read, mut next, mut run) = page_at(request.from_seq)?;
    // An excerpt's pages are uneven. Otherwise the first shows where each begins, and they are read side by side.
    let step = next.filter(|_| request.around.is_none()).map_or(u64::MAX, |next| next - request.from_seq);
    while let Some(start) = next {
        let starts: Vec<_> = (start..run.records.max(start + 1)).step_by(step as usize).collect();
        for (mut page, after, summary) in starts.into_par_iter().map(page_at).collect::<Result<Vec<_>, _>>()? {
            read.append(&mut page);
            (next, run) = (after, summary);
        }
    }
    Ok((read, run))
}

pub(crate) fn record(ReadRecord { position, mut event, content, idempotency_key }: ReadRecord) -> Record {
    // A story may span a fleet's logs, and only positions tell their records apart.
    event.seq = position;
    let text = |content: Content| match content.cut {
        true => serde_json::from_str::<String>(content.json.get()).unwrap_or_default() + "…",
        false => content.json.get().to_owned(),
    };
    Record { event, content: content.map(text), idempotency_key }
}

/// `ok`, or what went wrong: `2 failed, 1 denied`.
pub fn outcome(run: &RunSummary) -> String {
    let unknown = if run.has(RunOutcome::Unknown) { run.unknown } else { 0 };
    let counts = [(run.failed, "failed"), (run.denied, "denied"), (unknown, "unknown")];
    let counts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}"));
    let parts: Vec<_> = run.batch.map(|status| format!("batch {status}")).into_iter().chain(counts).collect();
    if parts.is_empty() { name(&run.outcome) } else { parts.join(", ") }
}
