//! Builds what is shipped beside the binary.

pub mod npm;
pub mod page;
pub mod platform;
pub mod types;
pub mod wheel;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::workspace::{Workspace, root};

pub fn run(for_windows: bool) -> Result<()> {
    let binary =
        if for_windows { platform::build_for_windows("release")? } else { Workspace::new(None, false)?.binary };
    let folder = root().join("dist");
    fs::create_dir_all(&folder)?;
    let [package, platform] = npm::pack(&binary, &folder)?;
    for file in [wheel::build(&binary, &folder)?, package, platform, page::page(&folder)?] {
        println!("{}", file.display());
    }
    Ok(())
}

/// Copies files of the checkout into `folder`, under their own names.
fn copy_into(folder: &Path, files: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    fs::create_dir_all(folder)?;
    for file in files.into_iter().map(|file| root().join(file)) {
        let name = file.file_name().context("a file has a name")?;
        fs::copy(&file, folder.join(name)).with_context(|| format!("cannot copy `{}`", file.display()))?;
    }
    Ok(())
}
