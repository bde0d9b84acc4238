//! Interop checks: the default policy on other people's commands, and beside other guards.

mod peers;

use std::fs;

use anyhow::{Result, ensure};
use sealtrail_sandbox::Finished;
use serde_json::{Value, json};

use super::Check;
use crate::workspace::{Workspace, cargo, run, shared};

pub const CHECKS: &[Check] = &[
    Check { name: "policy/nl2bash", long: false, run: nl2bash },
    Check { name: "policy/accuracy", long: true, run: peers::accuracy },
    Check { name: "policy/fuzz", long: true, run: fuzz },
];

/// Shell one-liners collected by the authors of TellinaTool/nl2bash. They are only ever read, never run.
fn one_liners() -> Result<Vec<Value>> {
    let text = fs::read_to_string(shared("vectors/shell/nl2bash.txt")?)?;
    Ok(text.lines().map(shell_call).collect())
}

fn json_lines(calls: &[Value]) -> String {
    calls.iter().map(|call| format!("{call}\n")).collect()
}

fn shell_call(command: &str) -> Value {
    json!({"tool": "Bash", "args": {"command": command}, "cwd": "/home/dev/app"})
}

fn verdicts(workspace: &Workspace, calls: &[Value]) -> Result<Vec<Value>> {
    let sandbox = workspace.sandbox();
    let finished = Finished::of(&mut sandbox.command(&["policy", "check", "--json"]), json_lines(calls).as_bytes());
    let verdicts: Vec<Value> = finished.exits(0).stdout.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    ensure!(verdicts.len() == calls.len(), "{} calls got {} verdicts", calls.len(), verdicts.len());
    Ok(verdicts)
}

fn nl2bash(workspace: &Workspace) -> Result<()> {
    let verdicts = verdicts(workspace, &one_liners()?)?;
    let is_unreadable =
        |verdict: &&Value| verdict["rule_ids"].as_array().is_some_and(|ids| ids.contains(&json!("unreadable.call")));
    let (unreadable, total) = (verdicts.iter().filter(is_unreadable).count(), verdicts.len());
    println!("        {unreadable} of {total} are unreadable");
    ensure!(total > 12_000 && unreadable * 50 < total, "2% or more are unreadable");
    Ok(())
}

fn fuzz(_: &Workspace) -> Result<()> {
    run(cargo().args(["test", "--package", "sealtrail-policy", "mutated"]).env("SEALTRAIL_FUZZ_ROUNDS", "1000000"))
}
