//! Benchmarks: export, verify and the page on a run of 20,003 records, beside Tracekit.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use sealtrail_sandbox::Finished;
use serde_json::Value;

use super::{Bench, figure, versus};
use crate::interop::evidence::{browser_in, python_in};
use crate::workspace::{Workspace, root};

pub const BENCHES: &[Bench] = &[Bench { name: "evidence/long-run", run: long_run }];

fn long_run(workspace: &Workspace) -> Result<()> {
    let sandbox = workspace.sandbox();
    let script = root().join("xtask/src/bench/evidence/speed.py");
    let figures = answer(python_in(&sandbox)?.arg(script).args(workspace.full.then_some("--full")));
    let (ours, theirs) = (&figures["ours"], &figures["theirs"]);
    compare("export (memory with the signer's)", &ours["export"], &theirs["export"]);
    compare("verify, each its own bundle", &ours["verify"], &theirs["verify"]);
    compare("verify, both Tracekit's bundle", &figures["ours_on_theirs"], &theirs["verify"]);
    for job in ["export", "verify"].into_iter().filter(|_| workspace.full) {
        let (large, usual) = (&figures["tenfold"][job], &ours[job]);
        let growth = number(&large["seconds"]) / number(&usual["seconds"]);
        figure(
            &format!("{job}, ten times the records"),
            format_args!("{growth:.1}x the time, {:.0} MiB", number(&large["mib"])),
        );
    }

    let mut browser = browser_in(&sandbox, "xtask/src/bench/evidence/page-speed.mjs")?;
    let page = answer(browser.args(["ours/run.tkb", "ours/run.json"].map(|name| sandbox.path(name))));
    versus(
        "the page, to its verdict",
        time(&page["verdict"]),
        "Tracekit's command",
        time(&theirs["verify"]["seconds"]),
    );
    figure("the page, to its story", format_args!("{:.2?}", time(&page["story"])));
    figure("the page, longest pause", format_args!("{:.0?}", time(&page["pause"])));
    Ok(())
}

fn compare(measure: &str, ours: &Value, theirs: &Value) {
    versus(measure, time(&ours["seconds"]), "Tracekit", time(&theirs["seconds"]));
    versus("  processor time of the command", time(&ours["cpu_seconds"]), "Tracekit", time(&theirs["cpu_seconds"]));
    let (ours, theirs) = (number(&ours["mib"]), number(&theirs["mib"]));
    figure("  peak memory", format_args!("{ours:.0} MiB, Tracekit {theirs:.0} MiB: {:.1}x", theirs / ours));
}

fn answer(command: &mut Command) -> Value {
    Finished::of(command, b"").exits(0).json()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(f64::NAN)
}

fn time(seconds: &Value) -> Duration {
    Duration::from_secs_f64(number(seconds))
}
