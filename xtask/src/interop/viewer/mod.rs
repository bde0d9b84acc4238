//! The viewer in Chromium: a person's errands, and every page under axe at a laptop's and a phone's width.

pub mod scene;

use std::process::Command;

use anyhow::{Context, Result};
use sealtrail_sandbox::{Listening, Sandbox};

use super::Check;
use super::evidence::{PLAYWRIGHT, node_with_browser};
use crate::workspace::{self, Workspace, npm, script_in, target};

pub const CHECKS: &[Check] = &[
    Check { name: "viewer/errands", long: false, run: errands },
    Check { name: "viewer/pages", long: false, run: pages },
];

const HERE: &str = "xtask/src/interop/viewer";
const AXE: &str = "axe-core@4.14.2";

fn errands(workspace: &Workspace) -> Result<()> {
    let sandbox = scene::after_the_demo(workspace)?;
    let viewer = view(&sandbox, &[])?;
    workspace::run(browser(&sandbox, "errands.mjs")?.arg(viewer.url()).arg(sandbox.binary()))
}

/// With `--full`, the long run has 10,000 calls, and screenshots go to `target/screenshots`.
fn pages(workspace: &Workspace) -> Result<()> {
    let (sandbox, empty) = (scene::after_the_demo(workspace)?, workspace.sandbox());
    let paths = scene::add_trouble(&sandbox, if workspace.full { 10_000 } else { 120 })?;
    let sites = [
        ("", view(&sandbox, &[])?, paths),
        (
            "bundle",
            view(&sandbox, &["../sealtrail/run.tkb", "--trust", "../sealtrail/trust.json"])?,
            scene::only_home(),
        ),
        ("changed-bundle", view(&sandbox, &["../sealtrail/changed.tkb"])?, scene::only_home()),
        ("empty", view(&empty, &[])?, scene::only_home()),
    ];
    let plan: Vec<_> = sites.iter().map(|(name, viewer, paths)| (name, viewer.url(), paths)).collect();
    let screenshots = workspace.full.then(|| target().join("screenshots"));
    workspace::run(browser(&sandbox, "pages.mjs")?.arg(serde_json::to_string(&plan)?).args(screenshots))
}

pub fn view(sandbox: &Sandbox, arguments: &[&str]) -> Result<Listening> {
    let mut command = sandbox.command(&["--json", "view", "--listen", "127.0.0.1:0"]);
    Listening::start(command.args(arguments)).context("the viewer did not start")
}

/// Node, with one of this folder's scripts.
pub fn browser(sandbox: &Sandbox, script: &str) -> Result<Command> {
    let folder = npm(&[PLAYWRIGHT, AXE])?;
    script_in(&folder, &format!("{HERE}/visitor.mjs"))?;
    node_with_browser(sandbox, &folder, &format!("{HERE}/{script}"))
}
