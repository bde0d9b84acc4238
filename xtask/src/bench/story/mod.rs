//! `explain` beside one indexed lookup by `sqlite3`, a batch of a million items, and `batch run` beside GNU parallel.

mod batches;
pub mod explain;

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::Bench;

pub const BENCHES: &[Bench] = &[
    Bench { name: "story/explain", run: explain::run },
    Bench { name: "story/batch", run: batches::in_bulk },
    Bench { name: "story/batch-run", run: batches::beside_parallel },
];

fn silently(command: &mut Command) -> Result<()> {
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status();
    let status = status.with_context(|| format!("cannot start {:?}; install it", command.get_program()))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}
