//! The time that `wrap` adds to a message, beside a direct one and beside Tracekit's MCP gateway.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use sealtrail_sandbox::Sandbox;
use serde_json::{Value, json};

use crate::bench::{Timings, figure, versus};
use crate::interop::capture::parts::{Process, plain_server, python_script, request, wrap};
use crate::workspace::{TRACEKIT, Workspace, python, root};

const CALLS: usize = 2000;
const PEER: &str = "Tracekit's gateway, unsynced";

/// Sends a request, and returns the response.
type Way = Box<dyn FnMut(&str) -> Result<String>>;

pub fn run(workspace: &Workspace) -> Result<()> {
    let sandbox = workspace.sandbox();
    let server = plain_server(&sandbox)?;
    let start = |words: &[String]| Process::start(&sandbox, words);
    let (mut direct, mut wrapped) = (stdio(start(&server)?), stdio(start(&wrap(&sandbox, &[], &server))?));
    let mut on_stdio =
        |what, repeats, body: &dyn Fn(usize) -> Value| added(what, [&mut direct, &mut wrapped], repeats, body);
    on_stdio("ping", CALLS, &|_| request("ping", &json!({})))?;
    on_stdio("tools/list, 190 new tools", 200, &|number| request("tools/list", &json!({ "edition": number })))?;
    on_stdio("tools/list, the same 190", 200, &|_| request("tools/list", &json!({ "edition": 0 })))?;
    on_stdio("tools/list, 3 tools", CALLS, &|_| request("tools/list", &json!({})))?;
    let plain = |_| call("echo", json!({}));
    let ours = on_stdio("tool call, decision and result synced", CALLS, &plain)?;
    let logged = |number| json!({ "_trail": { "content_id": format!("blog:post:{number}"), "requester": "bench" } });
    on_stdio("with a TRAIL entry, also synced", CALLS, &|number| call("echo", logged(number)))?;
    let keyed = |number| json!({ "_trail": { "idempotency_key": format!("k-{number}") } });
    on_stdio("with an idempotency key", CALLS, &|number| call("echo", keyed(number)))?;
    let page = crate::bench::generate_code(1 << 20);
    on_stdio("with 1 MiB of arguments", 20, &|_| call("echo", json!({ "page": page })))?;

    let mut listener = start(&wrap(&sandbox, &["--listen", "0"], &server))?;
    let listening = added("tool call, --listen", [&mut direct, &mut in_session(&listener.url()?)?], CALLS, &plain)?;
    let mut upstream = start(&python_script("plain_http.py")?)?;
    let url = upstream.url()?;
    let (mut by_http, mut dialer) = (http(&url, json!({})), stdio(start(&wrap(&sandbox, &["--url", &url], &[]))?));
    added("tool call, --url", [&mut by_http, &mut dialer], CALLS, &plain)?;
    let mut both = start(&wrap(&sandbox, &["--listen", "0", "--url", &url], &[]))?;
    let mut ways = [by_http, http(&both.url()?, json!({}))];
    added("tool call, --listen --url", ways.each_mut(), CALLS, &plain)?;
    added("ping, --listen --url", ways.each_mut(), CALLS, &|_| request("ping", &json!({})))?;

    let theirs = added_by_tracekit(&sandbox, &server, &mut direct)?;
    versus("added to a call", ours, PEER, theirs);
    versus("added to a call, with --listen", listening, PEER, theirs);
    Ok(())
}

/// Prints and returns by how much the second way's median is above the first's.
fn added(what: &str, ways: [&mut Way; 2], repeats: usize, body: &dyn Fn(usize) -> Value) -> Result<Duration> {
    let [direct, through] = ways.map(|way| {
        let time = |number| {
            let (body, started) = (body(number).to_string(), Instant::now());
            let (response, took) = (way(&body)?, started.elapsed());
            ensure!(
                response.contains(r#""result""#) && !response.replace(' ', "").contains(r#""isError":true"#),
                "{response}"
            );
            Ok(took)
        };
        (0..repeats).map(time).collect::<Result<_>>().map(Timings::new)
    });
    let (direct, through) = (direct?.median(), through?);
    let (added, p99) = (through.median().saturating_sub(direct), through.percentile(99));
    figure(what, format_args!("adds {added:.1?} to {direct:.1?} direct; p99 in all {p99:.1?}"));
    Ok(added)
}

/// At its best, which is on a new connection for each call.
fn added_by_tracekit(sandbox: &Sandbox, server: &[String], direct: &mut Way) -> Result<Duration> {
    let mut script = sandbox.program(python(&[TRACEKIT, "mcp==2.3.0"])?.join("python"));
    let mut gateway = Process::of(script.arg(root().join("xtask/src/bench/capture/tracekit_gateway.py")).args(server))?;
    let mut ready: Value = serde_json::from_str(&gateway.line()?)?;
    ready["headers"]["connection"] = json!("close");
    let mut through = http(ready["url"].as_str().context("its URL")?, ready["headers"].clone());
    let added = added(PEER, [direct, &mut through], CALLS / 4, &|_| call("shop__echo", json!({})));
    gateway.finish()?;
    added
}

fn call(name: &str, mut arguments: Value) -> Value {
    arguments["text"] = json!("A caption of ordinary length, with a link: https://blog.example/2027/hello");
    request("tools/call", &json!({ "name": name, "arguments": arguments }))
}

fn stdio(mut process: Process) -> Way {
    Box::new(move |body| process.exchange(body))
}

fn in_session(url: &str) -> Result<Way> {
    let greeted =
        ureq::post(url).content_type("application/json").send(request("initialize", &json!({})).to_string())?;
    let session = greeted.headers().get("mcp-session-id").context("a session")?.to_str()?;
    Ok(http(url, json!({ "mcp-session-id": session })))
}

fn http(url: &str, mut headers: Value) -> Way {
    let (agent, url) = (ureq::Agent::new_with_defaults(), url.to_owned());
    headers["content-type"] = json!("application/json");
    Box::new(move |body| {
        let headers = headers.as_object().into_iter().flatten();
        let post =
            headers.fold(agent.post(&url), |post, (name, value)| post.header(name, value.as_str().unwrap_or_default()));
        Ok(post.send(body)?.body_mut().read_to_string()?)
    })
}
