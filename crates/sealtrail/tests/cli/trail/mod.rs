//! `sealtrail trail`, `sealtrail mcp` and `sealtrail otel`.

mod commands;
mod mcp;
pub mod otel;

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

/// A command that runs until it is dropped, and prints JSON lines.
struct Running {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Running {
    fn start(mut command: Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        Self { output: BufReader::new(child.stdout.take().unwrap()), child }
    }

    fn line(&mut self) -> Value {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line.parse().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn words(text: &str) -> Vec<&str> {
    text.split(' ').collect()
}

/// A log of posts, each with `more` fields or other values.
fn log(entries: impl IntoIterator<Item = Value>) -> String {
    let line = |more: Value| {
        let mut entry = json!({
            "version": 2, "timestamp": "2026-04-05T14:07:00.000Z", "content_id": "a:b:1", "action": "posted",
            "requester": "daily",
        });
        entry.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        format!("{entry}\n")
    };
    entries.into_iter().map(line).collect()
}

fn numbered(count: usize) -> String {
    log((0..count).map(|id| json!({ "content_id": format!("a:b:{id}") })))
}
