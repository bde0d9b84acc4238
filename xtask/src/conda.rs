//! Pinned programs from conda-forge, installed on first use.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::workspace::{installed, run};

/// The prefix of an environment with these pinned packages.
pub fn conda(packages: &[&str]) -> Result<PathBuf> {
    let folder = installed("conda", packages, |folder| {
        let create = ["create", "--quiet", "--yes", "--channel", "conda-forge", "--prefix"];
        run(Command::new("micromamba").args(create).arg(folder.join("env")).args(packages))
    })?;
    Ok(folder.join("env"))
}
