//! Tests the release binary against parts that we did not write.

pub mod capture;
pub mod evidence;
pub mod gateway;
mod hooks;
mod policy;
mod signer;
mod story;
mod trail;
pub mod viewer;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};

use crate::Selection;
use crate::workspace::Workspace;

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
    gateway::CHECKS,
    viewer::CHECKS,
];

pub fn run(selection: &Selection) -> Result<()> {
    let workspace = selection.workspace()?;
    let (mut passed, mut failed) = (0, 0);
    let checks = AREAS.iter().copied().flatten();
    for check in checks.filter(|check| selection.includes(check.name) && (selection.full || !check.long)) {
        let started = Instant::now();
        let result = catch_unwind(AssertUnwindSafe(|| (check.run)(&workspace)));
        match result.unwrap_or_else(|_| Err(anyhow!("an assertion failed"))) {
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
