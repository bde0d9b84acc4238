//! The Windows build, installed from its wheel into Python for Windows, under Wine.

use std::process::Command;

use anyhow::{Context, Result};
use sealtrail_sandbox::Finished;

use super::Check;
use crate::conda::conda_for_windows;
use crate::dist::platform::{WINDOWS, add_windows_target, build_for_windows};
use crate::dist::wheel;
use crate::workspace::{self, Workspace, cargo, root};

pub const CHECKS: &[Check] = &[
    Check { name: "windows/platform-compiles", long: false, run: platform_compiles },
    Check { name: "windows/wine", long: true, run: under_wine },
];

fn platform_compiles(_: &Workspace) -> Result<()> {
    add_windows_target()?;
    let lint = ["clippy", "--quiet", "--locked", "--package", "sealtrail-platform", "--target", WINDOWS];
    workspace::run(cargo().args(lint).args(["--", "-D", "warnings"]))
}

fn under_wine(workspace: &Workspace) -> Result<()> {
    let (sandbox, here) = (workspace.sandbox(), root().join("xtask/src/interop/windows"));
    let wheel = wheel::build(&build_for_windows("dev")?, &sandbox.path(""))?;
    let python = conda_for_windows(&["python=3.13.15"])?.join("python.exe");
    let wine = |program: &str| {
        let mut command = sandbox.program(program);
        command.env_remove("SEALTRAIL_HOME").env("WINEDEBUG", "-all").env("LANG", "C.UTF-8");
        command
    };
    wine("wineboot").arg("--init").output().context("install Debian's `wine` and `wine64`")?;
    workspace::run(wine("winecfg").args(["-v", "win10"]))?;
    let mut compile = Command::new("x86_64-w64-mingw32-gcc");
    let library = sandbox.path(".wine/drive_c/windows/system32/bcryptprimitives.dll");
    workspace::run(compile.arg("-shared").arg(here.join("random.c")).arg("-o").arg(library))?;

    let trial = Finished::of(wine("wine").arg(python).arg("-B").arg(here.join("trial.py")).arg(wheel), b"");
    // Ends whatever still runs in this sandbox's Wine.
    wine("wineserver").arg("--kill").status()?;
    print!("{}", trial.exits(0).stderr);
    Ok(())
}
