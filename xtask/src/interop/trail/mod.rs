//! TRAIL against the official MCP clients, OpenTelemetry's own decoder, and a real backend.

use std::process::Command;

use anyhow::Result;
use sealtrail_sandbox::{Finished, Sandbox};

use super::Check;
use crate::workspace::{self, Workspace, cargo, npm, python, root, script_in};

pub const CHECKS: &[Check] = &[
    Check { name: "trail/typescript-clients", long: false, run: typescript_clients },
    Check { name: "trail/python-client", long: false, run: python_client },
    Check { name: "trail/otlp", long: false, run: otlp },
    Check { name: "trail/phoenix", long: true, run: phoenix },
    Check { name: "trail/fuzz", long: true, run: fuzz },
];

const SCRIPTS: &str = "xtask/src/interop/trail";

fn typescript_clients(workspace: &Workspace) -> Result<()> {
    let folder = npm(&["@modelcontextprotocol/sdk@1.32.3", "@modelcontextprotocol/client@2.6.0"])?;
    let sandbox = workspace.sandbox();
    passes(sandbox.program("node").arg(script_in(&folder, &format!("{SCRIPTS}/trail-clients.mjs"))?), &sandbox)
}

fn python_client(workspace: &Workspace) -> Result<()> {
    python_passes(workspace, &["mcp==2.4.1"], "client.py", &[])
}

fn otlp(workspace: &Workspace) -> Result<()> {
    python_passes(workspace, &["opentelemetry-proto==1.46.2"], "spans.py", &["decoder"])
}

/// Phoenix takes 700 MB, and does not start with a newer OpenTelemetry.
fn phoenix(workspace: &Workspace) -> Result<()> {
    let packages = ["arize-phoenix==23.5.0", "opentelemetry-sdk==1.46.2", "opentelemetry-exporter-otlp==1.46.2"];
    python_passes(workspace, &packages, "spans.py", &["phoenix"])
}

fn fuzz(_: &Workspace) -> Result<()> {
    let test = ["test", "-p", "sealtrail-trail", "-p", "sealtrail-text", "--lib", "mutated"];
    workspace::run(cargo().args(test).env("FUZZ_ROUNDS", "3000000"))
}

fn python_passes(workspace: &Workspace, packages: &[&str], script: &str, arguments: &[&str]) -> Result<()> {
    let sandbox = workspace.sandbox();
    let mut command = sandbox.program(python(packages)?.join("python"));
    passes(command.arg(root().join(SCRIPTS).join(script)).args(arguments), &sandbox)
}

/// Each script takes the binary last, and asserts for itself.
fn passes(script: &mut Command, sandbox: &Sandbox) -> Result<()> {
    Finished::of(script.arg(sandbox.binary()), b"").exits(0);
    Ok(())
}
