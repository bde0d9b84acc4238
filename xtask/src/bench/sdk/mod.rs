//! The installed SDKs beside Tracekit's Python client, with both signers syncing, and their `Trail` beside DuckDB.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use sealtrail_sandbox::Finished;

use super::signer::running_tracekit;
use super::trail::{peer, seconds};
use super::{Bench, Timings, figure, versus};
use crate::interop::sdk::{install_npm_package, install_wheel};
use crate::workspace::{self, TRACEKIT, Workspace, python, root, script_in};

pub const BENCHES: &[Bench] = &[Bench { name: "sdk/calls", run }];

fn run(workspace: &Workspace) -> Result<()> {
    let sandbox = workspace.sandbox();
    let (_tracekit, socket) = running_tracekit(&sandbox)?;
    install_npm_package(&sandbox)?;
    super::generate_logs(&sandbox.path("project/many"), 1_000_000)?;
    // A `Trail` reads one log.
    let merge = "mkdir -p logs/all && cat many/*/trail.jsonl > logs/all/trail.jsonl && mv many/probes.json logs";
    workspace::run(sandbox.program("sh").args(["-c", merge]))?;
    let duckdb = seconds(&peer(&sandbox, &["table"])?["lookup"]["seconds"]);

    let timed = root().join("xtask/src/bench/sdk/timed.py");
    let median = |command: &mut Command| seconds(&Finished::of(command, b"").exits(0).json());
    let mut theirs = sandbox.program(python(&[TRACEKIT])?.join("python"));
    let theirs = median(theirs.arg(&timed).arg("tracekit").env("TRACEKIT_SIGNER", socket));
    for (language, interpreter, script) in [
        ("Python", install_wheel(&sandbox)?.join("python"), timed),
        ("TypeScript", workspace::node()?, script_in(&sandbox.path("project"), "xtask/src/bench/sdk/timed.mjs")?),
    ] {
        let job = |name: &str| -> Duration { median(sandbox.program(&interpreter).arg(&script).arg(name)) };
        versus(&format!("{language}: a gated call"), job("call"), "Tracekit", theirs);
        versus(&format!("{language}: a lookup in 1,000,000 entries"), job("lookup"), "DuckDB", duckdb);
        let imports = Timings::new((0..11).map(|_| job("import")).collect());
        figure(&format!("{language}: importing"), format_args!("{:.1?}", imports.median()));
    }
    Ok(())
}
