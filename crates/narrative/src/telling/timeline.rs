//! Every call, entry and decision in the order of time, each with its cause.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use sealtrail_evidence::event::{Decision, DecisionId, Override, Trust};
use serde_json::Value;

use super::{About, Line, Moment, Tone, phrases};
use crate::words::{clipped, count, duration, grouped, list, version};
use crate::{Basis, Call, Dated, Entry, Gating, Happening, Input, ModelCall, Run, Status, Story};

const LONGEST_CONTENT: usize = 140;
/// The details of an entry that say most, in the order in which they are told.
const TOLD_DETAILS: [&str; 15] = [
    "url",
    "chat_id",
    "platform_id",
    "message_id",
    "attempt",
    "reason",
    "transformation",
    "delegate_to",
    "received_from",
    "guardrail",
    "result",
    "score",
    "evaluator",
    "acknowledged_by",
    "decision",
];

pub fn moments(story: &Story) -> Vec<Moment> {
    let log = Log::new(story);
    let mut moments = Vec::new();
    let mut told_rollouts = BTreeSet::new();
    for run in &story.runs {
        moments.extend(run.inputs.iter().map(|input| of_input(run, input)));
        moments.extend(run.models.iter().map(|model| of_model(run, model)));
        moments.extend(run.calls.iter().map(|call| of_call(run, call, &log)));
        moments.extend(run.events.iter().filter_map(|event| of_event(run, event)));
        moments.extend(run.overrides.iter().map(of_override));
        for Dated { at, what: eval } in &run.evals {
            let (verdict, score) = phrases::eval(eval);
            moments.push(signed(*at, &eval.by, verdict, format!("eval {}{score}", eval.scenario)));
        }
        for rollout in run.rollouts.iter().filter(|rollout| told_rollouts.insert(&rollout.what.rollout_id)) {
            let (decision, about) = phrases::rollout(&rollout.what);
            let notes = vec![Tone::Quiet.says(format!("rests on {}", list(&rollout.what.based_on)))];
            moments.push(Moment { notes, ..signed(rollout.at, &rollout.what.by, decision, about) });
        }
    }
    moments.extend(story.overrides.iter().map(of_override));
    let unsigned = story.trail.iter().enumerate().filter(|(_, entry)| entry.basis != Basis::Signed);
    moments.extend(unsigned.map(|(place, entry)| log.moment(place, entry)));
    moments.sort_by_key(|moment| moment.at);
    moments
}

/// The story's entries, by their id and by their call.
struct Log<'a> {
    by_id: HashMap<&'a str, &'a Entry>,
    by_call: HashMap<&'a DecisionId, Vec<&'a Entry>>,
}

impl<'a> Log<'a> {
    fn new(story: &'a Story) -> Self {
        let by_id = story.trail.iter().filter_map(|entry| Some((entry.text("entry_id")?, entry))).collect();
        let mut by_call = HashMap::<_, Vec<_>>::new();
        for entry in story.trail.iter().filter(|entry| entry.basis == Basis::Signed) {
            entry.call.iter().for_each(|call| by_call.entry(call).or_default().push(entry));
        }
        Self { by_id, by_call }
    }

    fn moment(&self, place: usize, entry: &Entry) -> Moment {
        let notes = [
            entry.error().map(|error| Tone::Bad.says(clipped(&error, LONGEST_CONTENT))),
            details(entry).map(|details| Tone::Quiet.says(details)),
            (entry.basis == Basis::Altered).then(|| Tone::Bad.says("this line is not the one that was signed")),
        ];
        Moment {
            at: entry.at,
            basis: entry.basis,
            actor: entry.server.clone(),
            verdict: entry.tone().says(entry.action()),
            what: format!("{}{}", entry.content_id(), self.cause(entry)),
            notes: notes.into_iter().flatten().collect(),
            about: About::Entry(place),
        }
    }

    fn cause(&self, entry: &Entry) -> String {
        let cause = entry.text("caused_by").and_then(|id| self.by_id.get(id));
        cause.map_or_else(String::new, |cause| match cause.server == entry.server {
            true => format!(" ← {}", cause.action()),
            false => format!(" ← {} at {}", cause.action(), cause.server),
        })
    }
}

fn details(entry: &Entry) -> Option<String> {
    let told = TOLD_DETAILS.iter().filter_map(|&field| match (&entry.details()[field], field) {
        (Value::Null, _) => None,
        (Value::String(text), "url" | "reason") => Some(clipped(text, LONGEST_CONTENT).into_owned()),
        (value, _) => {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            Some(format!("{} {}", field.replace('_', " "), clipped(&text, LONGEST_CONTENT)))
        }
    });
    Some(told.collect::<Vec<_>>().join(", ")).filter(|told| !told.is_empty())
}

fn of_call(run: &Run, call: &Call, log: &Log) -> Moment {
    let mut notes = Vec::new();
    notes.extend(
        call.args.as_deref().filter(|args| *args != "{}").map(|args| Tone::Quiet.says(clipped(args, LONGEST_CONTENT))),
    );
    if !call.rule_ids.is_empty() {
        let tone = if call.decision == Decision::Allow { Tone::Quiet } else { Tone::Plain };
        let reasons = phrases::after_colon(Some(&call.reasons.join(" ")));
        notes.push(tone.says(format!("rule {}{reasons}", list(&call.rule_ids))));
    }
    if let Some(approval) = &call.approval {
        notes.push(phrases::approval(approval));
        let refused =
            || Tone::Bad.says(format!("{} with other arguments refused", count(approval.mismatches, "attempt")));
        notes.extend((approval.mismatches > 0).then(refused));
    }
    match (call.status, &call.result) {
        (Status::Error, Some(result)) => notes.push(Tone::Bad.says(clipped(&error_text(result), LONGEST_CONTENT))),
        (Status::Unknown, _) => notes.push(Tone::Notice.says("permitted, and no result was recorded: outcome unknown")),
        _ => {}
    }
    for entry in log.by_call.get(&call.decision_id).into_iter().flatten() {
        let details = details(entry).filter(|_| call.status == Status::Ok).map(|told| format!(" ({told})"));
        let (action, content) = (entry.action(), entry.content_id());
        notes.push(Tone::Plain.says(format!(
            "logged {action} {content}{}{}",
            details.unwrap_or_default(),
            log.cause(entry)
        )));
    }
    let took = call.duration_ms.filter(|&took| took > 0).map(|took| format!(", {}", duration(took)));
    let asked = call.asked_by.as_ref().map(|model| format!(" ← {model}"));
    // A wrapped server's run is named after it, so the tool's full name would say it twice.
    let tool = call.tool.strip_prefix(&format!("mcp:{}/", run.agent)).unwrap_or(&call.tool);
    let what = format!("{tool}{}{}", took.unwrap_or_default(), asked.unwrap_or_default());
    Moment { notes, about: About::Call(call.seq), ..signed(call.at, &run.agent, phrases::verdict(call), what) }
}

/// The words of an error result: an MCP tool's, a JSON-RPC error's or a plain string's. Else all of it.
fn error_text(result: &str) -> String {
    let json: Value = serde_json::from_str(result).unwrap_or_default();
    let places = [&json, &json["content"][0]["text"], &json["message"], &json["error"], &json["error"]["message"]];
    places.into_iter().find_map(Value::as_str).unwrap_or(result).to_owned()
}

fn of_model(run: &Run, model: &ModelCall) -> Moment {
    let verdict = match model {
        ModelCall { error: Some(_), .. } => Tone::Bad.says("failed"),
        ModelCall { aborted: true, .. } => Tone::Notice.says("aborted"),
        ModelCall { answered: false, .. } => Tone::Notice.says("unknown"),
        _ => Tone::Plain.says(model.operation.as_deref().unwrap_or("model")),
    };
    let tokens = model.all_input_tokens.zip(model.output_tokens);
    let cached = model.cache_read_tokens.filter(|&cached| cached > 0);
    let cached = cached.map(|cached| format!(" ({} cached)", grouped(cached))).unwrap_or_default();
    let parts = [
        Some(model.provider.iter().map(String::as_str).chain([model.name()]).collect::<Vec<_>>().join(" ")),
        tokens.map(|(input, output)| format!("{} tokens in{cached}, {} out", grouped(input), grouped(output))),
        model.duration_ms.map(duration),
    ];
    let asks = model.tool_uses.iter().map(|ask| {
        let (tone, fate) = match (ask.gating, ask.same_arguments) {
            (Gating::Gated, Some(true)) => (Tone::Quiet, "gated, with the same arguments"),
            (Gating::Gated, Some(false)) => (Tone::Bad, "gated with other arguments"),
            (Gating::Gated, None) => (Tone::Quiet, "gated; the arguments cannot be compared"),
            (Gating::ByProvider, _) => (Tone::Quiet, "run by the provider"),
            (Gating::NeverGated, _) => (Tone::Notice, "never seen by the gate"),
        };
        tone.says(format!("asked for {}: {fate}", ask.name))
    });
    let notes = model.error.iter().map(|error| Tone::Bad.says(clipped(error, LONGEST_CONTENT))).chain(asks).collect();
    let what = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    Moment { notes, about: About::Model(model.seq), ..signed(model.at, &run.agent, verdict, what) }
}

fn of_input(run: &Run, Dated { at, what: input }: &Dated<Input>) -> Moment {
    let trust = if input.trust == Trust::Untrusted { " (untrusted)" } else { "" };
    let Some(query) = &input.query else {
        return signed(*at, &run.agent, Tone::Plain.says("read"), format!("{}{trust}", input.source));
    };
    let what = format!("{} from {}{trust}", count(input.documents.len(), "document"), input.source);
    let notes = [format!("query: {}", clipped(query, LONGEST_CONTENT)), list(&input.documents)];
    let notes = notes.into_iter().filter(|note| !note.is_empty()).map(|note| Tone::Quiet.says(note)).collect();
    Moment { notes, ..signed(*at, &run.agent, Tone::Plain.says("retrieved"), what) }
}

fn of_event(run: &Run, event: &Dated<Happening>) -> Option<Moment> {
    let by_person = |by: &str, reason: &str| format!("by {by}{}", phrases::after_colon(Some(reason)));
    let (verdict, what) = match &event.what {
        // The operator's own record tells it.
        Happening::Halted { .. } | Happening::Resumed { .. } if run.overrides.iter().any(is_switch) => return None,
        Happening::Halted { by, reason, .. } => (Tone::Bad.says("halted"), by_person(by, reason)),
        Happening::Resumed { by, reason, .. } => (Tone::Notice.says("resumed"), by_person(by, reason)),
        Happening::Quarantined { by, reason } => (Tone::Bad.says("quarantined"), by_person(by, reason)),
        Happening::ArtifactChanged { name, from, to } => {
            (Tone::Notice.says("changed"), format!("{name} from {} to {}", version(from), version(to)))
        }
        Happening::BatchSealed { selected } => (Tone::Plain.says("sealed"), count(*selected, "item")),
        Happening::BatchClosed(tally) => (Tone::Plain.says("closed"), tally.to_string()),
        Happening::Gap { reason, .. } => (Tone::Bad.says("gap"), reason.clone()),
    };
    Some(signed(event.at, &run.agent, verdict, what))
}

fn is_switch(change: &Dated<Override>) -> bool {
    matches!(change.what.action, sealtrail_evidence::event::OverrideAction::Halt { .. })
}

fn of_override(change: &Dated<Override>) -> Moment {
    let (verb, object) = phrases::intervention(&change.what);
    signed(change.at, &change.what.by, Tone::Notice.says(verb), object)
}

fn signed(at: Timestamp, actor: &str, verdict: Line, what: String) -> Moment {
    Moment { at, basis: Basis::Signed, actor: actor.to_owned(), verdict, what, notes: Vec::new(), about: About::Other }
}
