//! `sealtrail export`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use jiff::Timestamp;
use sealtrail_protocol::Client;
use sealtrail_protocol::export::{Disclose, Export, Exported, PlanExport, Selection};
use sealtrail_text::printable;
use sealtrail_trail::time;
use serde::Serialize;

use crate::output::{Outcome, Output, warn};
use crate::progress;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true).multiple(true))]
pub struct Args {
    /// The run, or the start of its id. Its evals and rollouts come with it
    #[arg(group = "what", conflicts_with_all = ["run_set", "since", "until"])]
    run: Option<String>,
    /// The bundle to write
    #[arg(short, long, value_name = "FILE.tkb")]
    output: PathBuf,
    /// Every run of the tenant, with proof that none is withheld
    #[arg(long, group = "what")]
    run_set: bool,
    /// A run-set of the runs that began or ended after this time
    #[arg(long, group = "what", value_name = "TIME", value_parser = time::parse)]
    since: Option<Timestamp>,
    /// A run-set of the runs that began or ended up to this time
    #[arg(long, group = "what", value_name = "TIME", value_parser = time::parse)]
    until: Option<Timestamp>,
    /// Needed only where the signer has several
    #[arg(long)]
    tenant: Option<String>,
    /// Also write the redacted arguments and results, with their salts, to this file
    #[arg(long, value_name = "FILE")]
    disclose: Option<PathBuf>,
    /// Disclose only this call, by its call id or decision id (repeatable)
    #[arg(long, value_name = "ID", requires = "disclose")]
    call: Vec<String>,
}

#[derive(Serialize)]
struct Written<'a> {
    bundle: &'a Path,
    disclosure: Option<&'a Path>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    other_logs: Vec<PathBuf>,
    #[serde(flatten)]
    exported: &'a Exported,
}

impl Args {
    pub fn run(self, output: Output) -> Outcome {
        let client = Client::from_env()?;
        let (mut exported, logs) = self.export(&client, 0)?;
        let others = 1..if self.run.is_some() { 1 } else { logs };
        for log in others.clone() {
            let (more, _) = self.export(&client, log)?;
            exported.runs.extend(more.runs);
            exported.records += more.records;
            exported.disclosed = exported.disclosed.zip(more.disclosed).map(|(sum, more)| sum + more);
        }
        let other_logs = others.map(|log| of_log(&self.output, log.into())).collect();
        let written =
            Written { bundle: &self.output, disclosure: self.disclose.as_deref(), other_logs, exported: &exported };
        output.print(&written, |out| written.describe(out))?;
        Ok(ExitCode::SUCCESS)
    }

    /// Also gives how many logs the store has.
    fn export(&self, client: &Client, log: u8) -> anyhow::Result<(Exported, u8)> {
        let period = Selection::Period { since: self.since, until: self.until, log };
        let select = self.run.clone().map_or(period, Selection::Run);
        let mut export = Export::plan(client, &PlanExport { select, tenant: self.tenant.clone() })?;
        let disclosure = self.disclose.as_ref().map(|path| of_log(path, log.into()));
        if let Some(path) = &disclosure {
            export = export.disclosing(path, Disclose { calls: self.call.clone() });
        }
        let logs = export.logs();
        Ok((write(export, &of_log(&self.output, log.into()))?, logs))
    }
}

/// Where a fleet's run-set has the file of one of its logs: `set.tkb`, `set.log-1.tkb`, and so on.
pub fn of_log(first: &Path, log: usize) -> PathBuf {
    let extension = first.extension().unwrap_or_default().to_string_lossy();
    if log == 0 { first.to_owned() } else { first.with_extension(format!("log-{log}.{extension}")) }
}

pub fn write(export: Export<'_>, path: &Path) -> anyhow::Result<Exported> {
    let (mut done, total) = (0, export.records());
    let exported = progress::counting("Exporting", |count| {
        export.write(path, |records| {
            done += records;
            count(done, total);
        })
    });
    Ok(exported.inspect(|exported| exported.warnings.iter().for_each(warn))?)
}

impl Written<'_> {
    fn describe(&self, out: &mut dyn Write) -> io::Result<()> {
        let Exported { runs, records, disclosed, .. } = self.exported;
        let which = match &runs[..] {
            [only] => format!("run {}", printable(&only.run_id)),
            _ => format!("{} runs", runs.len()),
        };
        let open = runs.iter().filter(|run| !run.is_final).count();
        let open = if open == 0 { String::new() } else { format!(" ({open} still open)") };
        writeln!(out, "Wrote {}: {records} records of {which}{open}.", self.bundle.display())?;
        if let [second, .., last] | [second @ last] = &self.other_logs[..] {
            writeln!(
                out,
                "The fleet's other logs are in {} to {}. Keep them beside it.",
                second.display(),
                last.display()
            )?;
        }
        if let Some((path, items)) = self.disclosure.zip(*disclosed) {
            writeln!(out, "Wrote {}: {items} items of content. Whoever gets it can read them.", path.display())?;
        }
        writeln!(
            out,
            "To check it: sealtrail trust -o trust.json && sealtrail verify {} --trust trust.json",
            self.bundle.display()
        )
    }
}
