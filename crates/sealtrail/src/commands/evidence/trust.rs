//! `sealtrail trust`

use std::path::PathBuf;
use std::process::ExitCode;

use sealtrail_protocol::{Client, export};

use crate::output::{Outcome, Output};

#[derive(clap::Args)]
pub struct Args {
    /// The file to write [default: print it]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How many witnesses must have cosigned [default: more than half]
    #[arg(long, value_name = "N")]
    witnesses_required: Option<usize>,
}

impl Args {
    pub fn run(self, output: Output) -> Outcome {
        let trust = export::trust(&Client::from_env()?, self.witnesses_required)?;
        self.output.as_deref().map(|path| export::write_trust(&trust, path)).transpose()?;
        let file = trust.to_json();
        output.print(&file, |out| {
            let Some(path) = &self.output else { return writeln!(out, "{file:#}") };
            writeln!(out, "Wrote {}. Send it apart from any bundle: it says whose keys to believe.", path.display())?;
            trust.logs.iter().try_for_each(|log| writeln!(out, "Log: {log}"))?;
            trust.witnesses.iter().try_for_each(|witness| writeln!(out, "Witness: {}", witness.vkey))
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
