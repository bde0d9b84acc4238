//! Each official client, through `wrap`, on the official servers.

use std::fs;

use anyhow::{Result, ensure};
use sealtrail_sandbox::Sandbox;
use serde_json::{Value, json};

use super::parts::{HERE, Node, Process, follow, python_with_mcp, wrap};
use crate::workspace::{self, Workspace, cargo, installed, root};

/// Also each pairing of transports, in both eras.
pub fn typescript(workspace: &Workspace) -> Result<()> {
    let node = Node::install()?;
    let client = node.script("client.mjs", &[]);
    on_official_servers(workspace, &client)?;
    for (negotiate, tool) in [(true, "test_input_required_result_multi_round"), (false, "test_elicitation")] {
        let sandbox = workspace.sandbox();
        let mut fixture = Process::start(&sandbox, &node.script("fixture.mjs", &[]))?;
        let (url, on_stdio) = (fixture.url()?, node.script("fixture.mjs", &["--stdio"]));
        let mut logged = Vec::new();
        for (options, server) in [(vec!["--url", &url], &[][..]), (vec![], &on_stdio)] {
            let mut listener =
                Process::start(&sandbox, &wrap(&sandbox, &[&options[..], &["--listen", "0"]].concat(), server))?;
            for (key, way) in [("url", json!(listener.url()?)), ("command", json!(wrap(&sandbox, &options, server)))] {
                let calls = [call(tool, json!({ "message": "Who?" }))];
                let seen = follow(&sandbox, &client, &json!({ key: way, "negotiate": negotiate, "calls": calls }));
                logged.push("posted");
                ensure!(seen["results"][0]["isError"] != true && actions(&sandbox) == logged, "{way}: {seen}");
            }
        }
    }
    Ok(())
}

pub fn python(workspace: &Workspace) -> Result<()> {
    let client = [python_with_mcp()?, root().join(HERE).join("client.py")];
    on_official_servers(workspace, &client.map(|path| path.display().to_string()))
}

/// It is built apart, so that the workspace need not compile it.
pub fn rmcp(workspace: &Workspace) -> Result<()> {
    const MANIFEST: &str = r#"
        package = { name = "client", edition = "2024" }
        bin = [{ name = "client", path = "client.rs" }]
        profile.dev.debug = false
        workspace = {}
        [dependencies]
        rmcp = { version = "=3.17.1", default-features = false, features = ["client", "transport-child-process"] }
        serde_json = "1"
        tokio = { version = "1", features = ["macros", "process", "rt"] }"#;
    let source = include_str!("rmcp_client.rs");
    let folder =
        installed("rmcp", &[&sealtrail_evidence::Hash::of([MANIFEST, source].concat().as_bytes()).hex()], |folder| {
            fs::write(folder.join("Cargo.toml"), MANIFEST)?;
            fs::write(folder.join("client.rs"), source)?;
            workspace::run(cargo().args(["build", "--quiet", "--target-dir", "target"]).current_dir(folder))
        })?;
    on_official_servers(workspace, &[folder.join("target/debug/client").display().to_string()])
}

fn on_official_servers(workspace: &Workspace, client: &[String]) -> Result<()> {
    let (sandbox, node) = (workspace.sandbox(), Node::install()?);
    let through = |server: Vec<String>, calls: Value| {
        follow(&sandbox, client, &json!({ "command": wrap(&sandbox, &[], &server), "negotiate": true, "calls": calls }))
    };
    let everything = through(
        node.package("server-everything", &[]),
        json!([
            call("echo", json!({ "message": "é🍎" })),
            call("get-structured-content", json!({ "location": "Chicago" }))
        ]),
    );
    ensure!(everything["results"][0]["content"][0]["text"] == "Echo: é🍎", "{everything}");
    ensure!(everything["results"][1]["structuredContent"]["temperature"].is_number(), "{everything}");

    let (note, keys) = (sandbox.path("project/note.md"), sandbox.path(".ssh/authorized_keys"));
    let files = through(
        node.package("server-filesystem", &[&sandbox.path("").to_string_lossy()]),
        json!([
            call("write_file", json!({ "path": note, "content": "kept" })),
            call("write_file", json!({ "path": keys, "content": "key" })),
            call("read_text_file", json!({ "path": note })),
            { "name": "get_trail", "arguments": { "action": "posted" } },
        ]),
    );
    let results = &files["results"];
    let seen =
        json!([results[1]["isError"], results[2]["content"][0]["text"], results[3]["structuredContent"]["total"]]);
    ensure!(seen == json!([true, "kept", 1]) && files["tools"].to_string().contains("mark_trail"), "{files}");
    ensure!(actions(&sandbox) == ["fetched", "fetched", "posted", "guarded", "fetched"], "{:?}", actions(&sandbox));
    Ok(())
}

fn call(tool: &str, mut arguments: Value) -> Value {
    arguments["_trail"] = json!({ "content_id": "blog:post:7", "requester": "interop" });
    json!({ "name": tool, "arguments": arguments })
}

/// Oldest first.
fn actions(sandbox: &Sandbox) -> Vec<Value> {
    let page = sandbox.json(&["trail", "get"]);
    page["entries"].as_array().into_iter().flatten().rev().map(|entry| entry["action"].clone()).collect()
}
