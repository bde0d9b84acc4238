//! Model calls, and whether each tool call that a model asked for reached the gate.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use sealtrail_evidence::event::{
    Artifacts, CallId, DecisionId, Event, Executor, ModelExchange, Phase, RunId, ToolUse, Usage,
};
use serde::Serialize;

use super::{Call, Run};

/// Some servers number their calls from zero, so an id alone does not join two runs.
const LONGEST_WAY_TO_THE_GATE: SignedDuration = SignedDuration::from_mins(10);

#[derive(Debug, Default, Serialize)]
pub struct ModelCall {
    pub exchange_id: String,
    pub at: Timestamp,
    /// Of its last record, in the signed log.
    pub seq: u64,
    /// A model may think for minutes, so its asks are timed from here.
    pub last_at: Timestamp,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub operation: Option<String>,
    pub response_id: Option<String>,
    pub trace_id: Option<String>,
    /// Without those read from a cache or written to one. `None` where the usage is unknown, which is not zero.
    pub input_tokens: Option<u64>,
    pub all_input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cache_read_tokens: Option<u64>,
    pub cache_write_tokens: Option<u64>,
    pub reasoning_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub duration_ms: Option<u64>,
    pub first_byte_ms: Option<u64>,
    pub status: Option<u16>,
    pub stop_reason: Option<String>,
    pub error: Option<String>,
    pub answered: bool,
    pub aborted: bool,
    pub tool_uses: Vec<Ask>,
    pub artifacts: Arc<Artifacts>,
}

/// A tool call that a model asked for.
#[derive(Debug, Serialize)]
pub struct Ask {
    pub id: CallId,
    pub name: String,
    pub gating: Gating,
    /// Whether it was gated with the arguments that the model gave. `None` if the records do not tell.
    pub same_arguments: Option<bool>,
    /// Where it was decided.
    pub run_id: Option<RunId>,
    pub decision_id: Option<DecisionId>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Gating {
    Gated,
    NeverGated,
    /// The provider ran it, out of the gate's reach.
    ByProvider,
}

impl ModelCall {
    pub fn name(&self) -> &str {
        self.model.as_deref().unwrap_or("a model")
    }

    /// A response completes its request, if that was recorded.
    pub(super) fn gather(
        models: &mut Vec<Self>,
        exchange: &ModelExchange,
        event: &Event,
        at: Timestamp,
        artifacts: &Arc<Artifacts>,
    ) {
        let is_request = |model: &Self| !model.answered && model.exchange_id == exchange.exchange_id;
        let requested = (exchange.phase == Phase::Response).then(|| models.iter().rposition(is_request)).flatten();
        let index = requested.unwrap_or_else(|| {
            let exchange_id = exchange.exchange_id.clone();
            models.push(Self { exchange_id, at, artifacts: artifacts.clone(), ..Self::default() });
            models.len() - 1
        });
        models[index].take(exchange, event, at);
    }

    fn take(&mut self, exchange: &ModelExchange, event: &Event, at: Timestamp) {
        let facts = event.facts().and_then(|facts| facts.model.clone()).unwrap_or_default();
        let (usage, earlier) = (exchange.usage, std::mem::take(self));
        *self = Self {
            seq: event.seq,
            last_at: at,
            provider: exchange.upstream.clone().or(earlier.provider),
            model: exchange.model.clone().or(earlier.model),
            operation: facts.operation.or(earlier.operation),
            response_id: facts.response_id,
            trace_id: event.facts().and_then(|facts| facts.trace_id.clone()).or(earlier.trace_id),
            input_tokens: usage.map(|usage| usage.input_tokens),
            all_input_tokens: usage.map(Usage::all_input_tokens),
            output_tokens: usage.map(|usage| usage.output_tokens),
            cache_read_tokens: usage.and_then(|usage| usage.cache_read_tokens),
            cache_write_tokens: usage.and_then(|usage| usage.cache_write_tokens),
            reasoning_tokens: usage.and_then(|usage| usage.reasoning_tokens),
            cost_usd: facts.cost_usd,
            duration_ms: exchange.duration_ms,
            first_byte_ms: exchange.first_byte_ms,
            status: exchange.status,
            stop_reason: exchange.stop_reason.clone(),
            error: exchange.error.clone(),
            answered: exchange.phase == Phase::Response,
            aborted: facts.aborted,
            tool_uses: exchange.tool_uses.iter().map(Ask::new).collect(),
            ..earlier
        };
    }
}

impl Ask {
    /// Whether a call that was gated in another run can be the one that was asked for.
    pub fn fits(&self, asked_at: Timestamp, call: &Call) -> bool {
        self.id == call.tool_call_id && self.name.ends_with(call.bare_tool()) && is_soon(asked_at, call.at)
    }

    fn new(asked: &ToolUse) -> Self {
        let gating = if asked.executed_by == Executor::Provider { Gating::ByProvider } else { Gating::NeverGated };
        Self {
            id: asked.id.clone(),
            name: asked.name.clone(),
            gating,
            same_arguments: None,
            run_id: None,
            decision_id: None,
        }
    }
}

pub(super) fn is_soon(one: Timestamp, other: Timestamp) -> bool {
    one.duration_since(other).abs() <= LONGEST_WAY_TO_THE_GATE
}

/// Pairs each open ask with the nearest free call of its id. Within one run, the id is enough.
pub(super) fn reconcile(runs: &mut [Run]) {
    let mut gated = HashMap::<CallId, Vec<(usize, usize)>>::new();
    for (place, run) in runs.iter().enumerate() {
        for (index, call) in run.calls.iter().enumerate() {
            gated.entry(call.tool_call_id.clone()).or_default().push((place, index));
        }
    }
    for own in 0..runs.len() {
        let mut models = std::mem::take(&mut runs[own].models);
        for model in &mut models {
            let (name, at) = (model.name().to_owned(), model.last_at);
            for ask in model.tool_uses.iter_mut().filter(|ask| ask.gating == Gating::NeverGated) {
                let call_at = |&(place, index): &(usize, usize)| &runs[place].calls[index];
                let candidates = gated.get(&ask.id).into_iter().flatten().filter(|found| {
                    let is_near = || runs[found.0].tenant == runs[own].tenant && ask.fits(at, call_at(found));
                    call_at(found).asked_by.is_none() && (found.0 == own || is_near())
                });
                if let Some(&(place, index)) = candidates.min_by_key(|found| call_at(found).at.duration_since(at).abs())
                {
                    let run = &mut runs[place];
                    run.calls[index].asked_by = Some(name.clone());
                    (ask.gating, ask.decision_id) = (Gating::Gated, Some(run.calls[index].decision_id.clone()));
                    ask.run_id = Some(run.run_id.clone());
                }
            }
        }
        runs[own].models = models;
    }
}
