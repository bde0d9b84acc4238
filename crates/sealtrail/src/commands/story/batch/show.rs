//! A batch's progress and status, for people.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use sealtrail_batch::{BatchStatus, Ending};
use sealtrail_evidence::batch::{Outcome as ItemOutcome, Status};
use sealtrail_narrative::words::{count, grouped};
use sealtrail_protocol::Client;
use sealtrail_protocol::messages::item_name;
use sealtrail_text::printable;

use crate::output::{Outcome, Output, answer};

const BETWEEN_PROGRESS_LINES: Duration = Duration::from_secs(2);
const MOST_NAMED: usize = 50;

/// Whole lines on standard error, since the commands write to the same terminal or log.
pub fn progress() -> impl FnMut(Ending) {
    let mut last_line = None::<Instant>;
    move |Ending { run_id, ended, tally }| {
        let done = format!("[{}/{}]", tally.selected - tally.pending, tally.selected);
        let failures = ended.iter().filter(|(_, outcome)| *outcome != ItemOutcome::Completed);
        let mut lines: Vec<_> =
            failures.map(|(item, outcome)| format!("{done} {} {outcome}", item_name(item))).collect();
        match last_line {
            None => lines.push(format!("Sealed {run_id}: {} to run.", count(tally.pending, "item"))),
            Some(last) if last.elapsed() > BETWEEN_PROGRESS_LINES => {
                lines.push(format!("{done} {} failed", tally.failed))
            }
            Some(_) => {}
        }
        for line in lines {
            last_line = Some(Instant::now());
            let _ = io::stderr().write_all(format!("{}\n", printable(&line)).as_bytes());
        }
    }
}

pub fn status(signer: &Client, run: &str, output: Output) -> Outcome {
    let status = sealtrail_batch::status(signer, run)?;
    output.print(&status, |out| write_status(out, &status))?;
    answer(status.status == Status::Complete)
}

fn write_status(out: &mut dyn Write, status: &BatchStatus) -> io::Result<()> {
    let BatchStatus { run_id, tally, items, .. } = status;
    writeln!(out, "Batch {run_id} is {tally}.")?;
    let failed = items.failed.iter().map(|failed| format!("failed   {} ({})", failed.item, failed.failure));
    let waived = items.waived.iter().map(|waived| format!("waived   {} ({})", waived.item, waived.reason));
    let mut lines = failed.chain(waived).chain(items.pending.iter().map(|item| format!("pending  {item}")));
    lines.by_ref().take(MOST_NAMED).try_for_each(|line| writeln!(out, "  {}", printable(&line)))?;
    if let rest @ 1.. = lines.count() {
        writeln!(out, "  and {} more, which `--json` names", grouped(rest as u64))?;
    }
    let may_have_acted = items.failed.iter().any(|failed| failed.failure.interrupted);
    match (&status.resumed_by, tally.status) {
        (Some(later), _) => writeln!(out, "It was resumed as {later}."),
        (None, Status::Partial | Status::Failed) if may_have_acted => writeln!(
            out,
            "To go on, run it again with `--resume {run_id}`. Add `--retry-interrupted` to redo what may have acted."
        ),
        (None, Status::Partial | Status::Failed) => writeln!(out, "To go on, run it again with `--resume {run_id}`."),
        (None, _) => Ok(()),
    }
}
