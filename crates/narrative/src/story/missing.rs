//! What the records lack, and where they contradict a log.

use std::collections::BTreeSet;

use sealtrail_evidence::event::Source;

use super::{Gating, Happening, Run, Status, Story};
use crate::words::{count, list};
use crate::{Basis, Entry};

pub(super) fn alarms(story: &Story, content_read: &BTreeSet<String>) -> Vec<String> {
    let mut alarms = Vec::new();
    for entry in story.trail.iter().filter(|entry| entry.basis == Basis::Altered) {
        let id = entry.text("entry_id").unwrap_or_default();
        alarms.push(format!("Entry {id} in the log of {} was changed after it was signed.", entry.server));
    }
    let present: BTreeSet<_> = story.trail.iter().filter_map(|entry| entry.text("entry_id")).collect();
    for call in story.calls() {
        let was_read = call.content_id.as_ref().is_some_and(|content| content_read.contains(content));
        for link in call.entries.iter().filter(|link| was_read && !present.contains(link.entry_id.as_str())) {
            alarms.push(format!(
                "Entry {} of {} was signed, but is in no log that was read: it was removed, or its log needs `--read`.",
                link.entry_id, link.server
            ));
        }
        if call.ran_against_policy {
            alarms.push(format!("{} ran although it was not permitted ({}).", call.tool, call.decision_id));
        }
    }
    let unsound = story.runs.iter().filter_map(|run| Some((&run.run_id, run.batch_error.as_ref()?)));
    alarms.extend(unsound.map(|(run, error)| format!("Batch {run} does not add up: {error}.")));
    alarms
}

pub(super) fn links(story: &Story) -> Vec<String> {
    let mut missing = Vec::new();
    if story.runs.is_empty() && !story.trail.is_empty() {
        missing.push("No signed run covers this, so its prompt version, rules and evals are unknown.".to_owned());
    }
    missing.extend(of_runs(story));
    missing.extend(story.runs.iter().flat_map(of_calls));
    missing.extend(of_entries(story));
    missing
}

fn of_runs(story: &Story) -> Vec<String> {
    let working: Vec<_> = story.runs.iter().filter(|run| run.batch.is_none()).collect();
    let is_traced = |run: &Run| {
        run.trace_id.is_some()
            || run.calls.iter().any(|call| call.trace_id.is_some())
            || run.models.iter().any(|model| model.trace_id.is_some())
    };
    let lacking = |what: &str, remedy: &str, has: &dyn Fn(&Run) -> bool| {
        let runs: Vec<_> = working.iter().filter(|run| !has(run)).map(|run| story.name_of(run)).collect();
        let scope = if runs.len() == working.len() { String::new() } else { format!(" for {}", list(&runs)) };
        (!runs.is_empty()).then(|| format!("No {what}{scope}. {remedy}."))
    };
    let versioning = match working.iter().all(|run| run.source == Source::Sdk) {
        true => "Give `artifacts` when the run begins",
        false => "Give `--artifact prompt=VERSION`",
    };
    let lacks = [
        lacking("prompt version", versioning, &|run| run.artifacts.contains_key("prompt")),
        lacking("principal", "Set SEALTRAIL_PRINCIPAL", &|run| run.principal.is_some()),
        lacking("trace id", "Set TRACEPARENT", &is_traced),
        lacking("eval", "Add one with `sealtrail record eval`", &|run| !run.evals.is_empty()),
    ];
    lacks.into_iter().flatten().collect()
}

fn of_calls(run: &Run) -> Vec<String> {
    let mut missing = Vec::new();
    // A hook's allow leaves the last word to the host's user, who may have declined.
    let unknown = run.calls.iter().filter(|call| call.status == Status::Unknown && run.source != Source::Hook);
    missing.extend(
        unknown.map(|call| format!("No result of {} ({}): its outcome is unknown.", call.tool, call.decision_id)),
    );
    for model in &run.models {
        if !model.answered {
            missing.push(format!("No response of {} to exchange {}.", model.name(), model.exchange_id));
        }
        let ungated = model.tool_uses.iter().filter(|ask| ask.gating == Gating::NeverGated);
        missing.extend(ungated.map(|ask| {
            format!(
                "No decision on {} ({}): {} asked for it, and the gate never saw it.",
                ask.name,
                ask.id,
                model.name()
            )
        }));
    }
    for event in &run.events {
        if let Happening::Gap { reason, .. } = &event.what {
            missing.push(format!("A gap in {}: {reason}", run.run_id));
        }
    }
    missing
}

fn of_entries(story: &Story) -> Vec<String> {
    let mut missing = Vec::new();
    let ids: BTreeSet<_> = story.trail.iter().filter_map(|entry| entry.text("entry_id")).collect();
    let causes = story.trail.iter().filter_map(|entry| entry.text("caused_by"));
    let lost: Vec<_> = causes.filter(|cause| !ids.contains(cause)).collect();
    if !lost.is_empty() && story.cut.is_empty() {
        missing.push(format!("No entry {}, named as a cause, in the logs that were read.", list(lost)));
    }
    let is_unsigned_claim = |entry: &&Entry| entry.basis == Basis::Reported && entry.decision_id().is_some();
    let claims: Vec<_> = story.trail.iter().filter(is_unsigned_claim).filter_map(Entry::run_id).collect();
    if !claims.is_empty() && story.cut.is_empty() {
        let entries = count(claims.len(), "entry");
        missing.push(format!("No signed record of {entries} said to come from {}.", list(claims)));
    }
    missing
}
