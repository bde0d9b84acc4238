//! The demo's own home, and the commands that it runs and shows there.

use std::fmt::Display;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use sealtrail_platform::files::create_private_dir;
use sealtrail_platform::process::BASIC_VARIABLES;
use sealtrail_platform::system::SYSTEM_FILE;
use serde_json::{Map, Value};
use tempfile::TempDir;

use crate::output::Output;

pub struct Stage {
    binary: PathBuf,
    home: PathBuf,
    /// `None` if the home is to be kept.
    temporary: Option<TempDir>,
    output: Output,
    results: Map<String, Value>,
}

impl Stage {
    pub fn new(keep: Option<PathBuf>, output: Output) -> Result<Self> {
        ensure!(
            !Path::new(SYSTEM_FILE).exists(),
            "`{SYSTEM_FILE}` pins this machine's signer, and the demo would write into its log; run it on another machine"
        );
        let (home, temporary) = match keep {
            Some(folder) => {
                create_private_dir(&folder).with_context(|| format!("cannot create `{}`", folder.display()))?;
                ensure!(folder.read_dir()?.next().is_none(), "`{}` is not empty; name a new folder", folder.display());
                (sealtrail_platform::canonicalize(&folder)?, None)
            }
            None => {
                let folder = TempDir::with_prefix("sealtrail-demo-").context("cannot create a temporary folder")?;
                (folder.path().to_owned(), Some(folder))
            }
        };
        Ok(Self { binary: std::env::current_exe()?, home, temporary, output, results: Map::new() })
    }

    pub fn binary(&self) -> &Path {
        &self.binary
    }

    pub fn kept_home(&self) -> Option<&Path> {
        self.temporary.is_none().then_some(&self.home)
    }

    /// Under `--json`: what each shown command printed.
    pub fn results(&self) -> &Map<String, Value> {
        &self.results
    }

    pub fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        fs::read(self.home.join(file))
    }

    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) -> io::Result<()> {
        fs::write(self.home.join(file), content)
    }

    /// Nothing in the user's environment can lead it to their signer or their logs.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(args).current_dir(&self.home).env_clear().env("SEALTRAIL_HOME", &self.home);
        let kept = BASIC_VARIABLES.iter().chain(&["NO_COLOR", "TZ"]);
        command.envs(kept.filter_map(|name| Some((name, std::env::var_os(name)?))));
        command
    }

    /// Runs a command off stage.
    pub fn ask(&self, args: &[&str]) -> Result<Value> {
        self.json(args, 0)
    }

    /// Runs a command in view, and fails unless it exits with `code`. Its JSON is kept under `name`.
    pub fn show(&mut self, name: &str, args: &[&str], code: i32) -> Result<()> {
        if self.output.is_json() {
            self.results.insert(name.to_owned(), self.json(args, code)?);
            return Ok(());
        }
        self.say(format_args!("\n$ sealtrail {}", args.join(" ")))?;
        check_exit(args, self.command(args).status()?.code(), code)
    }

    pub fn heading(&self, text: &str) -> io::Result<()> {
        self.say(format_args!("\n{text}\n{}", "━".repeat(text.len())))
    }

    pub fn say(&self, text: impl Display) -> io::Result<()> {
        if self.output.is_json() { Ok(()) } else { writeln!(io::stdout(), "{text}") }
    }

    fn json(&self, args: &[&str], code: i32) -> Result<Value> {
        let printed = self.command(&["--json"]).args(args).stderr(Stdio::inherit()).output()?;
        check_exit(args, printed.status.code(), code)?;
        Ok(serde_json::from_slice(&printed.stdout)?)
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        let _ = self.command(&["down"]).output();
    }
}

fn check_exit(args: &[&str], found: Option<i32>, expected: i32) -> Result<()> {
    ensure!(found == Some(expected), "the demo expected `sealtrail {}` to exit with {expected}", args.join(" "));
    Ok(())
}
