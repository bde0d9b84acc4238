//! A throwaway home in which tests and trials run the real binary.

#![expect(clippy::expect_used, clippy::panic, reason = "a broken sandbox must fail the test that uses it")]

mod certificates;
mod listening;
mod rpc;
mod wire;

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub use crate::listening::Listening;
pub use crate::rpc::{Rpc, merged};
pub use crate::wire::{Message, Stub, Wire};

/// A temporary `HOME` and working folder. Dropping it stops its signer and deletes it.
pub struct Sandbox {
    binary: PathBuf,
    root: TempDir,
}

impl Sandbox {
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        let sandbox = Self { binary: binary.into(), root: TempDir::with_prefix("st-").expect("a temporary folder") };
        fs::create_dir_all(sandbox.path("project")).expect("the project folder");
        sandbox
    }

    pub fn binary(&self) -> &Path {
        &self.binary
    }

    /// A path under the sandbox's `HOME`. `sealtrail` is the product's home and `project` the working folder.
    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.path().join(relative)
    }

    pub fn write(&self, relative: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().expect("a file has a parent")).expect("the file's folder");
        fs::write(&path, content).expect("a writable sandbox");
        path
    }

    /// Any program, with nothing from the real environment but `PATH`.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.path("project"));
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("HOME", self.root.path()).env("SEALTRAIL_HOME", self.path("sealtrail"));
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Finished {
        Finished::of(&mut self.command(args), b"")
    }

    /// The `--json` output of a command that must succeed.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        Finished::of(self.command(&["--json"]).args(args), b"").exits(0).json()
    }

    /// Where the personal signer listens.
    pub fn socket(&self) -> PathBuf {
        self.path("sealtrail/signer/signer.sock")
    }

    /// The files under the sandbox that hold these bytes.
    pub fn files_holding(&self, needle: &str) -> Vec<PathBuf> {
        let (mut folders, mut holding) = (vec![self.root.path().to_owned()], Vec::new());
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).expect("a readable sandbox").flatten().map(|entry| entry.path()) {
                if path.is_dir() {
                    folders.push(path);
                } else if fs::read(&path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(needle)) {
                    holding.push(path);
                }
            }
        }
        holding
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let _ = self.command(&["down"]).output();
    }
}

/// What a process left behind. `code` is `None` after a signal.
#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn of(command: &mut Command, stdin: &[u8]) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().expect("the program starts");
        let mut input = child.stdin.take().expect("stdin is piped");
        let output = std::thread::scope(|scope| {
            scope.spawn(move || input.write_all(stdin));
            child.wait_with_output().expect("the program ends")
        });
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("stdout is not JSON ({error}): {self:?}"))
    }
}

/// Polls until `probe` gives a value. The deadline is only there to end a hung test.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
