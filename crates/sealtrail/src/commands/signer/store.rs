//! `erase`, `signer fsck`, `signer migrate` and `signer rotate-key`.

use std::path::PathBuf;

use anyhow::Context;
use sealtrail_protocol::Home;
use sealtrail_protocol::messages::{self, RotateKey};
use sealtrail_signer::Config;
use sealtrail_text::printable;

use super::ask;
use crate::output::{Outcome, Output, answer};
use crate::progress;

#[derive(clap::Args)]
pub struct Settings {
    /// Read the `[signer]` section from this file instead of the home's config.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A PostgreSQL database that a fleet of signers shares: postgres://USER@HOST/DATABASE
    #[arg(long, value_name = "URL", env = "SEALTRAIL_STORE", hide_env_values = true)]
    store: Option<String>,
    /// The folder of the private keys, which a fleet shares too [default: signer/keys in the home]
    #[arg(long, value_name = "DIR")]
    keys: Option<PathBuf>,
}

impl Settings {
    pub fn load(self) -> anyhow::Result<(Home, Config)> {
        let mut home = Home::from_env()?;
        if let Some(file) = self.config {
            home = home.with_config(
                sealtrail_platform::canonicalize(&file).with_context(|| format!("cannot read `{}`", file.display()))?,
            );
        }
        let mut config = Config::load(&home)?;
        config.store = self.store.or(config.store);
        config.keys = self.keys.map(std::path::absolute).transpose()?.or(config.keys);
        Ok((home, config))
    }
}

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

pub fn migrate(settings: Settings, output: Output) -> Outcome {
    let (home, config) = settings.load()?;
    let records = progress::counting("Moving", |count| sealtrail_signer::migrate(&home, &config, count))?;
    output.print(&serde_json::json!({ "records": records }), |out| {
        writeln!(out, "Moved {records} records. This home now uses PostgreSQL, and its trust files stay good.")?;
        writeln!(out, "`erase` does not reach signer/store.db any more, so delete that once `signer fsck` passes.")
    })?;
    answer(true)
}

pub fn fsck(settings: Settings, output: Output) -> Outcome {
    let (home, config) = settings.load()?;
    let report = progress::counting("Checking", |count| sealtrail_signer::fsck(&home, &config, count))?;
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
