//! Each approval is bound to the call that was asked about, and is consumed once, after a yes and in time.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use super::calls::{Asked, CallKey, Calls, call_key};
use crate::verify::record::{Record, count, digest, hash};

/// The signer looks at the expiry a moment before it stamps the record.
const STAMPING_DELAY: SignedDuration = SignedDuration::from_mins(1);

#[derive(Default)]
pub(super) struct Approvals(HashMap<String, Approval>);

struct Approval {
    call: CallKey,
    asked: Asked,
    expires_at: Timestamp,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Requested,
    Approved,
    Consumed,
    /// Rejected, expired or abandoned.
    Ended,
}

impl Approvals {
    pub fn see(&mut self, record: &Record<'_>, calls: &mut Calls) -> Result<(), &'static str> {
        match (record.kind, record.field("decision")) {
            ("approval.request", _) => self.request(record, calls),
            ("approval.consumed", _) => self.consume(record, calls),
            ("approval", "approve") => self.change(record, &[State::Requested], State::Approved),
            ("approval.revoked", _) => self.change(record, &[State::Approved], State::Requested),
            ("approval", "reject" | "timeout") | ("approval.expired" | "approval.abandoned", _) => {
                self.change(record, &[State::Requested, State::Approved], State::Ended)
            }
            _ => Ok(()),
        }
    }

    fn request(&mut self, record: &Record<'_>, calls: &Calls) -> Result<(), &'static str> {
        let (binding, call) = (record.data.get("binding"), call_key(record));
        let bound = |name| binding.get(name).text();
        if digest(binding) != Some(hash(record.data.get("binding_digest"))) {
            return Err("its binding does not match the binding's digest");
        }
        let matches_record =
            ["approval_id", "policy_hash", "expires_at"].iter().all(|name| bound(name) == record.field(name))
                && (bound("tenant"), bound("run_id")) == (record.position.tenant, record.position.run_id)
                && (bound("tool_call_id"), count(binding.get("attempt"))) == (&call.0, call.1);
        let is_bound = |asked: &&Asked| {
            (&*asked.tool, &*asked.policy_hash) == (bound("tool"), bound("policy_hash"))
                && asked.args_commitment.as_ref().is_none_or(|commitment| commitment == bound("args_commitment"))
        };
        let asked = calls.asked(&call, record.field("decision_id")).filter(is_bound).filter(|_| matches_record);
        let Some(asked) = asked.cloned() else {
            return Err("its binding is not that of a call which the policy asked about");
        };
        let expires_at = bound("expires_at").parse().map_err(|_| "its expiry is not a time")?;
        let earlier = self
            .0
            .insert(bound("approval_id").to_owned(), Approval { call, asked, expires_at, state: State::Requested });
        earlier.map_or(Ok(()), |_| Err("its approval id was used before"))
    }

    fn consume(&mut self, record: &Record<'_>, calls: &mut Calls) -> Result<(), &'static str> {
        let approval = self.0.get_mut(record.field("approval_id")).ok_or("the approval was never requested")?;
        let now: Timestamp = record.event.get("ts").text().parse().map_err(|_| "its `ts` is not a time")?;
        match std::mem::replace(&mut approval.state, State::Consumed) {
            State::Consumed => Err("the approval had been used already"),
            State::Requested | State::Ended => Err("the approval had not been given, or had ended"),
            State::Approved if approval.call != call_key(record) => Err("the approval is bound to another call"),
            State::Approved if now.duration_since(approval.expires_at) > STAMPING_DELAY => {
                Err("the approval had expired")
            }
            State::Approved => {
                calls.approve(approval.call.clone(), approval.asked.clone(), record);
                Ok(())
            }
        }
    }

    /// An answer that comes out of turn permits nothing, so it is passed over.
    fn change(&mut self, record: &Record<'_>, from: &[State], to: State) -> Result<(), &'static str> {
        let Some(id) = record.data.get("approval_id").as_str() else { return Ok(()) };
        let approval = self.0.get_mut(id).ok_or("the approval was never requested")?;
        if from.contains(&approval.state) {
            approval.state = to;
        }
        Ok(())
    }
}
