//! The outside programs that these checks run, and a process to talk to line by line.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use sealtrail_sandbox::{Finished, Sandbox};
use serde_json::{Value, json};

use crate::workspace::{npm, python, root, script_in};

pub const HERE: &str = "xtask/src/interop/capture";

/// The official packages.
pub struct Node(PathBuf);

/// Killed when dropped.
pub struct Process {
    pub child: Child,
    input: Option<ChildStdin>,
    output: BufReader<ChildStdout>,
}

impl Node {
    pub fn install() -> Result<Self> {
        let folder = npm(&[
            "@modelcontextprotocol/client@2.6.0",
            "@modelcontextprotocol/conformance@0.2.0-alpha.12",
            "@modelcontextprotocol/node@2.1.3",
            "@modelcontextprotocol/server@2.6.0",
            "@modelcontextprotocol/server-everything@2026.8.31",
            "@modelcontextprotocol/server-filesystem@2026.8.31",
        ])?;
        for script in ["client.mjs", "fixture.mjs", "fixture-tools.mjs"] {
            script_in(&folder, &format!("{HERE}/{script}"))?;
        }
        Ok(Self(folder))
    }

    /// The command that runs one of our scripts.
    pub fn script(&self, script: &str, args: &[&str]) -> Vec<String> {
        let paths = ["node".to_owned(), self.0.join(script).display().to_string()];
        paths.into_iter().chain(args.iter().map(ToString::to_string)).collect()
    }

    /// The command that runs an official package.
    pub fn package(&self, name: &str, args: &[&str]) -> Vec<String> {
        self.script(&format!("node_modules/@modelcontextprotocol/{name}/dist/index.js"), args)
    }
}

impl Process {
    pub fn start(sandbox: &Sandbox, words: &[String]) -> Result<Self> {
        Self::of(&mut command(sandbox, words))
    }

    pub fn of(command: &mut Command) -> Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = (child.stdin.take(), child.stdout.take().context("its output")?);
        Ok(Self { child, input, output: BufReader::with_capacity(64 << 10, output) })
    }

    /// Of a program that has begun to listen.
    pub fn url(&mut self) -> Result<String> {
        let ready: Value = serde_json::from_str(&self.line()?)?;
        Ok(ready["url"].as_str().context("a listener prints its URL")?.to_owned())
    }

    pub fn ask(&mut self, method: &str, params: &Value) -> Result<String> {
        self.exchange(&request(method, params).to_string())
    }

    /// Sends a line, and returns the next one.
    pub fn exchange(&mut self, line: &str) -> Result<String> {
        self.input.as_mut().context("its input")?.write_all(format!("{line}\n").as_bytes())?;
        self.line()
    }

    /// Closes its input, and waits for it to end by itself.
    pub fn finish(mut self) -> Result<()> {
        self.input = None;
        Ok(self.child.wait().map(drop)?)
    }

    pub fn line(&mut self) -> Result<String> {
        let mut line = String::new();
        ensure!(self.output.read_line(&mut line)? > 0, "the process has ended");
        Ok(line)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

pub fn request(method: &str, params: &Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
}

pub fn command(sandbox: &Sandbox, words: &[String]) -> Command {
    let mut command = sandbox.program(&words[0]);
    command.args(&words[1..]);
    command
}

/// `sealtrail wrap --name shop OPTIONS… [-- SERVER…]`
pub fn wrap(sandbox: &Sandbox, options: &[&str], server: &[String]) -> Vec<String> {
    let words = ["wrap", "--json", "--name", "shop"].iter().chain(options).chain((!server.is_empty()).then_some(&"--"));
    [sandbox.binary().display().to_string()]
        .into_iter()
        .chain(words.map(ToString::to_string))
        .chain(server.iter().cloned())
        .collect()
}

pub fn plain_server(sandbox: &Sandbox) -> Result<Vec<String>> {
    Ok([python_script("plain_server.py")?, vec![sandbox.path("effects").display().to_string()]].concat())
}

/// The command that runs one of our scripts that needs no package.
pub fn python_script(name: &str) -> Result<Vec<String>> {
    let [python, script] = [python_with_mcp()?, root().join(HERE).join(name)].map(|path| path.display().to_string());
    Ok(vec![python, "-SB".to_owned(), script])
}

pub fn python_with_mcp() -> Result<PathBuf> {
    Ok(python(&["mcp==2.4.1"])?.join("python"))
}

/// Has a client follow a plan: `calls` to make, on a `command` or a `url`. Returns the `tools` and `results` that it saw.
pub fn follow(sandbox: &Sandbox, client: &[String], plan: &Value) -> Value {
    Finished::of(command(sandbox, client).arg(plan.to_string()), b"").exits(0).json()
}
