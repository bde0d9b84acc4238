//! A run's state, as a fold over its records. Writing and recovery apply them in the same way.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use sealtrail_evidence::event::{
    ApprovalId, ArgsSource, Body, CallId, ClosingReason, Decision, DecisionId, Event, GapKind, HaltId, PolicyDecision,
};
use sealtrail_evidence::{Commitment, Hash};
use sealtrail_protocol::messages::{ApprovalState, RunState};

use super::answers::Answers;
use super::{Approval, RunInfo};
use crate::store::{Position, Record, Store, StoreError};

pub struct Ledger {
    pub next_seq: u64,
    pub head: Hash,
    /// Of all its records.
    pub bytes: u64,
    pub state: RunState,
    pub last_at: Timestamp,
    pub closing: Option<(ClosingReason, Timestamp)>,
    /// The halts that hold it, with their reasons.
    pub held_by: Vec<(HaltId, String)>,
    pub approvals: BTreeMap<ApprovalId, Approval>,
    /// Each key's last write: its `run_seq`, and the commitment to its value.
    pub saved_state: HashMap<String, (u64, Commitment)>,
    pub(super) answers: Answers,
    /// Decided calls that have no result yet.
    calls: HashMap<DecisionId, Call>,
    latest_decisions: HashMap<Attempt, DecisionId>,
    latest_approvals: HashMap<Attempt, ApprovalId>,
    next_counters: HashMap<String, u64>,
}

type Attempt = (CallId, u32);

/// What is known of a record besides its event.
pub(super) struct Placed {
    pub position: Position,
    pub hash: Hash,
    pub size: usize,
    pub at: Timestamp,
}

#[derive(Clone)]
pub struct Call {
    pub decided: PolicyDecision,
    pub attempt: u32,
    pub position: Position,
    pub run_seq: u64,
    pub args_source: ArgsSource,
    /// `None` if the arguments could not be read.
    pub args: Option<Commitment>,
    /// Allowed, or approved and consumed.
    pub is_permitted: bool,
    /// The idempotency key that it holds.
    pub effect: Option<Commitment>,
}

impl Ledger {
    pub fn new(now: Timestamp) -> Self {
        let (held_by, approvals, saved_state, answers, calls, latest_decisions, latest_approvals, next_counters) =
            Default::default();
        let (next_seq, head, bytes, state, closing) = (0, Hash::ZERO, 0, RunState::Open, None);
        Self {
            next_seq,
            head,
            bytes,
            state,
            last_at: now,
            closing,
            held_by,
            approvals,
            saved_state,
            answers,
            calls,
            latest_decisions,
            latest_approvals,
            next_counters,
        }
    }

    pub fn replay(store: &Store, run: &RunInfo) -> Result<Self, StoreError> {
        let mut ledger = Self::new(Timestamp::UNIX_EPOCH);
        store.each_run_record(run.number, |record| ledger.take(run, record))?;
        Ok(ledger)
    }

    /// Applies a record that was read from the store.
    pub(super) fn take(&mut self, run: &RunInfo, record: Record) -> Result<(), StoreError> {
        let event = record.parse()?;
        if (event.run_seq, event.run_prev_hash) != (self.next_seq, self.head) {
            return Err(StoreError::damaged(format_args!("record {} does not follow in its run", record.seq)));
        }
        let at = event.ts.parse().map_err(StoreError::damaged)?;
        self.apply(
            run,
            &event,
            Placed { position: record.position, hash: record.hash(), size: record.event.len(), at },
        );
        record.answer.into_iter().for_each(|answer| self.answers.keep(answer));
        Ok(())
    }

    pub fn takes_calls(&self) -> bool {
        self.state == RunState::Open && self.held_by.is_empty()
    }

    pub fn call(&self, decision: &DecisionId) -> Option<&Call> {
        self.calls.get(decision)
    }

    pub fn latest_call(&self, id: &CallId, attempt: u32) -> Option<&Call> {
        self.calls.get(self.latest_decisions.get(&(id.clone(), attempt))?)
    }

    pub fn approval_for(&self, id: &CallId, attempt: u32) -> Option<&Approval> {
        self.approvals.get(self.latest_approvals.get(&(id.clone(), attempt))?)
    }

    /// Permitted calls with no result, oldest first. A call that was decided again counts once.
    pub fn in_flight(&self) -> Vec<&Call> {
        let is_latest = |call: &Call| self.latest_decisions.get(&call.attempt_key()) == Some(&call.decided.decision_id);
        let mut calls: Vec<_> = self
            .calls
            .values()
            .filter(|call| call.is_permitted && (call.effect.is_some() || is_latest(call)))
            .collect();
        calls.sort_by_key(|call| call.run_seq);
        calls
    }

    pub fn live_approvals(&self) -> impl Iterator<Item = &Approval> {
        self.approvals.values().filter(|approval| approval.state().is_live())
    }

    pub fn expected_counter(&self, stream: &str) -> u64 {
        self.next_counters.get(stream).copied().unwrap_or_default()
    }

    /// Gives the approval that the record changed, if any.
    pub(super) fn apply(&mut self, run: &RunInfo, event: &Event, placed: Placed) -> Option<&Approval> {
        let Placed { position, hash, size, at } = placed;
        (self.next_seq, self.last_at) = (event.run_seq + 1, at);
        self.head = hash;
        self.bytes += size as u64;
        if let (Some(stream), Some(counter)) = (&event.stream, event.client_seq) {
            self.next_counters.insert(stream.clone(), counter + 1);
        }
        match &event.body {
            Body::Decision(decided) => self.open_call(event, decided, position),
            Body::Result(result) => self.close_call(&result.decision_id),
            Body::Gap(gap) if gap.kind == GapKind::DecidedNotCompleted => {
                event
                    .facts()
                    .and_then(|facts| facts.decision_id.as_ref())
                    .inspect(|decision| self.close_call(decision));
            }
            Body::RunClosing { reason } => (self.state, self.closing) = (RunState::Closing, Some((*reason, at))),
            Body::RunFinal { .. } => self.state = RunState::Closed,
            Body::RunHeld(hold) | Body::RunQuarantined(hold) => {
                self.held_by.push((hold.incident_id.clone(), hold.reason.clone()))
            }
            Body::RunResumed(resumed) => self.held_by.retain(|(halt, _)| *halt != resumed.incident_id),
            Body::StateWrite(write) => drop(self.saved_state.insert(write.key.clone(), (event.run_seq, write.digest))),
            _ => return self.apply_to_approval(run, event, position),
        }
        None
    }

    fn open_call(&mut self, event: &Event, decided: &PolicyDecision, position: Position) {
        let is_permitted = matches!(decided.decision, Decision::Allow | Decision::Flag);
        let call = Call {
            decided: decided.clone(),
            attempt: event.attempt.unwrap_or_default(),
            position,
            run_seq: event.run_seq,
            args_source: event.args_source.unwrap_or_default(),
            args: event.args_commitment,
            is_permitted,
            effect: effect_key(event).filter(|_| is_permitted),
        };
        self.latest_decisions.insert(call.attempt_key(), decided.decision_id.clone());
        self.calls.insert(decided.decision_id.clone(), call);
    }

    fn close_call(&mut self, decision: &DecisionId) {
        let attempt = self.calls.remove(decision).map(|call| call.attempt_key());
        attempt
            .filter(|attempt| self.latest_decisions.get(attempt) == Some(decision))
            .map(|attempt| self.latest_decisions.remove(&attempt));
    }

    fn apply_to_approval(&mut self, run: &RunInfo, event: &Event, position: Position) -> Option<&Approval> {
        if let Body::ApprovalRequest(request) = &event.body {
            let call = self.calls.get(&request.decision_id)?;
            self.latest_approvals.insert(call.attempt_key(), request.approval_id.clone());
            return Some(
                self.approvals
                    .entry(request.approval_id.clone())
                    .or_insert(Approval::requested(run, event, request, call, position)),
            );
        }
        let approval = self.approvals.get_mut(Approval::named_in(&event.body)?)?;
        if !approval.apply(&event.body) {
            return None;
        }
        if approval.state() == ApprovalState::Consumed {
            let decision = event.facts().and_then(|facts| facts.decision_id.as_ref()).unwrap_or(&approval.decision_id);
            let call = self.calls.get_mut(decision);
            call.into_iter().for_each(|call| (call.is_permitted, call.effect) = (true, effect_key(event)));
        }
        Some(approval)
    }
}

impl Call {
    pub fn id(&self) -> &CallId {
        &self.decided.tool_use_id
    }

    fn attempt_key(&self) -> Attempt {
        (self.id().clone(), self.attempt)
    }
}

fn effect_key(event: &Event) -> Option<Commitment> {
    Some(event.facts()?.effect?.key)
}
