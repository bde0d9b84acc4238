//! The policy commands.

mod backtest;
mod check;
mod show;
mod surroundings;
mod test;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use sealtrail_policy::Policy;
use sealtrail_protocol::Home;

use crate::output::{Outcome, Output};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Try, test and inspect the rules that decide calls
    #[command(subcommand)]
    Policy(Action),
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// Say what the policy decides for a call, and why. Nothing is run or recorded
    Check(check::Args),
    /// Run the [[test]] cases in the policy file
    Test {
        /// A policy file [default: policy.toml in Sealtrail's home]
        file: Option<PathBuf>,
    },
    /// List the recorded calls that another policy would decide differently
    Backtest {
        /// The policy file to try
        file: PathBuf,
    },
    /// Print the rules in effect, or those that had a given hash
    Show {
        /// A policy's hash from a recorded decision, or the start of it
        hash: Option<String>,
        /// Only this rule, with all its patterns
        #[arg(long, value_name = "ID")]
        rule: Option<String>,
    },
}

impl Command {
    pub fn run(self, output: Output) -> Outcome {
        let Self::Policy(action) = self;
        match action {
            Action::Check(args) => check::run(args, output),
            Action::Test { file } => test::run(&load(file.as_deref())?, output),
            Action::Backtest { file } => backtest::run(&load(Some(&file))?, output),
            Action::Show { hash, rule } => show::run(hash, rule.as_deref(), output),
        }
    }
}

/// The home's policy file is optional. One that the user names is not.
fn load(file: Option<&Path>) -> Result<Policy> {
    let Some(file) = file else { return Ok(Policy::load(&Home::from_env()?.policy_file())?) };
    ensure!(file.exists(), "there is no policy file `{}`", file.display());
    Ok(Policy::load(file)?)
}
