//! Signed runs as spans, by the GenAI and MCP conventions. Arguments, results and queries are never exported.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use sealtrail_evidence::batch::Status as BatchStatus;
use sealtrail_narrative::words::list;
use sealtrail_narrative::{ApprovalState, Call, Dated, Input, ModelCall, Run, State, Status as CallStatus};
use sealtrail_text::redact;
use serde_json::{Value, json};

use super::ids::{self, TraceId};
use super::otlp::{Attribute, Kind, Span, Status};

/// What places a run's spans, and is not in its own records.
pub struct Surroundings {
    /// The trace of each entry that its calls wrote, by entry id.
    pub traces_of_entries: HashMap<String, TraceId>,
    /// Its parent, its batch, or the run that it remarks on.
    pub elder: Option<Run>,
}

/// A span that does not yet know its parent.
struct Step {
    trace: TraceId,
    id: String,
    name: String,
    kind: Kind,
    times: (u64, u64),
    /// The error's type and message.
    failure: Option<(&'static str, String)>,
    attributes: Value,
}

/// A span cannot be changed once it is sent, so only what has ended is given, unless `as_it_stands`.
pub fn spans(run: &Run, around: &Surroundings, as_it_stands: bool) -> Vec<(String, Span)> {
    if run.is_remark() {
        let about = around.elder.as_ref().unwrap_or(run);
        let parent = around.elder.as_ref().map(|elder| ids::span(&id_in(elder, own_trace(elder))));
        return remarks(run, own_trace(about)).map(|step| step.into_span(about, parent)).collect();
    }
    let is_at_rest = run.calls.iter().all(has_ended) && run.models.iter().all(|model| model.answered);
    let is_over = as_it_stands || run.state == State::Closed || (run.state == State::Closing && is_at_rest);
    let calls = run.calls.iter().filter(|call| is_over || has_ended(call)).map(|call| of_call(run, call, around));
    let models = run.models.iter().filter(|model| is_over || model.answered).map(|model| of_model(run, model));
    let inputs = run.inputs.iter().enumerate().filter_map(|(place, input)| of_retrieval(run, place, input));
    let steps: Vec<_> = calls.chain(models).chain(inputs).collect();

    // A long-lived proxy serves many traces. The run has a span in each, as wide as its part there.
    let mut extents = BTreeMap::from([(own_trace(run), (nanos(run.started_at), nanos(run.last_at)))]);
    for Step { trace, times, .. } in &steps {
        let (start, end) = extents.entry(*trace).or_insert(*times);
        (*start, *end) = (times.0.min(*start), times.1.max(*end));
    }
    let wholes = extents.into_iter().filter(|_| is_over).map(|(trace, times)| {
        let elder = around.elder.as_ref().filter(|elder| own_trace(elder) == trace);
        of_run(run, trace, times).into_span(run, elder.map(|elder| ids::span(&id_in(elder, trace))))
    });
    let under_run = |step: Step| {
        let parent = ids::span(&id_in(run, step.trace));
        step.into_span(run, Some(parent))
    };
    wholes.chain(steps.into_iter().map(under_run)).collect()
}

fn own_trace(run: &Run) -> TraceId {
    ids::trace(run.trace_id.as_deref().unwrap_or(&run.run_id))
}

/// Some backends need span ids to differ even between traces.
fn id_in(run: &Run, trace: TraceId) -> String {
    format!("{} {} {}", run.tenant, run.run_id, hex::encode(trace))
}

fn has_ended(call: &Call) -> bool {
    let may_yet_run = call.approval.as_ref().is_some_and(|approval| approval.state == ApprovalState::Approved);
    !matches!(call.status, CallStatus::Held | CallStatus::Unknown) && !may_yet_run
}

fn of_run(run: &Run, trace: TraceId, times: (u64, u64)) -> Step {
    let tally = run.batch.as_ref().map(|batch| batch.tally);
    let operation = if tally.is_some() { "invoke_workflow" } else { "invoke_agent" };
    let lost = tally.filter(|tally| matches!(tally.status, BatchStatus::Partial | BatchStatus::Failed));
    let attributes = json!({
        "gen_ai.operation.name": operation,
        "gen_ai.agent.name": run.agent,
        "gen_ai.prompt.version": run.artifacts.get("prompt"),
        "user.id": run.principal,
        "sealtrail": {
            "source": run.source, "artifact": *run.artifacts, "parent_run_id": run.parent, "continues": run.continues,
            "batch": tally, "batch_item": run.batch_item,
        },
    });
    let failure = lost.map(|tally| ("incomplete_batch", tally.to_string()));
    let name = format!("{operation} {}", run.agent);
    Step { trace, id: id_in(run, trace), name, kind: Kind::Internal, times, failure, attributes }
}

fn of_call(run: &Run, call: &Call, around: &Surroundings) -> Step {
    let logged = call.entries.iter().find_map(|link| around.traces_of_entries.get(&link.entry_id).copied());
    let trace = logged.or(call.trace_id.as_deref().map(ids::trace)).unwrap_or_else(|| own_trace(run));
    let served = call.tool.strip_prefix("mcp:").and_then(|tool| tool.split_once('/'));
    let (verb, tool, kind) = match served {
        Some((_, tool)) => ("tools/call", tool, Kind::Client),
        None => ("execute_tool", call.tool.as_str(), Kind::Internal),
    };
    let approval = call.approval.as_ref();
    let failure = match call.status {
        CallStatus::Ok | CallStatus::Held | CallStatus::Unknown => None,
        CallStatus::Error => Some(("tool_error", String::new())),
        CallStatus::Denied => Some(("denied", list(&call.rule_ids))),
        CallStatus::NotRun => Some(("not_run", list(&call.rule_ids))),
    };
    let attributes = json!({
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool": { "name": tool, "call.id": call.tool_call_id },
        "gen_ai.prompt.version": call.artifacts.get("prompt"),
        "mcp.method.name": served.map(|_| verb),
        "trail.content_id": call.content_id,
        "sealtrail": {
            "server": served.map(|(server, _)| server), "status": call.status, "policy_hash": call.policy_hash,
            "decision": call.decision, "decision_id": call.decision_id, "rule_ids": call.rule_ids,
            "effect_state": call.effect.as_ref().map(|effect| effect.state),
            "approval": approval.map(|it| json!({ "id": it.approval_id, "state": it.state, "approver": it.approver })),
        },
    });
    // The wait for a person is part of the call.
    let ran_from = approval.and_then(|approval| approval.answered_at).unwrap_or(call.at);
    let times = (nanos(call.at), after(ran_from, call.duration_ms));
    Step { trace, id: call.decision_id.to_string(), name: format!("{verb} {tool}"), kind, times, failure, attributes }
}

fn of_model(run: &Run, model: &ModelCall) -> Step {
    let operation = model.operation.as_deref().unwrap_or("chat");
    let attributes = json!({
        "gen_ai": {
            "operation.name": operation, "provider.name": model.provider, "request.model": model.model,
            "response.id": model.response_id, "response.finish_reasons": model.stop_reason.as_slice(),
            "prompt.version": model.artifacts.get("prompt"),
            "usage": {
                "input_tokens": model.all_input_tokens, "output_tokens": model.output_tokens,
                "cache_read.input_tokens": model.cache_read_tokens,
                "cache_write.input_tokens": model.cache_write_tokens,
                "reasoning.output_tokens": model.reasoning_tokens,
            },
        },
        "sealtrail": { "cost_usd": model.cost_usd, "status": (!model.answered).then_some("unknown") },
    });
    let failure = model.error.clone().map(|error| ("model_error", error));
    // A response that was recorded alone has only the time of its end.
    let end = nanos(model.last_at);
    let start = nanos(model.at).min(end.saturating_sub(after(Timestamp::UNIX_EPOCH, model.duration_ms)));
    Step {
        trace: model.trace_id.as_deref().map_or_else(|| own_trace(run), ids::trace),
        id: format!("{} {} {}", id_in(run, own_trace(run)), model.exchange_id, model.at),
        name: format!("{operation} {}", model.model.as_deref().unwrap_or_default()).trim_end().to_owned(),
        kind: Kind::Client,
        times: (start, end),
        failure: failure.or(model.aborted.then(|| ("aborted", String::new()))),
        attributes,
    }
}

fn of_retrieval(run: &Run, place: usize, Dated { at, what: input }: &Dated<Input>) -> Option<Step> {
    input.query.as_ref()?;
    let (trace, source) = (own_trace(run), &input.source);
    let attributes = json!({
        "gen_ai.operation.name": "retrieval", "gen_ai.data_source.id": source, "sealtrail.documents": input.documents,
    });
    let id = format!("{} input {place}", id_in(run, trace));
    Some(Step { kind: Kind::Client, ..Step::instant(trace, id, format!("retrieval {source}"), *at, attributes) })
}

fn remarks(run: &Run, trace: TraceId) -> impl Iterator<Item = Step> {
    let evals = run.evals.iter().map(|Dated { at, what: eval }| {
        let label = if eval.passed { "pass" } else { "fail" };
        let verdict = json!({ "name": eval.scenario, "score.value": eval.score, "score.label": label });
        let attributes = json!({ "gen_ai.evaluation": verdict, "sealtrail.eval_id": eval.eval_id });
        (format!("eval {}", eval.scenario), *at, attributes)
    });
    let rollouts = run
        .rollouts
        .iter()
        .map(|Dated { at, what }| (format!("rollout {}", what.release), *at, json!({ "sealtrail.rollout": what })));
    let overrides = run
        .overrides
        .iter()
        .map(|Dated { at, what }| ("override".to_owned(), *at, json!({ "sealtrail.override": what })));
    evals.chain(rollouts).chain(overrides).enumerate().map(move |(place, (name, at, attributes))| {
        Step::instant(trace, format!("{} {place}", id_in(run, trace)), name, at, attributes)
    })
}

impl Step {
    fn instant(trace: TraceId, id: String, name: String, at: Timestamp, attributes: Value) -> Self {
        Self { trace, id, name, kind: Kind::Internal, times: (nanos(at), nanos(at)), failure: None, attributes }
    }

    /// With the name of its service.
    fn into_span(self, run: &Run, parent: Option<[u8; 8]>) -> (String, Span) {
        let mut attributes =
            vec![Attribute::new("sealtrail.run_id", &*run.run_id), Attribute::new("sealtrail.tenant", &*run.tenant)];
        for (name, value) in self.attributes.as_object().into_iter().flatten() {
            Attribute::flatten(name, value.clone(), &mut attributes);
        }
        attributes.extend(self.failure.as_ref().map(|(kind, _)| Attribute::new("error.type", *kind)));
        let span = Span {
            trace_id: self.trace.into(),
            span_id: ids::span(&self.id).into(),
            parent_span_id: parent.map(Vec::from).unwrap_or_default(),
            name: self.name,
            kind: self.kind as i32,
            start_time_unix_nano: self.times.0,
            end_time_unix_nano: self.times.1,
            attributes,
            // The conventions leave the status unset unless there was an error.
            status: self.failure.map(|(_, message)| Status::error(redact(&message).text)).unwrap_or_default(),
        };
        (run.agent.clone(), span)
    }
}

fn nanos(at: Timestamp) -> u64 {
    at.as_nanosecond().try_into().unwrap_or_default()
}

fn after(at: Timestamp, milliseconds: Option<u64>) -> u64 {
    nanos(at).saturating_add(milliseconds.unwrap_or_default().saturating_mul(1_000_000))
}
