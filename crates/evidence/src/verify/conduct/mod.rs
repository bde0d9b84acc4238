//! What a run's records say, once they are known to be the signer's: did the signer keep its own rules?

mod approvals;
mod batches;
mod calls;
mod holds;
mod signals;

use super::assurance::Grounds;
use super::findings::{Findings, counted};
use super::record::Record;
use super::{Place, Topic};
use crate::batch::{Coverage, Tally};

/// The state of one run.
#[derive(Default)]
pub(super) struct Conduct {
    calls: calls::Calls,
    approvals: approvals::Approvals,
    holds: holds::Holds,
    batch: batches::Batch,
}

/// How much was checked, over all runs.
#[derive(Default)]
pub(super) struct Totals {
    calls: usize,
    results: usize,
    approvals: usize,
    holds: usize,
    batches: Vec<Tally>,
}

impl Conduct {
    pub fn see(&mut self, record: &Record<'_>, totals: &mut Totals, grounds: &mut Grounds, findings: &mut Findings) {
        let outcomes =
            [(Topic::Approvals, self.approvals.see(record, &mut self.calls)), (Topic::Holds, self.holds.see(record))];
        for (topic, outcome) in outcomes {
            outcome.unwrap_or_else(|problem| findings.about(record, topic, problem));
        }
        self.batch.see(record).unwrap_or_else(|problem| findings.about(record, Topic::Batches, problem));
        self.calls.see(record, findings);
        signals::see(record, grounds, findings);
        totals.results += usize::from(record.kind == "tool.result");
        totals.approvals += usize::from(record.kind == "approval.request");
        totals.holds += usize::from(matches!(record.kind, "run.held" | "run.quarantined" | "constraint.added"));
    }

    pub fn finish(self, head: &Place, totals: &mut Totals, findings: &mut Findings) {
        totals.batches.extend(self.batch.coverage().map(Coverage::tally));
        if let Some(shortfall) = self.batch.coverage().and_then(Coverage::shortfall) {
            findings.add(Topic::IncompleteBatches, format_args!("batch {} is {shortfall}", head.run_id));
        }
        totals.calls += self.calls.finish(&head.run_id, findings);
        self.holds.finish().unwrap_or_else(|problem| findings.at(head.clone(), Topic::Holds, problem));
    }
}

impl Totals {
    pub fn report(&self, findings: &mut Findings) {
        if self.calls > 0 {
            let (calls, results) = (counted(self.calls, "call"), counted(self.results, "result"));
            findings.pass(Topic::Calls, format_args!("{calls} and {results}, each checked against its decision"));
        }
        if self.approvals > 0 {
            let approvals = counted(self.approvals, "approval");
            findings.pass(Topic::Approvals, format_args!("{approvals}, each bound to its call and used at most once"));
        }
        if self.holds > 0 {
            findings.pass(Topic::Holds, format_args!("{}, each honoured", counted(self.holds, "hold")));
        }
        match self.batches[..] {
            [] => {}
            [only] => findings.pass(Topic::Batches, format_args!("recomputed from its records as {only}")),
            _ => findings
                .pass(Topic::Batches, format_args!("{} batches, each recomputed from its records", self.batches.len())),
        }
    }
}
