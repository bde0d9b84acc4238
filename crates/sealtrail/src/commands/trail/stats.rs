//! `sealtrail trail stats`

use std::cmp::Reverse;
use std::io::{self, Write};

use sealtrail_text::printable;
use sealtrail_trail::{Group, GroupBy};

use super::get::Conditions;
use super::{Paths, warn_if_empty, warn_if_skipped};
use crate::output::{Outcome, Output, answer, table};

#[derive(clap::Args)]
pub struct Stats {
    #[command(flatten)]
    paths: Paths,
    #[command(flatten)]
    conditions: Conditions,
    /// Split by requester, server, action, day or platform, with failures and cost
    #[arg(long, value_name = "FIELD")]
    by: Option<GroupBy>,
}

impl Stats {
    pub fn run(self, output: Output) -> Outcome {
        let reader = self.paths.reader()?;
        let stats = reader.stats(&self.conditions.into(), self.by)?;
        warn_if_empty(&reader, stats.total_entries)?;
        warn_if_skipped(stats.skipped_lines);
        output.print(&stats, |out| print(out, &stats))?;
        answer(true)
    }
}

fn print(out: &mut dyn Write, stats: &sealtrail_trail::Stats) -> io::Result<()> {
    if stats.total_entries == 0 {
        return writeln!(out, "No entry matches.");
    }
    writeln!(out, "Entries      {}\nContent ids  {}", stats.total_entries, stats.unique_content_ids)?;
    if let (Some(first), Some(last)) = (&stats.first_entry, &stats.last_entry) {
        writeln!(out, "First        {}\nLast         {}", printable(first), printable(last))?;
    }
    writeln!(out)?;
    if let Some(groups) = &stats.groups {
        let header = ["GROUP", "ENTRIES", "FAILURES", "USD", "CREDITS", "TOKENS IN", "TOKENS OUT"];
        return table(out, header, groups.iter().map(row));
    }
    let mut actions: Vec<_> = stats.by_action.iter().collect();
    actions.sort_by_key(|(_, count)| Reverse(**count));
    table(out, ["ACTION", "ENTRIES"], actions.into_iter().map(|(action, count)| [action.clone(), count.to_string()]))
}

fn row(Group { key, entries, failures, cost }: &Group) -> [String; 7] {
    let [usd, credits, tokens_in, tokens_out] =
        [cost.usd(), cost.credits(), cost.tokens_in(), cost.tokens_out()].map(|amount| amount.to_string());
    let key = key.clone().unwrap_or_else(|| "(none)".into());
    [key, entries.to_string(), failures.to_string(), usd, credits, tokens_in, tokens_out]
}
