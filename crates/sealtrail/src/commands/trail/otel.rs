//! `sealtrail otel export`

use std::path::PathBuf;

use sealtrail_protocol::{Client, Home};
use sealtrail_story::otel::{Endpoint, Export};

use super::{Paths, warn_if_empty};
use crate::output::{Outcome, Output, answer, warn};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Otel {
    /// Export TRAIL entries and signed runs as spans
    #[command(group = clap::ArgGroup::new("to").required(true))]
    Export {
        #[command(flatten)]
        paths: Paths,
        /// Send what is new to this OTLP/HTTP endpoint, with the headers in $OTEL_EXPORTER_OTLP_HEADERS
        #[arg(long, value_name = "URL", group = "to")]
        endpoint: Option<String>,
        /// Write everything to this file: OTLP JSON lines, or protobuf if its name ends in .pb
        #[arg(long, short, value_name = "FILE", group = "to")]
        output: Option<PathBuf>,
        /// Send everything, even what this endpoint was sent before
        #[arg(long, conflicts_with = "output")]
        again: bool,
        /// Leave out the signed runs
        #[arg(long)]
        no_runs: bool,
    },
}

impl Otel {
    pub fn run(self, output: Output) -> Outcome {
        let Self::Export { paths, endpoint, output: file, again, no_runs } = self;
        let reader = paths.reader()?;
        let signer = (!no_runs).then(Client::from_env).transpose()?;
        let export = Export::new(&reader, signer.as_ref());
        let summary = match (endpoint, file) {
            (Some(url), _) => export.send(&Endpoint::new(&url)?, &Home::from_env()?, again)?,
            (None, file) => export.write(&file.unwrap_or_default())?,
        };
        summary.warnings.iter().for_each(warn);
        warn_if_empty(&reader, summary.spans)?;
        output.print(&summary, |out| match summary.spans {
            0 => writeln!(out, "Nothing new to export."),
            1 => writeln!(out, "Exported 1 span."),
            spans => writeln!(out, "Exported {spans} spans."),
        })?;
        answer(summary.rejected == 0)
    }
}
