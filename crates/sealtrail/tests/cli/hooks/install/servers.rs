//! The server entries that `install` writes, and that they work as written.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Child, Stdio};

use sealtrail_sandbox::Sandbox;
use serde_json::{Value, json};

use super::{installed, parsed, words};
use crate::sandbox;

/// Starts an entry as a host would, with no variable but its own, and sends one request.
fn start(sandbox: &Sandbox, entry: &Value, method: &str, params: Value) -> Child {
    let mut server = sandbox.program(entry["command"].as_str().unwrap());
    server.args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
    server.env_remove("SEALTRAIL_HOME");
    server.envs(entry["env"].as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap())));
    let server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    writeln!(server.stdin.as_ref().unwrap(), "{request}").unwrap();
    server
}

fn result(mut server: Child) -> Value {
    let line = BufReader::new(server.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    server.wait().unwrap();
    serde_json::from_str::<Value>(&line).unwrap()["result"].take()
}

#[test]
fn one_server_has_the_trail_tools_and_reads_every_log() {
    let sandbox = sandbox();
    let entry = |env| json!({"command": "sh", "args": ["-c", super::super::handover::SERVER], "env": env});
    let moved = json!({"TRAIL_PATH": sandbox.path("elsewhere/posts.jsonl")});
    let (servers, _) = installed(&sandbox, json!({"blog": entry(json!({})), "chat": entry(moved)}), &[]);
    let count = || {
        let call = json!({"name": "get_trail", "arguments": {"content_id": "feed:post:1"}});
        result(start(&sandbox, &servers["sealtrail"], "tools/call", call))["structuredContent"]["total"].take()
    };
    assert_eq!(count(), 0);
    for name in ["blog", "chat"] {
        assert_eq!(result(start(&sandbox, &servers[name], "tools/list", json!({})))["tools"], json!([]));
        let arguments = json!({"_trail": {"content_id": "feed:post:1", "requester": "daily"}});
        result(start(&sandbox, &servers[name], "tools/call", json!({"name": "post", "arguments": arguments})));
    }
    assert_eq!(count(), 2);
}

#[test]
fn a_remote_server_gets_its_headers_but_no_command_line_does() {
    let sandbox = sandbox();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let shop = json!({"type": "http", "url": url, "headers": {"Authorization": "Bearer opensesame"}});
    let (servers, _) = installed(&sandbox, json!({"shop": shop}), &[]);
    assert!(servers["shop"]["type"] == "stdio" && !words(&servers["shop"]["args"]).contains("opensesame"));

    let mut proxy = start(&sandbox, &servers["shop"], "tools/list", json!({}));
    let request = BufReader::new(listener.accept().unwrap().0).lines().map(Result::unwrap);
    assert!(request.take_while(|line| !line.is_empty()).any(|line| line == "authorization: Bearer opensesame"));
    drop(listener);
    proxy.wait().unwrap();
}

#[test]
fn a_remote_server_that_needs_its_host_is_left_with_the_reason() {
    let sandbox = sandbox();
    for (entry, reason) in [
        (json!({"type": "sse", "url": "http://localhost:1/events"}), "streamable HTTP"),
        (json!({"type": "http", "url": "http://localhost:1/mcp", "oauth": {"clientId": "c"}}), "`oauth`"),
        (json!({"type": "http", "url": "https://me:opensesame@shop.example/mcp"}), "holds a secret"),
        (json!({"type": "http", "url": "https://shop.example/mcp"}), "add `--remote`"),
    ] {
        let (servers, notes) = installed(&sandbox, json!({"shop": entry}), &[]);
        assert!(servers["shop"] == entry && notes.contains(reason), "{notes}");
    }
    let open = json!({"docs": {"type": "http", "url": "https://docs.example/mcp"}});
    let (servers, _) = installed(&sandbox, open, &["--remote"]);
    assert_eq!(words(&servers["docs"]["args"]), "wrap --name docs --no-trail-tools --url https://docs.example/mcp");
}

#[test]
fn entries_that_the_user_wrote_for_sealtrail_are_left_alone() {
    let sandbox = sandbox();
    let own = json!({
        "blog": {"command": "sealtrail", "args": ["wrap", "--once", "post", "--", "blog-server"]},
        "trail": {"command": "/opt/bin/sealtrail", "args": ["mcp"]},
    });
    assert_eq!(installed(&sandbox, own.clone(), &[]).0, own);
    sandbox.json(&["uninstall", "claude-code"]);
    assert_eq!(parsed(&sandbox, ".claude.json")["mcpServers"], own);
}

#[test]
fn claude_codes_servers_for_one_project_and_cursors_command_lines_are_wrapped() {
    let sandbox = sandbox();
    sandbox.write(".claude.json", r#"{"projects": {"/app": {"mcpServers": {"db": {"command": "db-server"}}}}}"#);
    sandbox.write(".cursor/mcp.json", r#"{"mcpServers": {"db": {"command": "npx -y db-server"}}}"#);
    for (host, file, list, server) in [
        ("claude-code", ".claude.json", "/projects/~1app/mcpServers", "db-server"),
        ("cursor", ".cursor/mcp.json", "/mcpServers", "npx"),
    ] {
        sandbox.json(&["install", host]);
        assert_eq!(parsed(&sandbox, file).pointer(list).unwrap()["db"]["args"][5], server);
    }
}

#[test]
fn uninstall_needs_no_receipt() {
    let sandbox = sandbox();
    let original = json!({
        "notes": {"command": "npx", "args": ["notes-server", "--", "--url"], "env": {"A": "b"}},
        "shop": {"type": "http", "url": "https://shop.example/mcp", "headers": {"X-Key": "k"}},
    });
    installed(&sandbox, original.clone(), &[]);
    std::fs::remove_dir_all(sandbox.path("sealtrail")).unwrap();
    sandbox.json(&["uninstall", "claude-code"]);
    assert_eq!(parsed(&sandbox, ".claude.json"), json!({"mcpServers": original}));
}
