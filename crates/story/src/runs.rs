//! Lists runs, however many there are.

use sealtrail_protocol::messages::{ListRuns, RunSummary};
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
