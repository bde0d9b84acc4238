//! Reports outcomes in bulk, and reads a batch's coverage.

use schemars::JsonSchema;
use sealtrail_evidence::batch::{Bindings, Ended, Outcome, Report, Status, Tally};
use sealtrail_evidence::event::RunId;
use sealtrail_protocol::messages::{GetBatch, ReportBatch};
use sealtrail_protocol::{Client, ClientError};
use serde::Serialize;

use crate::seal::{ITEMS_A_REQUEST, owned};

#[derive(Debug, JsonSchema, Serialize)]
pub struct BatchStatus {
    pub run_id: RunId,
    pub status: Status,
    pub selected: u32,
    #[serde(flatten)]
    pub items: Report,
    pub bindings: Bindings,
    pub resumes: Option<RunId>,
    pub resumed_by: Option<RunId>,
    #[serde(skip)]
    pub tally: Tally,
}

/// Every item of the batch, by its outcome.
pub fn status(signer: &Client, run: &str) -> Result<BatchStatus, ClientError> {
    let mut items = Report::default();
    let mut request = GetBatch { run: run.to_owned(), from: Some(0) };
    loop {
        let page = signer.call(&request)?;
        items.append(page.items);
        request.from = page.next;
        if page.next.is_none() {
            let (bindings, resumes) = page.seal.map(|seal| (seal.bindings, seal.resumes)).unwrap_or_default();
            let (run_id, tally, resumed_by) = (page.run_id, page.tally, page.resumed_by);
            let Tally { status, selected, .. } = tally;
            return Ok(BatchStatus { run_id, status, selected, items, bindings, resumes, resumed_by, tally });
        }
    }
}

/// Gives these items one outcome or, with none, marks them started.
pub fn report(signer: &Client, run: &str, items: &[&str], outcome: Option<&Outcome>) -> Result<Tally, ClientError> {
    let mut tally = None;
    for items in items.chunks(ITEMS_A_REQUEST).map(owned) {
        let (started, ended) = match outcome {
            Some(outcome) => (Vec::new(), vec![Ended { outcome: outcome.clone(), items }]),
            None => (items, Vec::new()),
        };
        tally = Some(signer.call(&ReportBatch { run: run.to_owned(), started, ended })?);
    }
    tally.map_or_else(|| Ok(signer.call(&GetBatch { run: run.to_owned(), from: None })?.tally), Ok)
}
