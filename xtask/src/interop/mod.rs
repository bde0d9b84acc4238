//! Tests the release binary against parts that we did not write.

pub mod capture;
pub mod evidence;
mod fleet;
pub mod gateway;
mod hooks;
mod policy;
mod release;
pub mod sdk;
mod signer;
mod soak;
mod story;
mod trail;
pub mod viewer;
mod windows;

use std::ffi::OsStr;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use sealtrail_sandbox::Sandbox;

use crate::Selection;
use crate::workspace::{Workspace, caught, root};

pub struct Check {
    /// `area/what`
    pub name: &'static str,
    /// Too slow for CI: runs only with `--full`.
    pub long: bool,
    pub run: fn(&Workspace) -> Result<()>,
}

const AREAS: &[&[Check]] = &[
    capture::CHECKS,
    trail::CHECKS,
    signer::CHECKS,
    policy::CHECKS,
    hooks::CHECKS,
    evidence::CHECKS,
    story::CHECKS,
    sdk::CHECKS,
    gateway::CHECKS,
    viewer::CHECKS,
    fleet::CHECKS,
    release::CHECKS,
    windows::CHECKS,
    soak::CHECKS,
];

pub fn run(selection: &Selection) -> Result<()> {
    let workspace = selection.workspace()?;
    let (mut passed, mut failed) = (0, 0);
    let checks = AREAS.iter().copied().flatten();
    for check in checks.filter(|check| selection.includes(check.name) && (selection.full || !check.long)) {
        let started = Instant::now();
        match caught(|| (check.run)(&workspace)) {
            Ok(()) => {
                passed += 1;
                println!("ok      {} ({:.1?})", check.name, started.elapsed());
            }
            Err(error) => {
                failed += 1;
                println!("FAILED  {}: {error:#}", check.name);
            }
        }
    }
    println!("interop: {passed} passed, {failed} failed");
    ensure!(passed + failed > 0, "no check has such a name");
    ensure!(failed == 0, "interop failed");
    Ok(())
}

/// A program in a network namespace of its own, so that an agent can reach nothing but its mock model.
fn on_loopback_alone(sandbox: &Sandbox, program: impl AsRef<OsStr>) -> Command {
    let mut command = sandbox.program("unshare");
    command.args(["--map-root-user", "--net", "python3"]).arg(root().join("xtask/src/interop/loopback.py"));
    command.arg(program);
    command
}
