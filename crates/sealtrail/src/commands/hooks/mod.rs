//! The commands that put Sealtrail inside a coding agent.

mod hook;

use crate::output::{Outcome, Output};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Decide or record the tool call that a coding agent describes on stdin
    Hook(hook::Hook),
}

impl Command {
    pub fn run(self, _output: Output) -> Outcome {
        match self {
            Self::Hook(hook) => Ok(hook.run()),
        }
    }
}
