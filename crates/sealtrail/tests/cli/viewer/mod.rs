//! The viewer, over plain HTTP. What takes a browser is checked by `cargo xtask interop viewer/`.

mod access;
mod changes;
mod pages;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use sealtrail_evidence::event::Source;
use sealtrail_protocol::client::Address;
use sealtrail_protocol::messages::{Gate, Outcome, RegisterRun, Settle};
use sealtrail_protocol::{Client, Gated, Home, Run, new_id};
use sealtrail_sandbox::{Listening, Sandbox};
use serde_json::Value;
use serde_json::value::to_raw_value;

const VIEW: [&str; 4] = ["--json", "view", "--listen", "127.0.0.1:0"];
const POLICY: &str =
    r#"rule = [{ id = "second-person", tool = "pay", decision = "ask", reason = "Money is leaving." }]"#;

/// A running viewer, and a client that has opened its URL. It sends exactly the headers that it is given.
struct Browser {
    viewer: Listening,
    host: String,
    cookie: String,
}

struct Reply {
    status: u16,
    head: String,
    bytes: Vec<u8>,
}

impl Browser {
    fn open(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        Self::of(sandbox.command(&VIEW).args(arguments))
    }

    fn of(command: &mut Command) -> Self {
        let viewer = Listening::start(command).unwrap();
        let host = viewer.url().split('/').nth(2).unwrap().to_owned();
        let mut browser = Self { viewer, host, cookie: String::new() };
        let signed_in = browser.get(&format!("/?{}", browser.token()));
        browser.cookie = signed_in.header("set-cookie").split(';').next().unwrap().to_owned();
        browser
    }

    fn token(&self) -> &str {
        self.viewer.url().split_once('?').unwrap().1
    }

    fn send(&self, line: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let form = format!("Content-Type: application/x-www-form-urlencoded\r\nContent-Length: {}", body.len());
        let (mut stream, mut bytes) = (TcpStream::connect(&self.host).unwrap(), Vec::new());
        stream
            .write_all(format!("{line} HTTP/1.1\r\nConnection: close\r\n{headers}{form}\r\n\r\n{body}").as_bytes())
            .unwrap();
        stream.read_to_end(&mut bytes).unwrap();
        let body = bytes.split_off(bytes.windows(4).position(|end| end == b"\r\n\r\n").unwrap() + 4);
        let head = String::from_utf8(bytes).unwrap();
        Reply { status: head[9..12].parse().unwrap(), head, bytes: body }
    }

    fn get(&self, path: &str) -> Reply {
        self.send(&format!("GET {path}"), &[("Host", &self.host), ("Cookie", &self.cookie)], "")
    }

    fn post(&self, path: &str, form: &str) -> Reply {
        let origin = format!("http://{}", self.host);
        self.send(&format!("POST {path}"), &[("Host", &self.host), ("Cookie", &self.cookie), ("Origin", &origin)], form)
    }

    /// A page that must be served, and must hold each of these.
    #[track_caller]
    fn sees(&self, path: &str, phrases: &[&str]) -> String {
        let reply = self.get(path);
        let html = reply.text();
        assert_eq!(reply.status, 200, "{path}: {html}");
        phrases.iter().for_each(|phrase| assert!(html.contains(phrase), "`{phrase}` is not at {path}: {html}"));
        html
    }
}

impl Reply {
    fn header(&self, name: &str) -> &str {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or_default()
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

/// A home whose signer runs, and a run in it.
fn with_run() -> (Sandbox, Run) {
    let sandbox = crate::sandbox();
    sandbox.write("sealtrail/policy.toml", POLICY);
    sandbox.json(&["up"]);
    let client = Client::new(Home::at(sandbox.path("sealtrail")), Address::Unix(sandbox.socket()));
    (sandbox, Run::new(client, RegisterRun::new("shop", Source::Sdk)))
}

fn call(tool: &str, args: Value) -> Gate {
    Gate::new(new_id("call").as_str().into(), tool, to_raw_value(&args).unwrap())
}

/// Whether the call was permitted. If so, it ends in `outcome`.
fn make(run: &Run, call: &Gate, outcome: Outcome) -> bool {
    let Gated::Permitted(permit) = run.gate(call).unwrap() else { return false };
    let result = to_raw_value(&format!("result of {}", call.tool)).unwrap();
    run.settle(permit, (outcome != Outcome::Unknown).then_some(&*result), Settle { outcome, ..Settle::default() })
        .unwrap();
    true
}

/// The path of the approval that the call waits for.
fn hold(run: &Run, call: &Gate) -> String {
    let Gated::Held(held) = run.gate(call).unwrap() else { unreachable!("the policy holds this call") };
    format!("/approvals/{}", held.approval_id)
}
