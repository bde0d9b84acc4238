//! TRAIL queries beside DuckDB and SQLite, and synced appends beside SQLite.

mod appends;
mod queries;

use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use sealtrail_sandbox::{Finished, Sandbox};
use serde_json::Value;

use super::Bench;
use crate::workspace::{python, root};

pub const BENCHES: &[Bench] =
    &[Bench { name: "trail/queries", run: queries::run }, Bench { name: "trail/appends", run: appends::run }];

/// Runs one job of `peers.py`.
pub(super) fn peer(sandbox: &Sandbox, arguments: &[&str]) -> Result<Value> {
    let mut command = sandbox.program(python(&["duckdb==2.0.1"])?.join("python"));
    Ok(answer(command.arg(root().join("xtask/src/bench/trail/peers.py")).args(arguments)))
}

fn answer(command: &mut Command) -> Value {
    Finished::of(command, b"").exits(0).json()
}

pub(super) fn seconds(value: &Value) -> Duration {
    Duration::from_secs_f64(value.as_f64().unwrap_or_default())
}
