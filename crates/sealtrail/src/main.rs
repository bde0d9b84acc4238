//! The `sealtrail` binary: parses arguments, calls a library crate, prints the answer.

mod commands;
mod output;
mod progress;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::output::Output;

#[derive(Parser)]
#[command(version, about, override_help = commands::manual::overview())]
struct Cli {
    /// Print one JSON document instead of text
    #[arg(long, global = true)]
    json: bool,

    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    cli.command.run(Output::new(cli.json)).unwrap_or_else(output::report)
}
