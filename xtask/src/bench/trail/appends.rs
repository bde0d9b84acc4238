//! Synced appends through the library, which is built optimised as an example.

use anyhow::Result;

use super::{answer, peer, seconds};
use crate::bench::{Timings, versus};
use crate::workspace::{self, Workspace, cargo, target};

const ENTRIES: u32 = 2000;
const ROUNDS: usize = 7;

pub fn run(workspace: &Workspace) -> Result<()> {
    workspace::run(cargo().args(["build", "-q", "--release", "-p", "sealtrail-trail", "--example", "append_rate"]))?;
    let (mut one, mut eight, mut sqlite, mut bare) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    // In turns, as a disk's speed drifts.
    for _ in 0..ROUNDS {
        let (sandbox, count) = (workspace.sandbox(), ENTRIES.to_string());
        for (threads, samples) in [("1", &mut one), ("8", &mut eight)] {
            let mut command = sandbox.program(target().join("release/examples/append_rate"));
            samples.push(seconds(&answer(command.args([&format!("{threads}.jsonl"), threads, &count]))) / ENTRIES);
        }
        let peers = peer(&sandbox, &["appends", &count])?;
        sqlite.push(seconds(&peers["sqlite"]) / ENTRIES);
        bare.push(seconds(&peers["bare"]) / ENTRIES);
    }
    let [one, eight, sqlite, bare] = [one, eight, sqlite, bare].map(|samples| Timings::new(samples).median());
    versus("synced append, one writer", one, "SQLite", sqlite);
    versus("synced append, one writer", one, "a bare write and sync", bare);
    versus("synced append, eight threads", eight, "SQLite", sqlite);
    Ok(())
}
