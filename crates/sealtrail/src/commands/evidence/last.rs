//! `sealtrail last`

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Context;
use sealtrail_evidence::verify::{Options, Report, verify};
use sealtrail_platform::files::create_private_dir;
use sealtrail_protocol::Client;
use sealtrail_protocol::export::{self, Export, PlanExport, Selection};
use sealtrail_protocol::messages::{ListRuns, RunSummary};
use sealtrail_text::printable;
use serde::Serialize;

use crate::output::{Outcome, Output};

#[derive(clap::Args)]
pub struct Args {
    /// The folder for the bundle and the trust file [default: `last` in Sealtrail's home]
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// Exit 3 on any warning, such as an open run, a gap or an unknown outcome
    #[arg(long)]
    strict: bool,
}

#[derive(Serialize)]
struct Verified<'a> {
    run_id: &'a str,
    bundle: &'a Path,
    trust: &'a Path,
    #[serde(flatten)]
    report: &'a Report,
}

impl Args {
    pub fn run(self, output: Output) -> Outcome {
        let client = Client::from_env()?;
        let run = newest_run(&client)?.context("there is no run yet; `sealtrail wrap -- SERVER` records one")?;
        let folder = self.output.unwrap_or_else(|| client.home().root().join("last"));
        create_private_dir(&folder).with_context(|| format!("cannot create `{}`", folder.display()))?;
        let (bundle, trust_file) = (folder.join("run.tkb"), folder.join("trust.json"));

        let request = PlanExport { select: Selection::Run(run.run_id.to_string()), tenant: Some(run.tenant.clone()) };
        super::export::write(Export::plan(&client, &request)?, &bundle)?;
        let trust = export::trust(&client, None)?;
        export::write_trust(&trust, &trust_file)?;
        let report =
            verify(File::open(&bundle)?, Options { trust: Some(&trust), disclosure: None, strict: self.strict });

        let verified = Verified { run_id: &run.run_id, bundle: &bundle, trust: &trust_file, report: &report };
        let printed = output.print(&verified, |out| {
            writeln!(out, "Run {} of {}, begun {}\n", run.run_id, printable(&run.agent), run.started_at)?;
            writeln!(out, "{report}\nBundle: {}\nTrust file: {}", bundle.display(), trust_file.display())
        });
        super::verify::exit(&report, printed)
    }
}

fn newest_run(client: &Client) -> anyhow::Result<Option<RunSummary>> {
    if !client.may_have_records() {
        return Ok(None);
    }
    Ok(client.call(&ListRuns { limit: Some(1), ..ListRuns::default() })?.runs.pop())
}
