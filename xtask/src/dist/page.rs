//! Builds the WebAssembly module, and `verify.html`, which holds it with all else that the page needs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use sealtrail_evidence::Hash;

use crate::conda::conda;
use crate::workspace::{self, cargo, root, target};

const TARGET: &str = "wasm32-unknown-unknown";

/// For a machine where rustup cannot add the target: the newest that conda-forge has for it.
const TOOLCHAIN: [&str; 2] = ["rust=1.96.0", "rust-std-wasm32-unknown-unknown=1.96.0"];

/// Builds `sealtrail_wasm.wasm`, which `crates/wasm/core.js` calls.
pub fn wasm() -> Result<PathBuf> {
    let mut build = cargo();
    build.args(["build", "--quiet", "--release", "--package", "sealtrail-wasm", "--target", TARGET]);
    if !has_target()? && workspace::run(Command::new("rustup").args(["target", "add", TARGET])).is_err() {
        let toolchain = conda(&TOOLCHAIN).with_context(|| format!("run `rustup target add {TARGET}`"))?;
        build.env("RUSTC", toolchain.join("bin/rustc")).arg("--ignore-rust-version");
    }
    workspace::run(&mut build)?;
    Ok(target().join(TARGET).join("release/sealtrail_wasm.wasm"))
}

/// Writes `verify.html` into `folder`.
pub fn page(folder: &Path) -> Result<PathBuf> {
    let source = |name: &str| fs::read_to_string(root().join("crates/wasm").join(name)).context(name.to_owned());
    let (style, script) = (source("page/page.css")?, source("page/page.js")?);
    // A page from `file://` can start only a classic worker, which has no `export`.
    let worker = source("core.js")?.replacen("export class", "class", 1) + &source("page/worker.js")?;
    let policy = format!(
        "default-src 'none'; script-src {} 'wasm-unsafe-eval'; style-src {}; worker-src blob:; connect-src 'none'; \
         base-uri 'none'; form-action 'none'",
        allowed(&script),
        allowed(&style),
    );
    let module = BASE64_STANDARD.encode(fs::read(wasm()?)?);
    let parts = [("policy", policy), ("style", style), ("script", script), ("worker", worker), ("wasm", module)];
    let fill = |page: String, (name, part): &(&str, String)| page.replacen(&format!("{{{{{name}}}}}"), part, 1);
    let path = folder.join("verify.html");
    fs::write(&path, parts.iter().fold(source("page/page.html")?, fill))?;
    Ok(path)
}

fn allowed(inline: &str) -> String {
    format!("'sha256-{}'", Hash::of(inline.as_bytes()).base64())
}

fn has_target() -> Result<bool> {
    let folder = Command::new("rustc").args(["--print", "target-libdir", "--target", TARGET]).output()?.stdout;
    Ok(Path::new(String::from_utf8(folder)?.trim()).exists())
}
