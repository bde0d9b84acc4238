//! The agent's end of an MCP connection to a server behind `sealtrail wrap`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::servers::Server;
use super::stage::Stage;

pub struct Connection {
    proxy: Child,
    replies: BufReader<ChildStdout>,
    requests_sent: u32,
}

/// A tool's result, as a model would read it.
pub struct Reply {
    pub is_error: bool,
    pub text: String,
}

impl Connection {
    pub fn open(stage: &Stage, server: Server, wrap_options: &[&str]) -> Result<Self> {
        let mut command = stage.command(&["wrap", "--name", server.name()]);
        command.args(wrap_options).arg("--").arg(stage.binary()).args(["demo-server", server.name()]);
        let mut proxy = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::new(proxy.stdout.take().context("the proxy has no output")?);
        let mut connection = Self { proxy, replies, requests_sent: 0 };
        let client = json!({ "name": "demo-agent", "version": "1.0.0" });
        connection.request(
            "initialize",
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client }),
        )?;
        connection.result()?;
        connection.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))?;
        connection.request("tools/list", json!({}))?;
        connection.result().map(|_| connection)
    }

    pub fn start_call(&mut self, tool: &str, arguments: Value) -> Result<()> {
        self.request("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    pub fn reply(&mut self) -> Result<Reply> {
        let result = self.result()?;
        let last_block = result["content"].as_array().and_then(|blocks| blocks.last()?["text"].as_str());
        Ok(Reply { is_error: result["isError"] == true, text: last_block.unwrap_or_default().to_owned() })
    }

    fn request(&mut self, method: &str, params: Value) -> Result<()> {
        self.requests_sent += 1;
        self.send(&json!({ "jsonrpc": "2.0", "id": self.requests_sent, "method": method, "params": params }))
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        let input = self.proxy.stdin.as_mut().context("the proxy has no input")?;
        Ok(input.write_all(format!("{message}\n").as_bytes())?)
    }

    fn result(&mut self) -> Result<Value> {
        let mut line = String::new();
        self.replies.read_line(&mut line)?;
        let mut response: Value = serde_json::from_str(&line).context("the proxy stopped")?;
        ensure!(response["result"].is_object(), "the proxy answered {response}");
        Ok(response["result"].take())
    }
}

impl Drop for Connection {
    /// Waiting closes the proxy's input, which ends its run.
    fn drop(&mut self) {
        let _ = self.proxy.wait();
    }
}
