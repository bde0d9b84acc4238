//! Tracekit's own contract tests and approval scenarios, through its unmodified client, over every transport.

use std::process::Command;

use anyhow::{Result, ensure};
use sealtrail_sandbox::Finished;

use crate::workspace::{self, TRACEKIT, Workspace, installed, python, root};

const CONFIG: &str = r#"
[signer]
listen = ["tcp://127.0.0.1:0", "https://127.0.0.1:0"]
token_file = "token"
tls = { cert = "server.pem", key = "server.key", client_ca = "ca.pem" }
"#;
const CONTRACT_TESTS: u64 = 16;
const APPROVAL_SCENARIOS: u64 = 14;

pub fn check(workspace: &Workspace) -> Result<()> {
    let bin = python(&[TRACEKIT, "pytest==9.2.0"])?;
    // The tests are only in the source package.
    let source = installed("source", &[TRACEKIT], |folder| {
        let download =
            ["download", "--quiet", "--disable-pip-version-check", "--no-deps", "--no-binary", "tracekit-ai", TRACEKIT];
        workspace::run(Command::new(bin.join("pip")).args(download).current_dir(folder))?;
        workspace::run(Command::new("sh").args(["-c", "tar xzf *.tar.gz --strip-components 1"]).current_dir(folder))
    })?;

    let sandbox = workspace.sandbox();
    sandbox.write_certificates();
    sandbox.write("project/token", "dummy-token-0123456789");
    sandbox.write("project/config.toml", CONFIG);
    sandbox.write("project/policy.toml", "[[rule]]\nid = 'pay'\ntool = 'pay'\ndecision = 'ask'\n");
    for transport in ["bare", "unix", "tcp", "https", "mtls"] {
        let mut suites = sandbox.program(bin.join("python"));
        suites
            .arg(root().join("xtask/src/interop/signer/tracekit_suites.py"))
            .arg(source.join("tests"))
            .arg(sandbox.binary())
            .arg(transport);
        let finished = Finished::of(&mut suites, b"").exits(0);
        ensure!(
            finished.json()["passed"] == CONTRACT_TESTS + APPROVAL_SCENARIOS,
            "over {transport}:\n{}",
            finished.stderr
        );
    }
    Ok(())
}
