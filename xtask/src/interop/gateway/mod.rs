//! The gateway between the official SDKs and a loopback provider that replays recorded answers.

mod sdks;
mod splits;

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use flate2::write::GzEncoder;
use sealtrail_protocol::client::Address;
use sealtrail_protocol::{Client, Home};
use sealtrail_sandbox::{Listening, Message, Sandbox, Stub, Wire};

use super::Check;
use crate::workspace::{self, Workspace, cargo, root, shared};

pub const CHECKS: &[Check] = &[
    Check { name: "gateway/python-sdks", long: false, run: sdks::python_sdks },
    Check { name: "gateway/typescript-sdks", long: false, run: sdks::typescript_sdks },
    Check { name: "gateway/splits", long: false, run: |workspace| splits::check(workspace, 251) },
    Check { name: "gateway/every-split", long: true, run: |workspace| splits::check(workspace, 1) },
    Check { name: "gateway/fuzz", long: true, run: fuzz },
];

pub const SAMPLES: &str = "crates/capture/src/gateway/api/samples";

/// A recorded answer.
struct Sample {
    /// `chat`, `responses`, `embeddings` or `messages`.
    api: String,
    file: PathBuf,
    is_stream: bool,
}

/// A gateway whose two providers are this one.
pub fn start(sandbox: &Sandbox, provider: &str) -> Result<Listening> {
    let args = ["--json", "gateway", "--listen", "127.0.0.1:0", "--openai", provider, "--anthropic", provider];
    Listening::start(&mut sandbox.command(&args)).context("the gateway did not start")
}

fn signer(sandbox: &Sandbox) -> Client {
    sandbox.json(&["up"]);
    Client::new(Home::at(sandbox.path("sealtrail")), Address::Unix(sandbox.socket()))
}

/// The providers' own recordings, and ours for the APIs that they leave out.
fn samples() -> Result<Vec<Sample>> {
    let mut samples = Vec::new();
    for (folder, api) in [
        (shared("vectors/streams/openai")?, Some("chat")),
        (shared("vectors/streams/anthropic")?, Some("messages")),
        (root().join(SAMPLES), None),
    ] {
        for entry in fs::read_dir(folder)? {
            let file = entry?.path();
            let api = api.or(file.file_stem().and_then(|stem| stem.to_str())).context("a sample's name")?.to_owned();
            samples.push(Sample { api, is_stream: file.extension().is_none_or(|kind| kind != "json"), file });
        }
    }
    Ok(samples)
}

fn replaying_provider() -> String {
    Stub::bind().serve(replay)
}

/// Sends the file in `x-sample`: cut once at `x-cut`, or else in chunks of `x-chunk` bytes.
fn replay(request: Message, wire: &mut Wire) -> io::Result<()> {
    let Some(file) = request.header("x-sample") else {
        return wire
            .send_whole("HTTP/1.1 429 Too Many Requests\nretry-after: 7", r#"{"error":{"message":"Slow down"}}"#);
    };
    let is_stream = !file.ends_with(".json");
    let mut start =
        format!("HTTP/1.1 200 OK\ncontent-type: {}", if is_stream { "text/event-stream" } else { "application/json" });
    let mut body = fs::read(file)?;
    let number = |name| request.header(name).and_then(|number| number.parse().ok());
    if request.header("x-gzip").is_some() && request.header("accept-encoding").is_some_and(|list| list.contains("gzip"))
    {
        let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        body = gzip.write_all(&body).and_then(|()| gzip.finish())?;
        start += "\ncontent-encoding: gzip";
    }
    let chunks = match number("x-cut") {
        Some(at) => vec![&body[..at], &body[at..]],
        None => body.chunks(number("x-chunk").unwrap_or(61)).collect(),
    };
    wire.begin_chunks(&start)?;
    wire.send_chunks(chunks.into_iter().chain([&b""[..]]))
}

fn fuzz(_: &Workspace) -> Result<()> {
    let test = ["test", "-p", "sealtrail-capture", "--lib", "mutated_answers"];
    workspace::run(cargo().args(test).env("FUZZ_ROUNDS", "200000"))
}
