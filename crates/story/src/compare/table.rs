//! A comparison in words.

use std::collections::BTreeSet;

use sealtrail_narrative::words::{duration, grouped, list, version};

use super::{Mean, Version};

/// Each measure that any of the versions has, with a cell for each version. The first row names them.
pub fn rows<'a>(artifact: &'a str, versions: &[Version]) -> Vec<(&'a str, Vec<String>)> {
    type Cell = fn(&Version) -> String;
    let rows: [(&str, Cell); 12] = [
        (artifact, |of| version(&of.version).to_owned()),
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
    let rows = rows.into_iter().map(|(label, cell)| (label, versions.iter().map(cell).collect::<Vec<_>>()));
    rows.enumerate()
        .filter(|(row, (_, cells))| *row == 0 || cells.iter().any(|cell| cell != "-"))
        .map(|(_, row)| row)
        .collect()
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

pub fn what_changed(of: &Version) -> String {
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
