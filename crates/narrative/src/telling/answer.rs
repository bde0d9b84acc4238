//! The first lines: what happened.

use std::collections::{BTreeMap, BTreeSet};

use sealtrail_evidence::batch::Status as BatchStatus;

use super::{Line, Tone, phrases};
use crate::words::{count, grouped, list};
use crate::{Basis, Call, Entry, Run, Status, Story};

pub fn sentences(story: &Story) -> Vec<Line> {
    let mut sentences: Vec<_> = the_call(story).into_iter().chain(batches(story)).chain(content(story)).collect();
    sentences.extend(calls(story));
    if sentences.is_empty() {
        sentences.push(Tone::Plain.says(match (story.models().count(), story.runs.is_empty()) {
            (0, true) => "An operator stepped in.".to_owned(),
            (0, false) => "No call was made.".to_owned(),
            (models, _) => format!("{}, and no tool call.", count(models, "model call")),
        }));
    }
    sentences.extend(story.alarms.iter().map(|alarm| Tone::Bad.says(alarm)));
    sentences
}

/// The call that the subject names, if it names one.
fn the_call(story: &Story) -> Option<Line> {
    let call = story.calls().filter(|call| call.has_id(&story.subject.id)).last()?;
    let rules = list(&call.rule_ids);
    let outcome = match call.status {
        Status::Ok => "ran".to_owned(),
        Status::Error => "ran and failed".to_owned(),
        Status::Denied if call.is_stopped_repeat() => "was stopped as a repeat".to_owned(),
        Status::Denied => format!("was denied by {rules}"),
        Status::Held => format!("is held by {rules} until a person answers"),
        Status::NotRun => format!("was held by {rules} and did not run"),
        Status::Unknown => "was permitted; outcome unknown".to_owned(),
    };
    Some(phrases::verdict(call).tone.says(format!("{} {outcome}.", call.tool)))
}

fn batches(story: &Story) -> Vec<Line> {
    let Some((latest, batch)) = story.latest_batch() else { return Vec::new() };
    let worked_on = story.runs.iter().filter_map(|run| Some(run.batch_item.as_ref()?.item.as_str()));
    let mut items: BTreeSet<_> = worked_on.collect();
    items.extend(batch.coverage.state_of(&story.subject.id).map(|_| story.subject.id.as_str()));
    let is_about_the_batch = story.runs.iter().any(|run| run.batch.is_some() && *run.run_id == *story.subject.id);
    let item = items.first().filter(|_| items.len() == 1 && !is_about_the_batch).and_then(|item| {
        let state = batch.coverage.state_of(item)?;
        Some(if state.is_done() { Tone::Good } else { Tone::Bad }.says(format!("Item {item}: {state}.")))
    });
    let tone = match batch.tally.status {
        BatchStatus::Complete => Tone::Good,
        BatchStatus::Open | BatchStatus::Skipped => Tone::Notice,
        BatchStatus::Partial | BatchStatus::Failed => Tone::Bad,
    };
    // What was asked about must not read as complete because a resumption was.
    let is_subject = |run: &&Run| *run.run_id == *story.subject.id && run.run_id != latest.run_id;
    let told = match story.runs.iter().find(is_subject).and_then(|run| run.batch.as_ref()) {
        Some(asked) => vec![
            Tone::Notice.says(format!("The batch is {}.", asked.tally)),
            tone.says(format!("Its resumption {} is {}.", latest.run_id, batch.tally)),
        ],
        None => vec![tone.says(format!("The batch is {}.", batch.tally))],
    };
    item.into_iter().chain(told).collect()
}

/// Where the content went. A trace also holds the candidates that were passed over, so the subject comes first.
fn content(story: &Story) -> Option<Line> {
    let is_subject = |entry: &&Entry| entry.content_id() == story.subject.id;
    let mut entries: Vec<_> = story.trail.iter().filter(is_subject).collect();
    if entries.is_empty() {
        entries.extend(&story.trail);
    }
    let last = entries.last()?;
    let with_action = |action| entries.iter().filter(move |entry| entry.action() == action);
    let mut posted = BTreeMap::<_, usize>::new();
    with_action("posted").for_each(|entry| *posted.entry((entry.content_id(), &entry.server)).or_default() += 1);
    let failed = with_action("failed").filter(|entry| !posted.contains_key(&(entry.content_id(), &entry.server)));
    let failed_at = list(failed.map(|entry| &entry.server));
    let what = list(posted.keys().map(|(content, _)| content));
    let posted_to = list(with_action("posted").map(|entry| match posted[&(entry.content_id(), &entry.server)] {
        1 => entry.server.clone(),
        times => format!("{} ({times} times)", entry.server),
    }));
    let has_posted = match what == story.subject.id {
        true => format!("Posted to {posted_to}"),
        false => format!("Posted {what} to {posted_to}"),
    };
    let (tone, outcome) = match (posted.is_empty(), failed_at.is_empty()) {
        (false, true) => (Tone::Good, has_posted),
        (false, false) => (Tone::Notice, format!("{has_posted}; failed at {failed_at}")),
        (true, false) => (Tone::Bad, format!("Not posted: it failed at {failed_at}")),
        (true, true) => (Tone::Notice, format!("Not posted: last {} at {}", last.action(), last.server)),
    };
    let is_signed = with_action("posted").chain([last]).all(|entry| entry.basis == Basis::Signed);
    Some(tone.says(format!("{outcome}{}.", if is_signed { "" } else { ", as the logs report" })))
}

fn calls(story: &Story) -> Option<Line> {
    let total = story.calls().count();
    let counted = |words: &str, is: &dyn Fn(&Call) -> bool| {
        let number = story.calls().filter(|call| is(call)).count();
        (number > 0).then(|| format!("{} {words}", grouped(number as u64)))
    };
    let parts = [
        counted("ok", &|call| call.status == Status::Ok),
        counted("failed", &|call| call.status == Status::Error),
        counted("denied", &|call| call.status == Status::Denied && !call.is_stopped_repeat()),
        counted("stopped as a repeat", &Call::is_stopped_repeat),
        counted("waiting for a person", &|call| call.status == Status::Held),
        counted("held and not run", &|call| call.status == Status::NotRun),
        counted("with outcome unknown", &|call| call.status == Status::Unknown),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    let runs = story.runs.iter().filter(|run| !run.calls.is_empty()).count();
    let runs = if runs > 1 { format!(" in {runs} runs") } else { String::new() };
    (total > 0).then(|| Tone::Plain.says(format!("{}{runs}: {}.", count(total, "call"), parts.join(", "))))
}
