//! Fails or kills the signer at each of its writes and syncs in turn, under a client that resends.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use sealtrail_sandbox::{Listening, Rpc, Sandbox, merged};
use serde_json::{Value, json};

use crate::bench::figure;
use crate::workspace::{self, Workspace, root};

const MODES: [&str; 4] = ["kill", "error", "persisted", "full"];
/// Fewer would mean that the library was not preloaded.
const FEWEST_FAULT_POINTS: u32 = 50;
/// Without `--full`, each mode strikes every third operation.
const SAMPLED_STRIDE: u32 = 3;

struct Trial<'a> {
    sandbox: &'a Sandbox,
    signer: Option<Listening>,
    requests: u32,
    was_struck: bool,
}

pub fn check(workspace: &Workspace) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let library = folder.path().join("faulty_disk.so");
    workspace::run(
        Command::new("cc")
            .args(["-shared", "-fPIC", "-o"])
            .arg(&library)
            .arg(root().join("xtask/src/interop/signer/faulty_disk.c")),
    )?;
    let stride = if workspace.full { 1 } else { SAMPLED_STRIDE };
    for (first, mode) in (0..).zip(MODES) {
        let (mut at, mut survived) = (1 + first % stride, 0);
        while trial(&workspace.sandbox(), &library, mode, at)
            .with_context(|| format!("with `{mode}` at operation {at}"))?
        {
            (at, survived) = (at + stride, survived + 1);
        }
        ensure!(at > FEWEST_FAULT_POINTS, "only {at} operations were seen");
        figure(&format!("fault points survived: {mode}"), survived);
    }
    Ok(())
}

/// False once `at` is past the last operation of the scenario.
fn trial(sandbox: &Sandbox, library: &Path, mode: &str, at: u32) -> Result<bool> {
    sandbox.write("sealtrail/policy.toml", "[[rule]]\nid = 'pay'\ntool = 'pay'\ndecision = 'ask'\n");
    let mut faulty = serve(sandbox);
    faulty
        .env("LD_PRELOAD", library)
        .env("FAULT_MODE", mode)
        .env("FAULT_AT", at.to_string())
        .env("FAULT_FILE", sandbox.path("struck"));
    let mut trial = Trial { sandbox, signer: Listening::start(&mut faulty), requests: 0, was_struck: false };

    let registered = trial.send(json!({ "method": "register_run", "agent": { "name": "payer" } }))?;
    let run = json!({ "run_id": registered["run_id"], "run_token": registered["run_token"] });
    let pay = merged(
        &run,
        json!({ "method": "gate", "tool_call_id": "c", "tool": "pay", "args": { "eur": 12 }, "once": { "key": "k" } }),
    );
    let asked = trial.send(pay.clone())?;
    trial.send(
        json!({ "method": "approval_decide", "approval_id": asked["approval"]["approval_id"], "decision": "approve" }),
    )?;
    ensure!(trial.send(pay.clone())?["decision"] == "allow", "the approved call was not allowed");
    ensure!(trial.send(pay.clone())?["decision"] == "deny", "the call was allowed twice");
    let read = merged(&run, json!({ "method": "read" }));
    let seen = trial.send(read.clone())?;
    trial.send(merged(&run, json!({ "method": "settle", "decision_id": asked["decision_id"], "outcome": "ok" })))?;

    // What was acknowledged must be there after one more crash, whatever the fault left in the journal.
    trial.signer = None;
    let events = trial.send(read)?["events"].as_array().cloned().unwrap_or_default();
    let types: Vec<_> = events.iter().map(|event| event["type"].clone()).collect();
    let expected = [
        "run.registered",
        "policy.decision",
        "approval.request",
        "approval",
        "approval.consumed",
        "policy.decision",
        "tool.result",
    ];
    ensure!(types == expected, "the run holds {types:?}");
    ensure!(seen["events"].as_array().is_some_and(|seen| events.starts_with(seen)), "the log forked");
    sandbox.run(&["signer", "fsck"]).exits(0);
    Ok(trial.was_struck || sandbox.path("struck").exists())
}

impl Trial<'_> {
    /// Resends with the same request id until it is answered. Only a signer that died is started again.
    fn send(&mut self, request: Value) -> Result<Value> {
        self.requests += 1;
        let request = merged(&request, json!({ "request_id": format!("r{}", self.requests) }));
        for attempt in 0..6 {
            if self.signer.is_none() {
                self.signer =
                    Some(Listening::start(&mut serve(self.sandbox)).context("the signer does not start again")?);
            }
            match Rpc::connect(self.sandbox.socket()).and_then(|mut rpc| rpc.call(&request)) {
                Ok(reply) if reply["error"].is_null() => return Ok(reply),
                Ok(reply) if reply["error"]["code"] != "unavailable" => bail!("{request} got {reply}"),
                // The disk stays full for a few attempts.
                Ok(_) if attempt == 2 => self.was_struck |= std::fs::remove_file(self.sandbox.path("struck")).is_ok(),
                Ok(_) => {}
                Err(_) => self.signer = None,
            }
        }
        bail!("service did not resume for {request}")
    }
}

fn serve(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command(&["--json", "signer", "serve"]);
    command.stderr(Stdio::null());
    command
}
