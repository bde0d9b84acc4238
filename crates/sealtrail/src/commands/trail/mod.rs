//! The trail commands.

use crate::output::{Outcome, Output};

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _output: Output) -> Outcome {
        match self {}
    }
}
