//! A telling as Markdown, for an incident report.

use sealtrail_text::printable;

use super::day_and_time;
use crate::words::name;
use crate::{Line, Moment, Telling};

pub fn markdown(telling: &Telling) -> String {
    let facts = telling.facts.iter().map(|fact| format!("- **{}:** {}", fact.label, joined(&fact.lines, "; ")));
    let runs = telling.runs.iter().map(|run| row(run.each_ref().map(|cell| escaped(cell))));
    let bullets = |lines: &[String]| lines.iter().map(|line| format!("- {}", escaped(line))).collect();
    let sections = [
        Some(format!("# The story of {} {}", telling.subject.kind, escaped(&telling.subject.id))),
        Some(joined(&telling.answer, " ")),
        section("Facts", "", facts.collect()),
        section("Runs", "| Run | Agent | State | |\n|---|---|---|---|\n", runs.collect()),
        section(
            "Timeline",
            "| Time (UTC) | Basis | Who | What | Details |\n|---|---|---|---|---|\n",
            telling.timeline.iter().map(moment).collect(),
        ),
        section("Never recorded", "", bullets(&telling.missing)),
        section("This story was cut", "", bullets(&telling.cut)),
    ];
    sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n") + "\n"
}

fn section(heading: &str, header: &str, lines: Vec<String>) -> Option<String> {
    (!lines.is_empty()).then(|| format!("## {heading}\n\n{header}{}", lines.join("\n")))
}

fn moment(moment: &Moment) -> String {
    let (day, time) = day_and_time(moment.at);
    let what = format!("**{}** {}", escaped(&moment.verdict.text), escaped(&moment.what));
    row([format!("{day} {time}"), name(&moment.basis), escaped(&moment.actor), what, joined(&moment.notes, "<br>")])
}

fn row<const N: usize>(cells: [String; N]) -> String {
    format!("| {} |", cells.join(" | "))
}

fn joined(lines: &[Line], separator: &str) -> String {
    lines.iter().map(|line| escaped(&line.text)).collect::<Vec<_>>().join(separator)
}

/// Recorded text can make no link, image, tag, table cell or emphasis.
fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in printable(text).chars() {
        match character {
            '<' => escaped.push_str("&lt;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '&' | '#' | '~' | '$' | '>' => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped
}
