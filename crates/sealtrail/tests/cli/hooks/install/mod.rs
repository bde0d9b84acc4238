//! `install` and `uninstall`, on settings files in a temporary home.

mod files;
mod hooks;
mod servers;

use std::fs;

use sealtrail_sandbox::Sandbox;
use serde_json::{Value, json};

const APPLICATIONS: &str = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };

fn read(sandbox: &Sandbox, file: &str) -> String {
    fs::read_to_string(sandbox.path(file)).unwrap()
}

fn parsed(sandbox: &Sandbox, file: &str) -> Value {
    serde_json::from_str(&read(sandbox, file)).unwrap()
}

/// The servers of Claude Code's file after `install`, and the notes.
fn installed(sandbox: &Sandbox, servers: Value, options: &[&str]) -> (Value, String) {
    sandbox.write(".claude.json", format!("{:#}\n", json!({"mcpServers": servers})));
    let report = sandbox.json(&[&["install", "claude-code"], options].concat());
    (parsed(sandbox, ".claude.json")["mcpServers"].take(), report["notes"].to_string())
}

fn words(list: &Value) -> String {
    list.as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}
