//! One run, folded from its records.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use sealtrail_evidence::batch::{self, Step};
use sealtrail_evidence::event::{
    Artifacts, BatchItem, Body, Eval, Event, GapKind, Note, Override, Rollout, RunId, Source,
};
use serde::Serialize;

use super::{Batch, Call, Dated, Happening, Input, ModelCall, Status};
use crate::Record;

#[derive(Debug, Default, Serialize)]
pub struct Run {
    pub run_id: RunId,
    pub agent: String,
    pub principal: Option<String>,
    pub tenant: String,
    /// Who registered it, as the transport proved.
    pub identity: String,
    pub source: Source,
    pub state: State,
    pub started_at: Timestamp,
    pub last_at: Timestamp,
    pub trace_id: Option<String>,
    pub parent: Option<RunId>,
    pub continues: Option<RunId>,
    pub analyzes: Option<RunId>,
    pub batch_item: Option<BatchItem>,
    /// The last versions. Each call has those that were in force for it.
    pub artifacts: Arc<Artifacts>,
    pub calls: Vec<Call>,
    /// Calls of a long run that have nothing to do with the story.
    pub calls_left_out: u64,
    pub models: Vec<ModelCall>,
    pub inputs: Vec<Dated<Input>>,
    pub events: Vec<Dated<Happening>>,
    pub evals: Vec<Dated<Eval>>,
    pub rollouts: Vec<Dated<Rollout>>,
    pub overrides: Vec<Dated<Override>>,
    pub batch: Option<Batch>,
    /// Why the run's batch records do not add up.
    #[serde(skip)]
    pub batch_error: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Open,
    Closing,
    Closed,
}

impl Run {
    /// From its records in their order: all of them, or those of the run itself and of some calls.
    /// `None` for records that are no run, such as the signer's own.
    pub fn from_records(records: &[Record]) -> Option<Self> {
        let mut run = Self::registered(&records.first()?.event)?;
        // Decision, approval and call ids, each to the newest call that has it.
        let mut calls = HashMap::new();
        for record in records {
            run.last_at = time_of(&record.event);
            run.take_artifacts(&record.event);
            run.take(record);
            run.take_for_call(record, &mut calls);
        }
        match batch::coverage(records.iter().map(|record| &record.event)) {
            Ok(coverage) => run.batch = coverage.map(Batch::from),
            Err(error) => run.batch_error = Some(error.to_string()),
        }
        if run.state == State::Closed {
            run.calls
                .iter_mut()
                .filter(|call| call.status == Status::Held)
                .for_each(|call| call.status = Status::NotRun);
        }
        super::model::reconcile(std::slice::from_mut(&mut run));
        Some(run)
    }

    /// Whether it only holds an eval, a rollout or an override.
    pub fn is_remark(&self) -> bool {
        self.source == Source::Signer && self.batch.is_none()
    }

    fn registered(event: &Event) -> Option<Self> {
        let Body::RunRegistered(registered) = &event.body else { return None };
        let facts = event.facts().cloned().unwrap_or_default();
        Some(Self {
            run_id: event.run_id.clone(),
            agent: registered.agent.name.clone(),
            principal: event.principal.clone(),
            tenant: event.tenant.clone(),
            identity: registered.identity.to_string(),
            source: event.source,
            started_at: time_of(event),
            trace_id: facts.trace_id,
            parent: registered.parent_run.clone(),
            continues: facts.continues,
            analyzes: registered.analyzes.clone(),
            batch_item: facts.batch_item,
            ..Self::default()
        })
    }

    fn take_artifacts(&mut self, event: &Event) {
        for (name, to) in event.facts().into_iter().flat_map(|facts| &facts.artifacts) {
            if let Some(from) = Arc::make_mut(&mut self.artifacts).insert(name.clone(), to.clone())
                && from != *to
            {
                self.happened(Happening::ArtifactChanged { name: name.clone(), from, to: to.clone() });
            }
        }
    }

    fn take(&mut self, record: &Record) {
        let at = self.last_at;
        match &record.event.body {
            Body::RunClosing { .. } => self.state = State::Closing,
            Body::RunFinal { .. } => self.state = State::Closed,
            Body::Model(exchange) => ModelCall::gather(&mut self.models, exchange, &record.event, at, &self.artifacts),
            Body::Input(input) => self.inputs.push(Dated { at, what: Input::new(input, record) }),
            Body::RunHeld(hold) => self.happened(Happening::Halted {
                halt_id: hold.incident_id.clone(),
                by: hold.by.clone(),
                reason: hold.reason.clone(),
            }),
            Body::RunResumed(lifted) => self.happened(Happening::Resumed {
                halt_id: lifted.incident_id.clone(),
                by: lifted.by.clone(),
                reason: lifted.reason.clone(),
            }),
            Body::RunQuarantined(hold) => {
                self.happened(Happening::Quarantined { by: hold.by.clone(), reason: hold.reason.clone() });
            }
            // The other two kinds are told as part of their call.
            Body::Gap(gap) if !matches!(gap.kind, GapKind::DecidedNotCompleted | GapKind::ExecutedAgainstPolicy) => {
                self.happened(Happening::Gap { gap: gap.kind, reason: gap.reason.clone() });
            }
            Body::Note(record) => match &record.note {
                Note::Eval(eval) => self.evals.push(Dated { at, what: eval.clone() }),
                Note::Rollout(rollout) => self.rollouts.push(Dated { at, what: rollout.clone() }),
                Note::Override(change) => self.overrides.push(Dated { at, what: change.clone() }),
                Note::Batch(Step::Seal(seal)) => self.happened(Happening::BatchSealed { selected: seal.selected }),
                Note::Batch(Step::Close(manifest)) => self.happened(Happening::BatchClosed(manifest.tally)),
                Note::Batch(_) | Note::Facts => {}
            },
            _ => {}
        }
    }

    fn take_for_call<'a>(&mut self, record: &'a Record, calls: &mut HashMap<&'a str, usize>) {
        let body = &record.event.body;
        if let Body::Decision(decided) = body {
            calls.extend([&*decided.decision_id, &*decided.tool_use_id].map(|id| (id, self.calls.len())));
            self.calls.push(Call::new(decided, self.last_at, record.event.seq, self.artifacts.clone()));
        }
        let Some(&index) = id_of_call(&record.event).and_then(|id| calls.get(id)) else { return };
        if let Body::ApprovalRequest(request) = body {
            calls.insert(&request.approval_id, index);
        }
        if let Body::ApprovalConsumed { approval_id } = body
            && let Some(&first) = calls.get(&**approval_id).filter(|&&first| first != index)
        {
            // The call was decided again, and spends the approval of its first decision.
            self.calls[index].approval = self.calls[first].approval.take();
        }
        self.calls[index].take(record, self.last_at);
    }

    fn happened(&mut self, what: Happening) {
        self.events.push(Dated { at: self.last_at, what });
    }
}

/// The most exact id by which a record names its call.
fn id_of_call(event: &Event) -> Option<&str> {
    if let Some(decision) = event.facts().and_then(|facts| facts.decision_id.as_ref()) {
        return Some(decision);
    }
    Some(match &event.body {
        Body::Decision(decided) => &decided.decision_id,
        Body::Result(result) => &result.decision_id,
        Body::ApprovalRequest(request) => &request.decision_id,
        Body::ApprovalAnswer(answer) => &answer.approval_id,
        Body::ApprovalMismatch(mismatch) => &mismatch.approval_id,
        Body::ApprovalConsumed { approval_id }
        | Body::ApprovalExpired { approval_id, .. }
        | Body::ApprovalAbandoned { approval_id, .. } => approval_id,
        Body::Gap(gap) => gap.tool_use_id.as_ref()?,
        _ => event.tool_call_id.as_ref()?,
    })
}

fn time_of(event: &Event) -> Timestamp {
    event.ts.parse().unwrap_or_default()
}
