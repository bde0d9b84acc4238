//! `sealtrail demo`: a tour that runs the real commands in a home of its own.

mod agent;
mod servers;
mod stage;
mod tour;

use std::path::PathBuf;

use self::servers::Server;
use self::stage::Stage;
use crate::output::{Outcome, Output, answer};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run a small pipeline in a temporary home, then explain and verify it
    Demo {
        /// Use this new folder as the home and keep it, to look around afterwards
        #[arg(long, value_name = "FOLDER")]
        keep: Option<PathBuf>,
    },
    /// One of the demo's MCP servers, on stdio
    #[command(hide = true)]
    DemoServer { server: Server },
}

impl Command {
    pub fn run(self, output: Output) -> Outcome {
        match self {
            Self::Demo { keep } => {
                let mut stage = Stage::new(keep, output)?;
                tour::give(&mut stage)?;
                output.print(stage.results(), |_| Ok(()))?;
            }
            Self::DemoServer { server } => server.serve()?,
        }
        answer(true)
    }
}
