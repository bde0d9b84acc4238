//! The commands that write, read, serve and export TRAIL logs.

mod check;
mod columns;
mod get;
mod mark;
mod mcp;
mod otel;
mod ship;
mod stats;
mod used;

use std::path::PathBuf;

use sealtrail_protocol::Home;
use sealtrail_trail::{Logs, Reader};

use crate::output::{Outcome, Output, answer, warn};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Write, query and check TRAIL logs
    #[command(subcommand)]
    Trail(Trail),
    /// Serve the TRAIL tools over MCP
    Mcp(mcp::Mcp),
    /// Send logs and runs to an OpenTelemetry backend
    #[command(subcommand)]
    Otel(otel::Otel),
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Trail {
    /// Append an entry
    Mark(Box<mark::Mark>),
    /// List entries, newest first
    Get(Box<get::Get>),
    /// Count entries, content, failures and cost
    Stats(Box<stats::Stats>),
    /// Exit 0 if the content was posted, and 1 if not
    Used(used::Used),
    /// Find bad or edited lines, duplicate posts and stopped traces; exit 1 if there are any
    Check(Paths),
    /// Build the index now; queries also do so by themselves
    Index(Paths),
    /// Copy new entries into the signer's store, so that stories on other machines have them
    Ship(ship::Ship),
}

#[derive(clap::Args)]
pub struct Paths {
    /// Log files, or folders to search [default: $TRAIL_PATH, else every log under the home and ./data]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Command {
    pub fn run(self, output: Output) -> Outcome {
        match self {
            Self::Trail(Trail::Mark(command)) => command.run(output),
            Self::Trail(Trail::Get(command)) => command.run(output),
            Self::Trail(Trail::Stats(command)) => command.run(output),
            Self::Trail(Trail::Used(command)) => command.run(output),
            Self::Trail(Trail::Check(paths)) => check::run(&paths, output),
            Self::Trail(Trail::Index(paths)) => index(&paths, output),
            Self::Trail(Trail::Ship(command)) => command.run(output),
            Self::Mcp(command) => command.run(output),
            Self::Otel(command) => command.run(output),
        }
    }
}

impl Paths {
    fn reader(&self) -> anyhow::Result<Reader> {
        let home = Home::from_env()?;
        Ok(Reader::new(Logs::at_or_usual(&self.paths, home.root())?).with_index(home.cache_dir()))
    }
}

/// Nothing found may mean the wrong place was searched.
fn warn_if_empty(reader: &Reader, found: u64) -> anyhow::Result<()> {
    if found == 0 {
        reader.doubts()?.into_iter().for_each(warn);
    }
    Ok(())
}

fn warn_if_skipped(lines: u64) {
    match lines {
        0 => {}
        1 => warn("skipped a line that is no TRAIL entry; `sealtrail trail check` says where and why"),
        _ => warn(format_args!("skipped {lines} lines that are no TRAIL entries; `sealtrail trail check` says why")),
    }
}

fn index(paths: &Paths, output: Output) -> Outcome {
    let reader = paths.reader()?;
    let indexed = crate::progress::waiting("Indexing", || reader.build_index())?;
    warn_if_empty(&reader, indexed.entries)?;
    let size = indicatif::HumanBytes;
    output.print(&indexed, |out| match indexed.entries {
        0 => writeln!(out, "These logs are small enough to need no index."),
        entries => {
            let (index, logs) = (size(indexed.index_bytes), size(indexed.log_bytes));
            writeln!(out, "{entries} entries are indexed, in {index} for {logs} of logs.")
        }
    })?;
    answer(true)
}
