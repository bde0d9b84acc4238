//! Pinned programs from conda-forge, installed on first use.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::workspace::{installed, run};

/// The prefix of an environment with these pinned packages.
pub fn conda(packages: &[&str]) -> Result<PathBuf> {
    create("conda", packages, &[])
}

pub fn conda_for_windows(packages: &[&str]) -> Result<PathBuf> {
    create("conda-windows", packages, &["--platform", "win-64"])
}

fn create(kind: &str, packages: &[&str], options: &[&str]) -> Result<PathBuf> {
    let folder = installed(kind, packages, |folder| {
        let create = ["create", "--quiet", "--yes", "--channel", "conda-forge", "--prefix"];
        run(Command::new("micromamba").args(create).arg(folder.join("env")).args(options).args(packages))
    })?;
    Ok(folder.join("env"))
}
