//! Sealed batches: in bulk, and with a command for each item.

use std::fs;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use sealtrail_sandbox::{Finished, Sandbox};

use super::silently;
use crate::bench::{Timings, figure, versus};
use crate::conda::conda;
use crate::workspace::Workspace;

/// Runs a command, and prints its peak resident memory in KiB on standard error.
const WITH_PEAK: &str = "import resource, subprocess, sys
code = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(code)";

pub fn in_bulk(workspace: &Workspace) -> Result<()> {
    let (sandbox, items) = (workspace.sandbox(), 1_000_000);
    write_scope(&sandbox, items);
    let signer = sandbox.json(&["up"])["pid"].to_string();
    let step = |name: &str, arguments: &[&str]| {
        let (mut command, started) = (sandbox.program("python3"), Instant::now());
        let finished =
            Finished::of(command.args(["-c", WITH_PEAK]).arg(sandbox.binary()).arg("batch").args(arguments), b"")
                .exits(0);
        let peak = finished.stderr.trim().parse::<u64>().unwrap_or_default() >> 10;
        figure(&format!("{name} {items} items"), format_args!("{:.2?}, {peak} MiB", started.elapsed()));
        finished.stdout
    };
    let run = step("seal", &["seal", "--scope", "scope.txt"]);
    step("report", &["report", run.trim(), "--items", "scope.txt", "--completed"]);
    step("close", &["close", run.trim()]);
    // Waits for the index, whose memory counts too.
    sandbox.json(&["runs"]);
    let status =
        fs::read_to_string(format!("/proc/{signer}/status")).context("the signer's memory is read on Linux only")?;
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<u64>().ok());
    figure("the signer's peak", format_args!("{} MiB", peak.context("no peak")? >> 10));
    Ok(())
}

pub fn beside_parallel(workspace: &Workspace) -> Result<()> {
    let (sandbox, items) = (workspace.sandbox(), if workspace.full { 10_000 } else { 1000 });
    write_scope(&sandbox, items);
    sandbox.json(&["up"]);
    for jobs in ["1", "2", "8"] {
        let mut ours = sandbox.command(&["batch", "run", "--scope", "scope.txt", "--jobs", jobs, "--", "true", "{}"]);
        let mut theirs = sandbox.program(conda(&["parallel=20260922"])?.join("bin/parallel"));
        theirs.args(["--joblog", "jobs.log", "--arg-file", "scope.txt", "--jobs", jobs, "true", "{}"]);
        let time = |command: &mut Command| Timings::of(3, || silently(command)).map(|timings| timings.median());
        versus(&format!("{items} commands, {jobs} at a time"), time(&mut ours)?, "GNU parallel", time(&mut theirs)?);
        ensure!(
            fs::read_to_string(sandbox.path("project/jobs.log"))?.lines().count() == items + 1,
            "parallel skipped jobs"
        );
    }
    Ok(())
}

/// In no sorted order, which would flatter an index.
fn write_scope(sandbox: &Sandbox, items: usize) {
    let line = |number: usize| format!("services/s{}/src/module_{number}.rs\n", number * 7919 % 1000);
    sandbox.write("project/scope.txt", (0..items).map(line).collect::<String>());
}
