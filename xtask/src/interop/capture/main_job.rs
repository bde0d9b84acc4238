//! The whole path: an unmodified client and server, a denial, the story, and evidence that two verifiers accept.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sealtrail_sandbox::Finished;
use serde_json::json;

use super::parts::{Node, follow, wrap};
use crate::workspace::{TRACEKIT, Workspace, python};

const CONTENT: &str = "blog:post:hello";

/// The demo and the whole path, with the program that a package installed.
pub fn of_installed(program: &Path) -> Result<()> {
    let workspace = Workspace { binary: program.to_owned(), full: false };
    workspace.sandbox().run(&["demo"]).exits(0);
    check(&workspace)
}

pub fn check(workspace: &Workspace) -> Result<()> {
    let (sandbox, node) = (workspace.sandbox(), Node::install()?);
    let (post, keys) = (sandbox.path("project/hello.md"), sandbox.write(".ssh/authorized_keys", "as it was"));
    let write = |path| {
        let context = json!({ "content_id": CONTENT, "requester": "interop" });
        json!({ "name": "write_file", "arguments": { "path": path, "content": "Hello", "_trail": context } })
    };
    // The server may write anywhere in the home, so only the proxy stands before the keys.
    let server = node.package("server-filesystem", &[&sandbox.path("").to_string_lossy()]);
    let plan =
        json!({ "command": wrap(&sandbox, &[], &server), "negotiate": true, "calls": [write(&post), write(&keys)] });
    let seen = follow(&sandbox, &node.script("client.mjs", &[]), &plan);
    ensure!(fs::read_to_string(post)? == "Hello" && fs::read_to_string(keys)? == "as it was");
    let denial = &seen["results"][1];
    ensure!(denial["isError"] == true && denial.to_string().contains("Remedy"), "{denial}");

    let story = sandbox.json(&["explain", CONTENT]);
    let (run, trail) = (&story["runs"][0], &story["trail"]);
    let told = json!([run["calls"][0]["status"], run["calls"][1]["decision"], trail[0]["action"], trail[1]["action"]]);
    ensure!(told == json!(["ok", "deny", "posted", "guarded"]), "{story}");
    ensure!(sandbox.json(&["runs"])["runs"].as_array().map(Vec::len) == Some(1), "the client's probe left a run");

    sandbox.run(&["export", run["run_id"].as_str().context("a run id")?, "-o", "run.tkb"]).exits(0);
    sandbox.run(&["trust", "-o", "trust.json"]).exits(0);
    sandbox.run(&["verify", "run.tkb", "--trust", "trust.json", "--strict"]).exits(0);
    let mut tracekit = sandbox.program(python(&[TRACEKIT])?.join("tracekit"));
    let verdict = Finished::of(tracekit.args(["verify", "run.tkb", "--trust", "trust.json"]), b"").exits(0).stdout;
    ensure!(verdict.split_whitespace().any(|word| word.trim_matches(['.', ':']) == "VERIFIED"), "{verdict}");
    Ok(())
}
