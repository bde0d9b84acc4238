//! Stories and exported runs, against OpenTelemetry's own SDK and names, and the official MCP client and server.

use anyhow::{Context, Result};
use sealtrail_evidence::event::{Phase, Source, Trust, Usage};
use sealtrail_protocol::client::Address;
use sealtrail_protocol::messages::{ModelEvent, Observe, RegisterRun};
use sealtrail_protocol::{Client, Home};
use sealtrail_sandbox::{Finished, Sandbox};
use serde_json::value::to_raw_value;

use super::Check;
use crate::workspace::{Workspace, python, root};

pub const CHECKS: &[Check] = &[Check { name: "story/opentelemetry", long: false, run: opentelemetry }];

fn opentelemetry(workspace: &Workspace) -> Result<()> {
    let sandbox = workspace.sandbox();
    record_a_model_call_and_a_retrieval(&sandbox)?;
    let packages = ["mcp==2.4.1", "opentelemetry-sdk==1.46.2", "opentelemetry-proto==1.46.2"];
    let mut script = sandbox.program(python(&packages)?.join("python"));
    Finished::of(script.arg(root().join("xtask/src/interop/story/traced.py")).arg(sandbox.binary()), b"").exits(0);
    Ok(())
}

/// So that the export holds every kind of span.
fn record_a_model_call_and_a_retrieval(sandbox: &Sandbox) -> Result<()> {
    let socket = sandbox.json(&["up"])["signer"].as_str().context("no signer")?.into();
    let client = Client::new(Home::at(sandbox.path("sealtrail")), Address::Unix(socket));
    let run = client.call(&RegisterRun::new("researcher", Source::Sdk))?.key();
    let usage = Some(Usage { cache_read_tokens: Some(9), reasoning_tokens: Some(1), ..Usage::default() });
    let (provider, model, stop_reason) = ("openai".into(), "m1".into(), Some("stop".into()));
    let answer = ModelEvent { provider, model, stop_reason, usage, phase: Phase::Response, ..ModelEvent::default() };
    client.call_in(&run, &answer)?;
    let (value, query) = (to_raw_value("text")?, Some("refund rules".into()));
    client
        .call_in(&run, &Observe { source: "wiki".into(), trust: Trust::Untrusted, value, query, documents: vec![] })?;
    Ok(())
}
