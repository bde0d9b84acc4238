//! The checkout, the binary under test, and pinned outside tools that are installed on first use.

use std::fs::{self, File};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use rustix::process::{Pid, Signal, kill_process};
use sealtrail_sandbox::Sandbox;
use sha2::{Digest, Sha256};

pub const TRACEKIT: &str = "tracekit-ai[signer]==1.4.2";

pub struct Workspace {
    pub binary: PathBuf,
    /// Whether `--full` was given.
    pub full: bool,
}

impl Workspace {
    pub fn new(binary: Option<&Path>, full: bool) -> Result<Self> {
        let binary = match binary {
            Some(binary) => binary.canonicalize().context("--binary")?,
            None => {
                run(cargo().args(["build", "--release", "--locked"]))?;
                target().join("release/sealtrail")
            }
        };
        Ok(Self { binary, full })
    }

    pub fn sandbox(&self) -> Sandbox {
        Sandbox::new(&self.binary)
    }
}

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("")
}

pub fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// A file or folder of the material that is kept beside the checkout, such as other people's test vectors.
pub fn shared(relative: &str) -> Result<PathBuf> {
    let path = root().join("../shared").join(relative);
    ensure!(path.exists(), "this check needs `{}`", path.display());
    Ok(path)
}

pub fn cargo() -> Command {
    let mut command = Command::new(env!("CARGO"));
    // Build scripts watch these, so the values that `cargo run` set for xtask would force rebuilds.
    for (name, _) in
        std::env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        command.env_remove(name);
    }
    command.current_dir(root());
    command
}

/// Runs a command with its output on ours, and fails unless it succeeds.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot start {:?}", command.get_program()))?;
    ensure!(status.success(), "{} ended with {status}", spelled(command));
    Ok(())
}

/// The last line that a command prints, if it succeeds.
pub fn output(command: &mut Command) -> Result<String> {
    let ended = command.output().with_context(|| format!("cannot start {:?}", command.get_program()))?;
    ensure!(ended.status.success(), "{} failed:\n{}", spelled(command), String::from_utf8_lossy(&ended.stderr));
    Ok(String::from_utf8(ended.stdout)?.lines().last().unwrap_or_default().to_owned())
}

/// The sandbox fails by panicking.
pub fn caught(work: impl FnOnce() -> Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("an assertion failed")))
}

/// Signals a process that this program started.
pub fn signal(pid: impl TryInto<i32>, signal: Signal) -> Result<()> {
    Ok(kill_process(pid.try_into().ok().and_then(Pid::from_raw).context("not a process id")?, signal)?)
}

fn spelled(command: &Command) -> String {
    let words: Vec<_> = [command.get_program()].into_iter().chain(command.get_args()).collect();
    format!("`{:.300}`", words.join(" ".as_ref()).to_string_lossy())
}

/// The `bin` folder of a virtual environment with these pinned packages.
pub fn python(packages: &[&str]) -> Result<PathBuf> {
    let folder = installed("python", packages, |folder| {
        run(Command::new("python3").args(["-m", "venv"]).arg(folder))?;
        run(Command::new(folder.join("bin/pip"))
            .args(["install", "--quiet", "--disable-pip-version-check"])
            .args(packages))
    })?;
    Ok(folder.join("bin"))
}

/// By its full path. Searching a changed `PATH` takes a `fork`, whose cost would count against the peer.
pub fn sqlite3() -> Result<PathBuf> {
    output(Command::new("sh").args(["-c", "command -v sqlite3"])).map(PathBuf::from).context("install `sqlite3`")
}

/// Where Node is, for trials that run without a `PATH`.
pub fn node() -> Result<PathBuf> {
    output(Command::new("node").args(["--print", "process.execPath"])).map(PathBuf::from)
}

/// A folder whose `node_modules` has these pinned packages.
pub fn npm(packages: &[&str]) -> Result<PathBuf> {
    installed("npm", packages, |folder| {
        fs::write(folder.join("package.json"), r#"{"private": true, "type": "module"}"#)?;
        run(Command::new("npm")
            .args(["install", "--no-audit", "--no-fund", "--loglevel=error"])
            .args(packages)
            .current_dir(folder))
    })
}

/// A copy of one of our scripts in a folder from [`npm`], where Node resolves its imports.
pub fn script_in(folder: &Path, script: &str) -> Result<PathBuf> {
    let copy = folder.join(Path::new(script).file_name().context("a script has a name")?);
    fs::copy(root().join(script), &copy).with_context(|| format!("cannot copy `{script}`"))?;
    Ok(copy)
}

/// A folder that `install` fills once for each set of `pins`, kept in `$SEALTRAIL_TOOLS` or `target/tools`.
pub fn installed(kind: &str, pins: &[&str], install: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let tools = std::env::var_os("SEALTRAIL_TOOLS").map_or_else(|| target().join("tools"), PathBuf::from);
    let folder = tools.join(format!("{kind}-{}", hex::encode(&Sha256::digest(pins.join(" "))[..6])));
    fs::create_dir_all(&folder)?;
    let lock = File::create(folder.with_extension("lock"))?;
    lock.lock()?;
    if !folder.join(".installed").exists() {
        eprintln!("installing {}", pins.join(" "));
        install(&folder)?;
        fs::write(folder.join(".installed"), "")?;
    }
    Ok(folder)
}
