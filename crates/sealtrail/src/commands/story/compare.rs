//! `sealtrail compare`

use std::io::{self, Write};

use sealtrail_narrative::words::count;
use sealtrail_protocol::Client;
use sealtrail_story::compare::{Comparison, Version, compare, rows, what_changed};
use sealtrail_text::printable;

use super::runs::Filter;
use crate::output::{Outcome, Output, answer};
use crate::progress;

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
        let signer = Client::from_env()?;
        let comparison = progress::waiting("Comparing", || compare(&signer, &self.name, self.filter.into()))?;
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
    let mut rows = rows(artifact, versions);
    rows.iter_mut().flat_map(|(_, cells)| cells).for_each(|cell| *cell = printable(cell).into_owned());
    let width = rows.iter().flat_map(|(_, cells)| cells).map(|cell| cell.chars().count()).max().unwrap_or_default();
    for (label, cells) in &rows {
        let cells: String = cells.iter().map(|cell| format!("   {cell:width$}")).collect();
        writeln!(out, "{label:19}{}", cells.trim_end())?;
    }
    Ok(())
}
