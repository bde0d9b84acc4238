//! One caller for each way into Sealtrail.

use anyhow::{Result, ensure};
use rustix::process::Signal;
use sealtrail_protocol::{new_id, random};
use sealtrail_sandbox::{Finished, Sandbox, Stub, Wire};
use serde_json::json;

use crate::interop::capture::parts::{Process, plain_server, wrap};
use crate::interop::gateway::{self, SAMPLES};
use crate::interop::sdk::{install_npm_package, install_wheel};
use crate::workspace::{root, signal};

const PYTHON: &str = "import sys, sealtrail
with sealtrail.Client().register_run('python') as run:
    for line in sys.stdin:
        try: print(run.call('lookup', {'order': line}, lambda: 'done'), flush=True)
        except sealtrail.SealtrailError: print('refused', flush=True)";
const TYPESCRIPT: &str = "import { instrument } from 'sealtrail';
import { createInterface } from 'node:readline';
const { run } = await instrument({ agent: 'typescript' });
for await (const order of createInterface(process.stdin))
  console.log(await run.call('lookup', { order }, async () => 'done').catch(() => 'refused'));";

pub struct Lane<'a> {
    pub name: &'static str,
    /// Of a process that must last to the end.
    pub pid: Option<u64>,
    pub call: Box<dyn FnMut() -> Result<()> + Send + 'a>,
}

pub fn all(sandbox: &Sandbox) -> Result<Vec<Lane<'_>>> {
    install_npm_package(sandbox)?;
    let python = Process::of(sandbox.program(install_wheel(sandbox)?.join("python")).args(["-c", PYTHON]))?;
    let node = Process::of(sandbox.program("node").args(["--input-type=module", "-e", TYPESCRIPT]))?;
    Ok(vec![
        lasting("wrap", proxy(sandbox)?, tool_call),
        lasting("Python", python, || new_id("order")),
        lasting("TypeScript", node, || new_id("order")),
        killed_proxy(sandbox)?,
        hooks(sandbox),
        model_calls(sandbox)?,
    ])
}

fn lasting(name: &'static str, mut process: Process, line: fn() -> String) -> Lane<'static> {
    Lane { name, pid: Some(process.child.id().into()), call: Box::new(move || is_done(&process.exchange(&line())?)) }
}

fn is_done(answer: &str) -> Result<()> {
    ensure!(answer.contains("done"), "{answer}");
    Ok(())
}

fn proxy(sandbox: &Sandbox) -> Result<Process> {
    Process::start(sandbox, &wrap(sandbox, &[], &plain_server(sandbox)?))
}

fn tool_call() -> String {
    let context = json!({ "content_id": format!("blog:post:{}", new_id("p")), "requester": "soak", "idempotency_key": new_id("k") });
    let params = json!({ "name": "echo", "arguments": { "_trail": context } });
    crate::interop::capture::parts::request("tools/call", &params).to_string()
}

fn killed_proxy(sandbox: &Sandbox) -> Result<Lane<'_>> {
    let mut process = proxy(sandbox)?;
    let call = move || {
        let (pid, [dice, moment]) = (process.child.id(), random());
        let answer = std::thread::scope(|scope| {
            if dice == 0 {
                scope.spawn(move || {
                    std::thread::sleep(std::time::Duration::from_micros(u64::from(moment) * 10));
                    signal(pid, Signal::KILL)
                });
            }
            process.exchange(&tool_call())
        });
        if dice == 0 {
            process = proxy(sandbox)?;
        }
        is_done(&answer?)
    };
    Ok(Lane { name: "wrap, killed", pid: None, call: Box::new(call) })
}

fn hooks(sandbox: &Sandbox) -> Lane<'_> {
    let call = move || {
        let mut event = json!({
            "session_id": "soak", "cwd": sandbox.path("project"), "tool_name": "Bash", "tool_use_id": new_id("toolu"),
            "tool_input": { "command": "cargo test | tail -5" }, "tool_response": { "stdout": "ok" },
        });
        ["PreToolUse", "PostToolUse"].into_iter().try_for_each(|name| {
            event["hook_event_name"] = json!(name);
            let hook = Finished::of(&mut sandbox.command(&["hook", "claude-code"]), event.to_string().as_bytes());
            ensure!(hook.code == Some(0) && hook.stdout.is_empty(), "{hook:?}");
            Ok(())
        })
    };
    Lane { name: "hooks", pid: None, call: Box::new(call) }
}

fn model_calls(sandbox: &Sandbox) -> Result<Lane<'static>> {
    let answer = std::fs::read(root().join(SAMPLES).join("chat.json"))?;
    let provider =
        Stub::bind().serve(move |_, wire| wire.send_whole("HTTP/1.1 200 OK\ncontent-type: application/json", &answer));
    let gateway = gateway::start(sandbox, &provider)?;
    let pid = Some(gateway.child.id().into());
    let call = move || {
        let (mut wire, post) = (Wire::connect(gateway.url())?, "POST /v1/chat/completions HTTP/1.1\nhost: localhost");
        wire.send_whole(
            post,
            json!({ "model": "small", "messages": [{ "role": "user", "content": new_id("q") }] }).to_string(),
        )?;
        ensure!(wire.message()?.subject() == "200");
        Ok(())
    };
    Ok(Lane { name: "gateway", pid, call: Box::new(call) })
}
