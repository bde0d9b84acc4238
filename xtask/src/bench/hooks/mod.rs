//! The Claude Code hook beside Tracekit's: a process before a call and one after it, both signers syncing.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::signer::running_tracekit;
use super::{Bench, Timings, figure, generate_code, versus};
use crate::workspace::{TRACEKIT, Workspace, python};

pub const BENCHES: &[Bench] = &[Bench { name: "hooks/tracekit", run: beside_tracekit }];

/// Each round times both, so that a busy moment counts against both.
const ROUNDS: usize = 21;
const OUR_CALLS_A_ROUND: usize = 5;

fn beside_tracekit(workspace: &Workspace) -> Result<()> {
    let sandbox = workspace.sandbox();
    let (_tracekit, socket) = running_tracekit(&sandbox)?;
    let python = python(&[TRACEKIT])?.join("python");
    let ours = |_: &str| sandbox.command(&["hook", "claude-code"]);
    let theirs = |event: &str| {
        let mut hook = sandbox.program(&python);
        hook.args(["-I", "-m", "tracekit.integrations.claude_code", event]);
        hook.env("TRACEKIT_SIGNER", &socket).env("TRACEKIT_RUNTIME_DIR", sandbox.path("tracekit-run"));
        hook
    };
    let mut calls = 0;
    let mut call = |hook: &dyn Fn(&str) -> Command, tool: &str, input: &serde_json::Value, output: &str| {
        calls += 1;
        let mut event = json!({
            "session_id": "bench", "cwd": sandbox.path("project"), "hook_event_name": "PreToolUse",
            "tool_name": tool, "tool_use_id": format!("toolu_{calls}"), "tool_input": input,
        });
        let before = time(hook("PreToolUse"), &event.to_string())?;
        (event["hook_event_name"], event["tool_response"]) = (json!("PostToolUse"), json!({ "stdout": output }));
        anyhow::Ok(before + time(hook("PostToolUse"), &event.to_string())?)
    };

    let command = json!({ "command": "cargo test --workspace | tail -5" });
    figure("first call, which starts the signer", format_args!("{:.2?}", call(&ours, "Bash", &command, "ok")?));
    let text = |kib: usize| generate_code(kib << 10);
    let file = json!({ "file_path": sandbox.path("project/big.rs"), "content": text(256) });
    for (what, tool, input, output) in [
        ("a command", "Bash", &command, "test result: ok".to_owned()),
        ("a command with 30 KiB of output", "Bash", &command, text(30)),
        ("writing a 256 KiB file", "Write", &file, "ok".to_owned()),
    ] {
        let (mut our_times, mut their_times) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            their_times.push(call(&theirs, tool, input, &output)?);
            for _ in 0..OUR_CALLS_A_ROUND {
                our_times.push(call(&ours, tool, input, &output)?);
            }
        }
        let [our_time, their_time] = [our_times, their_times].map(|times| Timings::new(times).median());
        versus(&format!("before and after {what}"), our_time, "Tracekit", their_time);
    }
    Ok(())
}

/// Of a hook that must permit or record without a word.
fn time(mut hook: Command, event: &str) -> Result<Duration> {
    let started = Instant::now();
    let mut child = hook.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    child.stdin.take().context("stdin is piped")?.write_all(event.as_bytes())?;
    let output = child.wait_with_output()?;
    let elapsed = started.elapsed();
    ensure!(output.status.success() && output.stdout.is_empty() && output.stderr.is_empty(), "{hook:?}: {output:?}");
    Ok(elapsed)
}
