//! `sealtrail verify`

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use sealtrail_evidence::disclosure::Disclosure;
use sealtrail_evidence::trust::Trust;
use sealtrail_evidence::verify::{Options, Report, Topic, verify};

use super::export::of_log;
use crate::output::{Outcome, Output};
use crate::progress;

#[derive(clap::Args)]
#[command(after_help = "Exit codes: 0 verified, 1 failed, 2 unusable or unverifiable, 3 a warning under --strict.")]
pub struct Args {
    #[arg(value_name = "FILE.tkb")]
    bundle: PathBuf,
    /// The keys that you believe. Without it, a bundle can fail but never verify
    #[arg(long, value_name = "FILE")]
    trust: Option<PathBuf>,
    /// Exit 3 on any warning, such as an open run, a gap or an unknown outcome
    #[arg(long)]
    strict: bool,
    /// Also check this file from `export --disclose` against the bundle's commitments
    #[arg(long, visible_alias = "disclose", value_name = "FILE")]
    disclosure: Option<PathBuf>,
}

impl Args {
    pub fn run(self, output: Output) -> Outcome {
        let report = progress::waiting("Verifying", || self.report())
            .unwrap_or_else(|(topic, error)| Report::unusable(topic, format_args!("{error:#}")));
        exit(&report, output.print(&report, |out| write!(out, "{report}")))
    }

    fn report(&self) -> Result<Report, (Topic, anyhow::Error)> {
        let trust = self.trust.as_deref().map(read_trust).transpose().map_err(|error| (Topic::Trust, error))?;
        let disclosure = self.disclosure.as_deref().map(read_disclosure).transpose();
        let disclosure = disclosure.map_err(|error| (Topic::Disclosure, error))?;
        let bundle = File::open(&self.bundle).with_context(cannot_read(&self.bundle));
        let options = Options { trust: trust.as_ref(), disclosure: disclosure.as_ref(), strict: self.strict };
        let report = verify(bundle.map_err(|error| (Topic::Readable, error))?, options);
        let options = Options { disclosure: None, ..options };
        Ok(report
            .with_other_logs(self.strict, |log| Some(verify(File::open(of_log(&self.bundle, log)).ok()?, options))))
    }
}

/// The verdict is the exit code even when nobody reads the report to its end.
pub fn exit(report: &Report, printed: io::Result<()>) -> Outcome {
    match printed {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::from(report.exit_code)),
    }
}

pub fn read_trust(path: &Path) -> anyhow::Result<Trust> {
    let mut text = Vec::new();
    let read = File::open(path).and_then(|file| file.take(Trust::MAX_BYTES as u64 + 1).read_to_end(&mut text));
    read.map_err(anyhow::Error::from).and_then(|_| Ok(Trust::parse(&text)?)).with_context(cannot_read(path))
}

fn read_disclosure(path: &Path) -> anyhow::Result<Disclosure> {
    fs::read(path)
        .map_err(anyhow::Error::from)
        .and_then(|text| Ok(Disclosure::parse(&text)?))
        .with_context(cannot_read(path))
}

fn cannot_read(path: &Path) -> impl FnOnce() -> String {
    move || format!("cannot read `{}`", path.display())
}
