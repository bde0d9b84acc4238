//! The system that a binary is for, and the cross build for Windows.

use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::workspace::{self, cargo, target};

pub const WINDOWS: &str = "x86_64-pc-windows-gnu";

#[derive(Clone, Copy, PartialEq)]
pub enum Platform {
    ThisMachine,
    Windows,
}

impl Platform {
    pub fn of(binary: &Path) -> Self {
        if binary.extension().is_some_and(|extension| extension == "exe") { Self::Windows } else { Self::ThisMachine }
    }

    pub fn binary_name(self) -> &'static str {
        if self == Self::Windows { "sealtrail.exe" } else { "sealtrail" }
    }

    /// The system and the processor, as Node names them.
    pub fn node_names(self) -> (String, String) {
        match self {
            Self::Windows => ("win32".into(), "x64".into()),
            Self::ThisMachine => {
                (OS.replace("macos", "darwin"), ARCH.replace("x86_64", "x64").replace("aarch64", "arm64"))
            }
        }
    }
}

pub fn add_windows_target() -> Result<()> {
    workspace::run(Command::new("rustup").args(["--quiet", "target", "add", WINDOWS]))
}

pub fn build_for_windows(profile: &str) -> Result<PathBuf> {
    add_windows_target()?;
    workspace::run(cargo().args(["build", "--quiet", "--locked", "--profile", profile, "--target", WINDOWS]))
        .context("it needs Debian's `gcc-mingw-w64-x86-64-win32` and `nasm`")?;
    Ok(target().join(WINDOWS).join(profile.replace("dev", "debug")).join("sealtrail.exe"))
}
