//! `sealtrail compare`

use std::collections::BTreeSet;
use std::io::{self, Write};

use sealtrail_narrative::words::{count, duration, grouped, list, version};
use sealtrail_protocol::Client;
use sealtrail_story::compare::{Comparison, Mean, Version, compare};
use sealtrail_text::printable;

use super::runs::Filter;
use crate::output::{Outcome, Output, answer};

/// More would not fit side by side.
const MOST_COLUMNS: usize = 5;

#[derive(clap::Args)]
pub struct Compare {
    /// The artifact's name: prompt, model, tools or any other
    #[arg(id = "name", value_name = "ARTIFACT")]
    name: String,
    #[command(flatten)]
    filter: Filter,
}

impl Compare {
    pub fn run(self, output: Output) -> Outcome {
        let comparison = compare(&Client::from_env()?, &self.name, self.filter.into())?;
        output.print(&comparison, |out| write(out, &comparison))?;
        answer(!comparison.versions.is_empty())
    }
}

fn write(out: &mut dyn Write, Comparison { artifact, versions, mixed_runs }: &Comparison) -> io::Result<()> {
    let artifact = printable(artifact);
    let (older, shown) = versions.split_at(versions.len().saturating_sub(MOST_COLUMNS));
    match shown.is_empty() {
        true => writeln!(out, "No run has one version of `{artifact}`. Give it with `--artifact {artifact}=VERSION`.")?,
        false => write_columns(out, &artifact, shown)?,
    }
    let mut notes: Vec<_> = shown.iter().skip(usize::from(older.is_empty())).map(what_changed).collect();
    notes.extend((!older.is_empty()).then(|| format!("`--json` also has {}.", count(older.len(), "older version"))));
    notes.extend((*mixed_runs > 0).then(|| format!("Left out: {} in which it changed.", count(*mixed_runs, "run"))));
    notes
        .iter()
        .enumerate()
        .try_for_each(|(index, note)| writeln!(out, "{}{}", if index == 0 { "\n" } else { "" }, printable(note)))
}

fn write_columns(out: &mut dyn Write, artifact: &str, versions: &[Version]) -> io::Result<()> {
    type Cell = fn(&Version) -> String;
    let rows: [(&str, Cell); 12] = [
        (artifact, |of| printable(version(&of.version)).into_owned()),
        ("First run (UTC)", |of| of.first_at.get(..16).unwrap_or_default().replace('T', " ")),
        ("Runs", |of| grouped(of.runs)),
        ("Runs with a failure", |of| share(of.failed_runs, of.runs)),
        ("Calls failed", |of| share(of.failures, of.calls)),
        ("Calls denied", |of| share(of.denials, of.calls)),
        ("Evals passed", |of| share(of.evals_passed, of.evals)),
        ("Mean eval score", |of| mean(of.eval_score, |score| format!("{score:.3}"))),
        ("Mean input tokens", |of| mean(of.input_tokens, |tokens| grouped(tokens.round() as u64))),
        ("Mean output tokens", |of| mean(of.output_tokens, |tokens| grouped(tokens.round() as u64))),
        ("Mean model latency", |of| mean(of.model_ms, |time| duration(time.round() as u64))),
        ("Mean tool latency", |of| mean(of.call_ms, |time| duration(time.round() as u64))),
    ];
    let rows = rows.map(|(label, cell)| (label, versions.iter().map(cell).collect::<Vec<_>>()));
    let width = rows.iter().flat_map(|(_, cells)| cells).map(|cell| cell.chars().count()).max().unwrap_or_default();
    for (label, cells) in rows.iter().filter(|(_, cells)| cells.iter().any(|cell| cell != "-")) {
        let cells: String = cells.iter().map(|cell| format!("   {cell:width$}")).collect();
        writeln!(out, "{label:19}{}", cells.trim_end())?;
    }
    Ok(())
}

fn share(part: u64, whole: u64) -> String {
    match whole {
        0 => "-".to_owned(),
        _ => format!("{} of {} ({:.1}%)", grouped(part), grouped(whole), 100.0 * part as f64 / whole as f64),
    }
}

fn mean(Mean(sample): Mean, spell: fn(f64) -> String) -> String {
    sample.mean().map_or_else(|| "-".to_owned(), |mean| format!("{} (n={})", spell(mean), grouped(sample.n)))
}

fn what_changed(of: &Version) -> String {
    let spell = |versions: &BTreeSet<String>| match versions.is_empty() {
        true => "none".to_owned(),
        false => list(versions.iter().map(|text| version(text))),
    };
    let changes = of
        .changed_with
        .iter()
        .map(|change| format!("{} ({} → {})", change.artifact, spell(&change.from), spell(&change.to)));
    match of.changed_with.is_empty() {
        true => format!("With {}, no other recorded artifact changed.", version(&of.version)),
        false => format!("With {}, these changed too: {}.", version(&of.version), list(changes)),
    }
}
