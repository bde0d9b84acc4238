//! `erase`, `signer fsck` and `signer rotate-key`.

use indicatif::ProgressBar;
use sealtrail_protocol::Home;
use sealtrail_protocol::messages::{self, RotateKey};
use sealtrail_text::printable;

use super::ask;
use crate::output::{Outcome, Output, answer};

#[derive(clap::Args)]
pub struct Erase {
    /// The run's id, or the start of it. An open run is closed first
    run: String,
    /// For the record
    #[arg(long, default_value = "", hide_default_value = true)]
    reason: String,
}

impl Erase {
    pub fn run(self, output: Output) -> Outcome {
        ask(output, &messages::Erase { run: self.run, reason: self.reason }, |out, erased| {
            writeln!(
                out,
                "Erased the content and salts of {} ({} items). Its records still verify.",
                erased.run_id, erased.items
            )
        })
    }
}

pub fn fsck(output: Output) -> Outcome {
    let bar = ProgressBar::no_length();
    let report = sealtrail_signer::fsck(&Home::from_env()?, |done, total| {
        bar.set_length(total);
        bar.set_position(done);
    })?;
    bar.finish_and_clear();
    output.print(&report, |out| {
        report.problems.iter().try_for_each(|problem| writeln!(out, "{}", printable(problem)))?;
        let verdict = if report.problems.is_empty() {
            "the store is sound"
        } else {
            "the store is damaged; restore it from a backup"
        };
        writeln!(out, "Checked {} records in {} runs: {verdict}.", report.records, report.runs)
    })?;
    answer(report.problems.is_empty())
}

pub fn rotate_key(output: Output) -> Outcome {
    ask(output, &RotateKey {}, |out, keys| {
        writeln!(out, "Records are now signed by {}.\nRetired {}.", keys.kid, keys.retired)
    })
}
