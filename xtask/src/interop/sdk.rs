//! The packages, as a user installs them: their quick starts, their APIs, and every adapter in its real framework.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use sealtrail_sandbox::{Finished, Sandbox};

use super::capture::main_job;
use super::{Check, on_loopback_alone};
use crate::dist;
use crate::workspace::{self, Workspace, node, npm, python, root};

pub const CHECKS: &[Check] = &[
    Check { name: "sdk/npm-package", long: false, run: npm_package },
    Check { name: "sdk/wheel", long: false, run: wheel },
    Check { name: "sdk/typescript", long: false, run: typescript },
    Check { name: "sdk/python", long: false, run: python_sdk },
];

const TYPESCRIPT_PEERS: &[&str] = &[
    "@anthropic-ai/claude-agent-sdk@0.3.361",
    "@ai-sdk/mcp@2.0.122",
    "@mastra/core@1.85.0",
    "@modelcontextprotocol/client@2.6.0",
    "@modelcontextprotocol/server@2.6.0",
    "@openai/agents@0.20.0",
    "ai@7.1.25",
    "zod@4.7.3",
];
const PYTHON_PEERS: &[&str] = &[
    "claude-agent-sdk==0.2.207",
    "langchain==1.7.1",
    "langgraph==1.3.6",
    "mcp==2.4.1",
    "openai-agents==0.30.0",
    "pytest==9.2.0",
];

/// Installs both tarballs into the sandbox's empty project.
pub fn install_npm_package(sandbox: &Sandbox) -> Result<()> {
    let tarballs = dist::npm::pack(sandbox.binary(), &sandbox.path(""))?;
    sandbox.write("project/package.json", r#"{"private": true, "type": "module"}"#);
    let mut install = sandbox.program("npm");
    workspace::run(install.args(["install", "--offline", "--silent", "--no-audit", "--no-fund"]).args(tarballs))
}

/// Installs the wheel into a new virtual environment, and gives its `bin` folder.
pub fn install_wheel(sandbox: &Sandbox) -> Result<PathBuf> {
    let (wheel, bin) = (dist::wheel::build(sandbox.binary(), &sandbox.path(""))?, sandbox.path("venv/bin"));
    let outer = dist::wheel::tools()?;
    workspace::run(Command::new(outer.join("python")).args(["-m", "venv", "--without-pip"]).arg(sandbox.path("venv")))?;
    let mut install = Command::new(outer.join("pip"));
    install.arg("--python").arg(bin.join("python")).args(["install", "--quiet", "--no-index"]).arg(wheel);
    workspace::run(install.arg("--disable-pip-version-check"))?;
    Ok(bin)
}

fn npm_package(workspace: &Workspace) -> Result<()> {
    let (sandbox, node) = (workspace.sandbox(), node()?);
    install_npm_package(&sandbox)?;
    quick_start(&sandbox, &node, "sdk/typescript/README.md", "js")?;
    main_job::of_installed(&sandbox.path("project/node_modules/.bin/sealtrail"))?;
    fs::copy(root().join("sdk/typescript/test/client.test.mjs"), sandbox.path("project/client.test.mjs"))?;
    Finished::of(sandbox.program(&node).arg("client.test.mjs"), b"").exits(0);
    Ok(())
}

fn wheel(workspace: &Workspace) -> Result<()> {
    let sandbox = workspace.sandbox();
    let bin = install_wheel(&sandbox)?;
    quick_start(&sandbox, &bin.join("python"), "sdk/python/README.md", "python")?;
    main_job::of_installed(&bin.join("sealtrail"))
}

/// Runs the README's first block of code with no `PATH`, and verifies what it recorded.
fn quick_start(sandbox: &Sandbox, interpreter: &Path, readme: &str, language: &str) -> Result<()> {
    let readme = fs::read_to_string(root().join(readme))?;
    let code = readme.split(&format!("```{language}\n")).nth(1).and_then(|rest| rest.split("```").next());
    let script = sandbox.write(format!("project/start.{language}"), code.context("the README has no quick start")?);
    let printed = Finished::of(sandbox.program(interpreter).env_remove("PATH").arg(script), b"").exits(0).stdout;
    ensure!(printed.contains("refunded") && printed.contains("Sealtrail denied"), "it printed {printed}");
    ensure!(sandbox.run(&["last"]).exits(0).stdout.contains("Integrity: VERIFIED\n"));
    Ok(())
}

fn typescript(workspace: &Workspace) -> Result<()> {
    let (sandbox, peers) = (workspace.sandbox(), npm(TYPESCRIPT_PEERS)?.join("node_modules"));
    install_npm_package(&sandbox)?;
    // Node also looks for packages in the folder above the project.
    symlink(&peers, sandbox.path("node_modules"))?;
    for folder in ["sdk/typescript/test", "examples/typescript"] {
        workspace::run(sandbox.program("cp").arg("-R").arg(root().join(folder)).arg("."))?;
    }
    let node = node()?;
    let mut suite = pytest(&sandbox, &python(PYTHON_PEERS)?, "sdk/contract");
    workspace::run(suite.env("INTERPRETER", &node).env("DRIVERS", "test/drivers").env("EXAMPLES", "typescript"))?;
    Finished::of(on_loopback_alone(&sandbox, &node).arg("test/mcp.test.mjs"), b"").exits(0);
    Ok(())
}

fn python_sdk(workspace: &Workspace) -> Result<()> {
    let (sandbox, peers) = (workspace.sandbox(), python(PYTHON_PEERS)?);
    sandbox.write_certificates();
    let mut where_installed = Command::new(install_wheel(&sandbox)?.join("python"));
    let packages = workspace::output(where_installed.args(["-c", "import site; print(site.getsitepackages()[0])"]))?;
    let mut suite = pytest(&sandbox, &peers, "sdk/contract");
    suite.arg(root().join("sdk/python/tests")).env("PYTHONPATH", packages).env("INTERPRETER", peers.join("python"));
    suite.env("DRIVERS", root().join("sdk/python/tests/drivers")).env("EXAMPLES", root().join("examples/python"));
    workspace::run(&mut suite)
}

fn pytest(sandbox: &Sandbox, bin: &Path, folder: &str) -> Command {
    let mut pytest = on_loopback_alone(sandbox, bin.join("pytest"));
    pytest.args(["--quiet", "--tb=short", "-p", "no:cacheprovider", "--basetemp"]).arg(sandbox.path("t"));
    pytest.arg(root().join(folder)).env("SEALTRAIL", sandbox.binary()).env("PYTHONDONTWRITEBYTECODE", "1");
    // For a person who runs one test: `PYTEST_ADDOPTS="-k langchain" cargo xtask interop sdk/python`.
    pytest.envs(std::env::var_os("PYTEST_ADDOPTS").map(|options| ("PYTEST_ADDOPTS", options)));
    pytest
}
