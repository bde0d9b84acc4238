//! What a release rests on: the libraries' licences and sources, the workflow, and `cargo install`.

use std::process::Command;

use anyhow::Result;

use super::Check;
use super::capture::main_job;
use crate::conda::conda;
use crate::workspace::{self, Workspace, cargo, root};

pub const CHECKS: &[Check] = &[
    Check { name: "release/licences", long: false, run: licences },
    Check { name: "release/workflow", long: false, run: workflow },
    Check { name: "release/cargo-install", long: true, run: cargo_install },
];

const TOOLS: [&str; 2] = ["actionlint=1.7.12", "cargo-deny=0.19.0"];

fn licences(_: &Workspace) -> Result<()> {
    let mut deny = Command::new(conda(&TOOLS)?.join("bin/cargo-deny"));
    workspace::run(deny.args(["--workspace", "--locked", "check", "licenses", "sources"]).current_dir(root()))
}

fn workflow(_: &Workspace) -> Result<()> {
    workspace::run(
        Command::new(conda(&TOOLS)?.join("bin/actionlint")).arg(root().join(".github/workflows/release.yml")),
    )
}

/// Of the last commit.
fn cargo_install(_: &Workspace) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut install = cargo();
    install.args(["install", "--quiet", "--locked", "sealtrail", "--git", &format!("file://{}", root().display())]);
    workspace::run(install.arg("--root").arg(folder.path()).current_dir(&folder))?;
    main_job::of_installed(&folder.path().join("bin/sealtrail"))
}
