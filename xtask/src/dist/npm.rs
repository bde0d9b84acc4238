//! Builds the npm package, and the one that holds the binary for this platform.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use super::platform::Platform;
use super::{copy_into, page};
use crate::workspace::{self, npm, output, root};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Those that a release builds, as Node names them.
const PLATFORMS: [&str; 5] = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64", "win32-x64"];

/// `tsc`, set to the SDK's project.
pub fn compiler() -> Result<Command> {
    let modules = npm(&["typescript@7.1.2", "@types/node@26.6.13"])?.join("node_modules");
    let mut tsc = Command::new(modules.join(".bin/tsc"));
    tsc.arg("--project").arg(root().join("sdk/typescript")).arg("--typeRoots").arg(modules.join("@types"));
    Ok(tsc)
}

/// Writes both tarballs into `folder`.
pub fn pack(binary: &Path, folder: &Path) -> Result<[PathBuf; 2]> {
    Ok([pack_sdk(folder)?, pack_binary(binary, folder)?])
}

fn pack_sdk(folder: &Path) -> Result<PathBuf> {
    let stage = tempfile::tempdir()?;
    let modules = stage.path().join("dist");
    workspace::run(compiler()?.arg("--outDir").arg(&modules))?;
    copy_into(stage.path(), ["LICENSE", "sdk/typescript/README.md"])?;
    copy_into(&modules, ["crates/wasm/core.js", "sdk/typescript/src/core.d.ts"])?;
    fs::copy(page::wasm()?, modules.join("sealtrail.wasm"))?;
    page::page(&modules)?;
    let mut manifest: Value = serde_json::from_slice(&fs::read(root().join("sdk/typescript/package.json"))?)?;
    manifest["version"] = json!(VERSION);
    manifest["optionalDependencies"] = PLATFORMS.iter().map(|name| (format!("@sealtrail/{name}"), VERSION)).collect();
    pack_stage(stage.path(), &manifest, folder)
}

fn pack_binary(binary: &Path, folder: &Path) -> Result<PathBuf> {
    let (stage, platform) = (tempfile::tempdir()?, Platform::of(binary));
    fs::copy(binary, stage.path().join(platform.binary_name()))?;
    copy_into(stage.path(), ["LICENSE"])?;
    let (os, cpu) = platform.node_names();
    let manifest = json!({
        "name": format!("@sealtrail/{os}-{cpu}"), "version": VERSION, "license": "MIT", "os": [os], "cpu": [cpu],
        "description": "The binary that the package sealtrail runs",
    });
    pack_stage(stage.path(), &manifest, folder)
}

fn pack_stage(stage: &Path, manifest: &Value, folder: &Path) -> Result<PathBuf> {
    fs::write(stage.join("package.json"), format!("{manifest:#}\n"))?;
    let mut pack = Command::new("npm");
    pack.args(["pack", "--loglevel=error", "--pack-destination"]).arg(folder).current_dir(stage);
    Ok(folder.join(output(&mut pack)?))
}
