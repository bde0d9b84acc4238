//! Interop checks: our bundles, checkpoints and page against Tracekit, Go's `sumdb` and Chromium.

mod vectors;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use sealtrail_sandbox::Sandbox;

use super::Check;
use crate::conda::conda;
use crate::dist::page;
use crate::workspace::{self, TRACEKIT, Workspace, cargo, npm, python, root, script_in};

pub const CHECKS: &[Check] = &[
    Check { name: "evidence/jcs-vectors", long: false, run: vectors::jcs },
    Check { name: "evidence/merkle-vectors", long: false, run: vectors::merkle },
    Check { name: "evidence/our-bundles", long: false, run: |workspace| script(workspace, &["cross.py", "ours"]) },
    Check { name: "evidence/their-bundles", long: false, run: |workspace| script(workspace, &["cross.py", "theirs"]) },
    Check { name: "evidence/run-in-parts", long: true, run: |workspace| script(workspace, &["cross.py", "long"]) },
    Check {
        name: "evidence/their-witness",
        long: false,
        run: |workspace| script(workspace, &["witnesses.py", "theirs"]),
    },
    Check { name: "evidence/our-witness", long: false, run: |workspace| script(workspace, &["witnesses.py", "ours"]) },
    Check { name: "evidence/bombs", long: false, run: |workspace| script(workspace, &["bombs.py"]) },
    Check { name: "evidence/mutations", long: false, run: mutations },
    Check { name: "evidence/page", long: false, run: page_in_chromium },
    Check { name: "evidence/go-sumdb", long: false, run: go_sumdb },
    Check { name: "evidence/fuzz", long: true, run: fuzz },
];

const HERE: &str = "xtask/src/interop/evidence";
pub const PLAYWRIGHT: &str = "playwright-core@1.66.1";
const GO: &str = "go-nocgo=1.26.3";

/// Tracekit's Python, in the sandbox, where it can import this folder's modules.
pub fn python_in(sandbox: &Sandbox) -> Result<Command> {
    let mut command = sandbox.program(python(&[TRACEKIT])?.join("python"));
    command
        .args(["-B", "-W", "ignore::UserWarning"])
        .env("SEALTRAIL_BINARY", sandbox.binary())
        .env("PYTHONPATH", root().join(HERE));
    Ok(command)
}

/// Node, with a script of the checkout that may import `browser.mjs`, and the path of a fresh `verify.html`.
pub fn browser_in(sandbox: &Sandbox, script: &str) -> Result<Command> {
    let mut command = node_with_browser(sandbox, &npm(&[PLAYWRIGHT])?, script)?;
    command.arg(page::page(&sandbox.path(""))?);
    Ok(command)
}

/// `folder` is one from `npm` that has Playwright.
pub fn node_with_browser(sandbox: &Sandbox, folder: &Path, script: &str) -> Result<Command> {
    script_in(folder, &format!("{HERE}/browser.mjs"))?;
    let mut command = sandbox.program("node");
    command.arg(script_in(folder, script)?);
    Ok(command)
}

fn script(workspace: &Workspace, args: &[&str]) -> Result<()> {
    script_at(&workspace.sandbox(), args)
}

fn script_at(sandbox: &Sandbox, args: &[&str]) -> Result<()> {
    workspace::run(python_in(sandbox)?.arg(here(args[0])).args(&args[1..]))
}

fn mutations(workspace: &Workspace) -> Result<()> {
    let sandbox = workspace.sandbox();
    script_at(&sandbox, &["mutations.py", if workspace.full { "12000" } else { "1000" }])?;
    let files =
        [here("wasm.mjs"), root().join("crates/wasm/core.js"), page::wasm()?, sandbox.path("mutants/cases.json")];
    workspace::run(sandbox.program("node").args(files))
}

fn page_in_chromium(workspace: &Workspace) -> Result<()> {
    let sandbox = workspace.sandbox();
    script_at(&sandbox, &["samples.py"])?;
    workspace::run(browser_in(&sandbox, &format!("{HERE}/page.mjs"))?.arg(sandbox.path("samples")))
}

/// Go's own distribution carries the `sumdb` packages, for its module commands.
fn go_sumdb(workspace: &Workspace) -> Result<()> {
    let (sandbox, go) = (workspace.sandbox(), conda(&[GO])?);
    script_at(&sandbox, &["samples.py"])?;
    std::fs::create_dir(sandbox.path("go"))?;
    std::os::unix::fs::symlink(go.join("go/src/cmd/vendor"), sandbox.path("go/src"))?;
    let mut command = sandbox.program(go.join("bin/go"));
    command.env("GO111MODULE", "off").env("CGO_ENABLED", "0").env("GOCACHE", go.with_file_name("cache"));
    command.env("GOPATH", sandbox.path("go")).env("GOFLAGS", "-trimpath").arg("run").arg(here("sumdb/main.go"));
    workspace::run(command.args(["samples/set", "samples/set.json"].map(|name| sandbox.path(name))))
}

fn fuzz(_: &Workspace) -> Result<()> {
    let args = ["test", "--release", "--package", "sealtrail-evidence", "--lib", "hostile"];
    workspace::run(cargo().args(args).env("SEALTRAIL_FUZZ_ROUNDS", "3000000"))
}

fn here(name: impl AsRef<Path>) -> PathBuf {
    root().join(HERE).join(name)
}
