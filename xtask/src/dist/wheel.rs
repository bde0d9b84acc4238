//! Builds the wheel: the Python SDK, with the binary as its script.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::copy_into;
use super::platform::Platform;
use crate::workspace::{output, python, root};

/// Prints the newest platform that this machine is. The binary may need as much of the system as it was built on.
const OWN_TAG: &str =
    "from packaging.tags import platform_tags; print(next(t for t in platform_tags() if not t.startswith('linux')))";

/// The `bin` folder of the environment that builds wheels.
pub fn tools() -> Result<PathBuf> {
    python(&["hatchling==1.33.0", "wheel==0.48.0"])
}

pub fn build(binary: &Path, folder: &Path) -> Result<PathBuf> {
    let (stage, bin, platform) = (tempfile::tempdir()?, tools()?, Platform::of(binary));
    copy_into(stage.path(), ["LICENSE", "sdk/python/README.md", "sdk/python/pyproject.toml"])?;
    let sources = fs::read_dir(root().join("sdk/python/src/sealtrail"))?.flatten().map(|entry| entry.path());
    copy_into(&stage.path().join("src/sealtrail"), sources.filter(|path| path.is_file()))?;
    fs::create_dir(stage.path().join("bin"))?;
    fs::copy(binary, stage.path().join("bin").join(platform.binary_name()))?;

    let mut build = Command::new(bin.join("hatchling"));
    output(build.args(["build", "--target", "wheel", "--directory"]).arg(folder).current_dir(&stage))?;
    let portable = folder.join(concat!("sealtrail-", env!("CARGO_PKG_VERSION"), "-py3-none-any.whl"));
    let platform = match platform {
        Platform::Windows => "win_amd64".to_owned(),
        Platform::ThisMachine => output(Command::new(bin.join("python")).args(["-c", OWN_TAG]))?,
    };
    let mut tag = Command::new(bin.join("wheel"));
    Ok(folder.join(output(tag.args(["tags", "--remove", "--platform-tag", &platform]).arg(portable))?))
}
