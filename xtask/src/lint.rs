//! Formatters and linters over all code, and type checkers over the SDKs' source.

use std::process::Command;

use anyhow::Result;

use crate::dist;
use crate::workspace::{self, cargo, npm, python, root};

pub fn run() -> Result<()> {
    workspace::run(cargo().args(["fmt", "--all", "--check"]))?;
    workspace::run(cargo().args(["clippy", "--workspace", "--all-targets", "--locked", "--", "-D", "warnings"]))?;

    let ruff = python(&["ruff==0.17.8"])?.join("ruff");
    workspace::run(Command::new(&ruff).args(["format", "--check"]).current_dir(root()))?;
    workspace::run(Command::new(&ruff).arg("check").current_dir(root()))?;
    let mypy = python(&["mypy==2.5.0"])?.join("mypy");
    workspace::run(Command::new(mypy).current_dir(root().join("sdk/python")))?;

    let biome = npm(&["@biomejs/biome@2.6.12"])?.join("node_modules/.bin/biome");
    workspace::run(Command::new(biome).args(["ci", "--error-on-warnings"]).current_dir(root()))?;
    workspace::run(dist::npm::compiler()?.arg("--noEmit"))
}
