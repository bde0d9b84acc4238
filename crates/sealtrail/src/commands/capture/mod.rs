//! The capture commands.

mod wrap;

use crate::output::{Outcome, Output};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Stand in front of an MCP server: decide, sign and log each of its tool calls
    Wrap(wrap::Wrap),
}

impl Command {
    pub fn run(self, output: Output) -> Outcome {
        match self {
            Self::Wrap(wrap) => wrap.run(output),
        }
    }
}
