//! The questions that an incident raises, each with its answer: which prompt, which rule, which eval, and the rest.

use std::collections::{BTreeMap, BTreeSet};

use sealtrail_evidence::event::{Decision, EffectState};

use super::{Fact, Line, Tone, phrases};
use crate::words::{count, grouped, list, version};
use crate::{Batch, Call, Happening, Run, Status, Story};

/// The timeline has them all.
const MOST_LINES: usize = 8;

pub fn all(story: &Story) -> Vec<Fact> {
    let (prompt, others) = versions(story);
    let is_signed = story.runs.iter().any(|run| run.batch.is_none());
    let or_else = |lines: Vec<Line>, none: &str| match lines.is_empty() && is_signed {
        true => vec![Tone::Quiet.says(none)],
        false => lines,
    };
    let facts = [
        ("Prompt", or_else(prompt, "not recorded")),
        ("Rules", or_else(rules(story), "none fired")),
        ("Evals", or_else(evals(story), "none covered this")),
        ("Rollouts", rollouts(story)),
        ("Approvals", story.calls().filter_map(approval).collect()),
        ("Effects", effects(story)),
        ("Overrides", overrides(story)),
        ("Batch", story.latest_batch().map(batch).unwrap_or_default()),
        ("Versions", others),
        ("Acting for", actors(story)),
        ("Trace", traces(story)),
        ("Cost", [signed_cost(story), reported_cost(story)].into_iter().flatten().collect()),
        ("Resume", story.resume.iter().map(|step| Tone::Notice.says(step)).collect()),
    ];
    let facts = facts.into_iter().filter(|(_, lines)| !lines.is_empty());
    facts.map(|(label, lines)| Fact { label, lines: shortened(lines) }).collect()
}

fn shortened(mut lines: Vec<Line>) -> Vec<Line> {
    let mut seen = BTreeSet::new();
    lines.retain(|line| seen.insert(line.text.clone()));
    if lines.len() > MOST_LINES {
        let rest = lines.split_off(MOST_LINES - 1).len();
        lines.push(Tone::Quiet.says(format!("and {} more", grouped(rest as u64))));
    }
    lines
}

/// The prompt, and the other artifacts, as they were for the story's own calls.
fn versions(story: &Story) -> (Vec<Line>, Vec<Line>) {
    let mut by_name = BTreeMap::<&str, Vec<(&str, &str)>>::new();
    for run in &story.runs {
        let moments =
            run.calls.iter().map(|call| &call.artifacts).chain(run.models.iter().map(|model| &model.artifacts));
        for (name, last) in run.artifacts.iter() {
            let mut in_force: Vec<_> = moments.clone().filter_map(|artifacts| artifacts.get(name)).collect();
            in_force.dedup();
            let in_force = if in_force.is_empty() { vec![last] } else { in_force };
            by_name
                .entry(name)
                .or_default()
                .extend(in_force.into_iter().map(|text| (version(text), run.agent.as_str())));
        }
    }
    let prompt = by_name.remove("prompt").map(|uses| Tone::Plain.says(who_used_what(&uses)));
    let others = by_name.into_iter().map(|(name, uses)| Tone::Plain.says(format!("{name} {}", who_used_what(&uses))));
    (prompt.into_iter().collect(), others.collect())
}

/// Each use is a version and an agent. Agents are named only where that tells the versions apart.
fn who_used_what(uses: &[(&str, &str)]) -> String {
    let differs = |(version, agent): &(&str, &str)| uses.iter().any(|other| other.0 != *version && other.1 != *agent);
    match uses.first().is_some_and(differs) {
        true => list(uses.iter().map(|(version, agent)| format!("{version} ({agent})"))),
        false => list(uses.iter().map(|(version, _)| version)),
    }
}

fn rules(story: &Story) -> Vec<Line> {
    let mut fired = Vec::<(&Call, usize)>::new();
    for call in story.calls().filter(|call| !call.rule_ids.is_empty() && !call.is_stopped_repeat()) {
        match fired.iter_mut().find(|(first, _)| (&first.rule_ids, &first.tool) == (&call.rule_ids, &call.tool)) {
            Some((_, times)) => *times += 1,
            None => fired.push((call, 1)),
        }
    }
    let line = |(call, times): (&Call, usize)| {
        let (tone, verb) = match call.decision {
            Decision::Allow => (Tone::Plain, "allowed"),
            Decision::Flag => (Tone::Notice, "flagged"),
            Decision::Ask => (Tone::Notice, "held"),
            Decision::Deny => (Tone::Bad, "denied"),
        };
        let times = if times > 1 { format!(", {times} times") } else { String::new() };
        tone.says(format!("{} {verb} {}{times}", list(&call.rule_ids), call.tool))
    };
    fired.into_iter().map(line).collect()
}

fn evals(story: &Story) -> Vec<Line> {
    let evals = story.runs.iter().flat_map(|run| run.evals.iter().map(move |eval| (run, &eval.what)));
    let line = |(run, eval): (&Run, _)| {
        let (verdict, score) = phrases::eval(eval);
        let on = if story.runs.len() > 1 { format!(", on {}", story.name_of(run)) } else { String::new() };
        verdict.tone.says(format!("{} {}{score}{on}", eval.scenario, verdict.text))
    };
    evals.map(line).collect()
}

fn rollouts(story: &Story) -> Vec<Line> {
    let rollouts = story.runs.iter().flat_map(|run| &run.rollouts).map(|rollout| phrases::rollout(&rollout.what));
    rollouts.map(|(decision, about)| decision.tone.says(format!("{} {about}", decision.text))).collect()
}

fn approval(call: &Call) -> Option<Line> {
    let told = phrases::approval(call.approval.as_ref()?);
    Some(told.tone.says(format!("{} {}", call.tool, told.text)))
}

fn effects(story: &Story) -> Vec<Line> {
    let mut by_key = BTreeMap::<&str, (EffectState, usize)>::new();
    let met_its_key =
        |call: &&Call| call.is_stopped_repeat() || matches!(call.status, Status::Ok | Status::Error | Status::Unknown);
    let mut calls: Vec<_> =
        story.calls().filter(met_its_key).filter_map(|call| Some((call, call.effect.as_ref()?))).collect();
    calls.sort_by_key(|(call, _)| call.at);
    for (call, effect) in calls {
        let (state, repeats) = by_key.entry(&effect.idempotency_key).or_insert((effect.state, 0));
        match call.is_stopped_repeat() {
            true => *repeats += 1,
            false => *state = effect.state,
        }
    }
    let line = |(key, (state, repeats))| {
        let (tone, state) = match state {
            EffectState::Done => (Tone::Plain, "done"),
            EffectState::Free => (Tone::Plain, "free to be tried again"),
            EffectState::Unknown => (Tone::Notice, "outcome unknown"),
        };
        let repeats = if repeats > 0 { format!(", {} stopped", count(repeats, "repeat")) } else { String::new() };
        tone.says(format!("{}: {state}{repeats}", version(key)))
    };
    by_key.into_iter().map(line).collect()
}

fn overrides(story: &Story) -> Vec<Line> {
    let changes = story.runs.iter().flat_map(|run| &run.overrides).chain(&story.overrides).map(|change| {
        let (verb, object) = phrases::intervention(&change.what);
        format!("{} {verb} {object}", change.what.by)
    });
    let halts = story.runs.iter().flat_map(|run| run.events.iter().map(move |event| (run, &event.what)));
    let halts = halts.filter_map(|(run, event)| match event {
        Happening::Halted { by, reason, .. } => {
            Some(format!("{by} halted {}{}", run.run_id, phrases::after_colon(Some(reason))))
        }
        _ => None,
    });
    halts.chain(changes).map(|text| Tone::Notice.says(text)).collect()
}

fn batch((run, batch): (&Run, &Batch)) -> Vec<Line> {
    let undone = batch.coverage.items(0).filter(|(_, state)| !state.is_done());
    let mut lines: Vec<_> = undone.take(5).map(|(item, state)| Tone::Bad.says(format!("{item} {state}"))).collect();
    if batch.tally.selected - batch.tally.completed - batch.tally.reused > 5 {
        lines.push(Tone::Quiet.says(format!("the rest: sealtrail batch status {}", run.run_id)));
    }
    let bindings: Vec<_> = batch.bindings.iter().map(|(name, text)| format!("{name} {}", version(text))).collect();
    lines.push(Tone::Quiet.says(format!("bound to {}", bindings.join(", "))));
    lines
}

fn actors(story: &Story) -> Vec<Line> {
    let named = story.runs.iter().filter_map(|run| match (&run.principal, run.tenant.as_str()) {
        (principal, "default") => principal.clone(),
        (Some(principal), tenant) => Some(format!("{principal} of tenant {tenant}")),
        (None, tenant) => Some(format!("tenant {tenant}")),
    });
    let requesters = list(story.trail.iter().filter_map(|entry| entry.text("requester")));
    let requested = (!requesters.is_empty()).then(|| format!("{requesters}, as the logs report"));
    named.chain(requested).map(|text| Tone::Plain.says(text)).collect()
}

fn traces(story: &Story) -> Vec<Line> {
    let of_runs = story.runs.iter().map(|run| run.trace_id.as_deref());
    let of_calls = story.calls().map(|call| call.trace_id.as_deref());
    let of_entries = story.trail.iter().map(|entry| entry.text("trace_id"));
    let mut spellings = BTreeSet::new();
    let traces = of_runs.chain(of_calls).chain(of_entries).flatten();
    traces.filter(|trace| spellings.insert(trace.replace('-', ""))).map(|trace| Tone::Plain.says(trace)).collect()
}

fn signed_cost(story: &Story) -> Option<Line> {
    let sum = |of: fn(&crate::ModelCall) -> Option<f64>| story.models().filter_map(of).reduce(|sum, next| sum + next);
    let spent = spent([
        sum(|model| model.all_input_tokens.map(|tokens| tokens as f64)),
        sum(|model| model.output_tokens.map(|tokens| tokens as f64)),
        sum(|model| model.cost_usd),
        None,
    ])?;
    let is_partial = story.models().any(|model| model.aborted || model.input_tokens.is_none());
    let bound = if is_partial { "at least " } else { "" };
    Some(Tone::Plain.says(format!("{bound}{spent} in {}", count(story.models().count(), "model call"))))
}

fn reported_cost(story: &Story) -> Option<Line> {
    let sum = |field: &str| {
        story.trail.iter().filter_map(|entry| entry.details()["cost"][field].as_f64()).reduce(|sum, next| sum + next)
    };
    let spent = spent(["tokens_in", "tokens_out", "usd", "credits"].map(sum))?;
    Some(Tone::Plain.says(format!("{spent}, as the logs report")))
}

fn spent([tokens_in, tokens_out, usd, credits]: [Option<f64>; 4]) -> Option<String> {
    let parts = [
        tokens_in.map(|tokens| format!("{} input", grouped(tokens as u64))),
        tokens_out.map(|tokens| format!("{} output", grouped(tokens as u64))),
    ];
    let tokens = list(parts.into_iter().flatten());
    let parts = [
        (!tokens.is_empty()).then(|| format!("{tokens} tokens")),
        usd.map(|usd| if usd < 1.0 { format!("${usd:.4}") } else { format!("${usd:.2}") }),
        credits.map(|credits| format!("{credits} {}", if credits == 1.0 { "credit" } else { "credits" })),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}
