//! Each result follows an allow or a consumed approval, and each permitted call has a result.

use std::collections::HashMap;

use crate::verify::findings::Findings;
use crate::verify::record::{Record, count};
use crate::verify::{Place, Topic};

#[derive(Default)]
pub(super) struct Calls {
    by_key: HashMap<CallKey, Call>,
    /// Results that nothing permitted. Each fails the bundle unless the signer records it as a gap.
    unexplained: Vec<(String, Place)>,
    /// How many such gaps name each call. A signer may write one before the result or after it.
    admitted: HashMap<String, usize>,
}

/// A call's id and attempt.
pub(super) type CallKey = (String, u64);

#[derive(Default)]
struct Call {
    /// Those that have no result yet, oldest first.
    decisions: Vec<Decision>,
    /// What an approval was consumed for, until a result uses it up.
    approved: Option<Box<Asked>>,
    /// The `seq`, `run_seq` and type of the record since which the call may have acted with no word of how it ended.
    unknown_since: Option<(u64, u64, &'static str)>,
}

/// What the policy asked a person about, and so what an approval must be bound to.
#[derive(Clone)]
pub(super) struct Asked {
    pub tool: String,
    pub policy_hash: String,
    /// Our signer commits to a call's arguments under one salt, so these can be compared. Tracekit's does not.
    pub args_commitment: Option<String>,
}

struct Decision {
    id: String,
    verdict: Verdict,
    /// A host may still put a call that its hook let through to the user, who may decline it.
    is_from_hook: bool,
}

enum Verdict {
    Allow,
    Ask(Box<Asked>),
    Deny,
}

pub(super) fn call_key(record: &Record<'_>) -> CallKey {
    let id = record.event.get("tool_call_id").as_str().unwrap_or_else(|| record.field("tool_use_id"));
    (id.to_owned(), count(record.event.get("attempt")))
}

impl Calls {
    pub fn see(&mut self, record: &Record<'_>, findings: &mut Findings) {
        match record.kind {
            "policy.decision" => self.decide(record),
            "tool.result" => self.complete(record, findings),
            "capture.gap" if record.field("kind") == "executed_against_policy" => {
                *self.admitted.entry(call_key(record).0).or_default() += 1;
            }
            // The gap is itself reported as an unknown outcome.
            "capture.gap" if record.field("kind") == "decided_not_completed" => {
                self.by_key.entry(call_key(record)).and_modify(|call| call.unknown_since = None);
            }
            _ => {}
        }
    }

    pub fn asked(&self, call: &CallKey, decision_id: &str) -> Option<&Asked> {
        match &self.by_key.get(call)?.decisions.iter().rfind(|decision| decision.id == decision_id)?.verdict {
            Verdict::Ask(asked) => Some(asked),
            Verdict::Allow | Verdict::Deny => None,
        }
    }

    pub fn approve(&mut self, call: CallKey, asked: Asked, consumed: &Record<'_>) {
        let call = self.by_key.entry(call).or_default();
        let may_be_declined = call.decisions.last().is_some_and(|decision| decision.is_from_hook);
        call.approved = Some(asked.into());
        call.unknown_since = (!may_be_declined).then(|| since(consumed, "approval.consumed"));
    }

    /// Gives the number of calls.
    pub fn finish(mut self, run_id: &str, findings: &mut Findings) -> usize {
        for (id, place) in self.unexplained {
            match self.admitted.get_mut(&id) {
                Some(gaps @ 1..) => *gaps -= 1,
                _ => findings.at(place, Topic::Calls, format_args!("call {id} was neither allowed nor approved")),
            }
        }
        let mut unknown: Vec<_> =
            self.by_key.iter().filter_map(|((id, _), call)| Some((call.unknown_since?, id))).collect();
        unknown.sort_unstable();
        for ((seq, run_seq, kind), id) in unknown {
            let place = Place { seq, run_id: run_id.to_owned(), run_seq, event_type: kind.to_owned() };
            findings.at(place, Topic::UnknownOutcomes, format_args!("the outcome of call {id} is unknown"));
        }
        self.by_key.len()
    }

    fn decide(&mut self, record: &Record<'_>) {
        let verdict = match record.field("decision") {
            "allow" | "flag" => Verdict::Allow,
            "ask" => Verdict::Ask(Box::new(Asked {
                tool: record.field("tool").to_owned(),
                policy_hash: record.field("policy_hash").to_owned(),
                args_commitment: record.event.get("args_commitment").as_str().map(str::to_owned),
            })),
            _ => Verdict::Deny,
        };
        let is_from_hook = record.event.get("source").text() == "hook";
        let call = self.by_key.entry(call_key(record)).or_default();
        if matches!(verdict, Verdict::Allow) && !is_from_hook {
            call.unknown_since = Some(since(record, "policy.decision"));
        }
        // Most calls have one decision, and a bundle may hold 250,000 calls.
        call.decisions.reserve_exact(usize::from(call.decisions.is_empty()));
        call.decisions.push(Decision { id: record.field("decision_id").to_owned(), verdict, is_from_hook });
    }

    fn complete(&mut self, record: &Record<'_>, findings: &mut Findings) {
        let call = self.by_key.entry(call_key(record)).or_default();
        let named = record.data.get("decision_id").as_str();
        let decision = call.decisions.iter().rposition(|decision| named.is_none_or(|id| id == decision.id));
        let is_permitted = match decision.map(|index| call.decisions.remove(index).verdict) {
            Some(Verdict::Allow) => true,
            Some(Verdict::Ask(asked)) => {
                call.approved.take().is_some_and(|approved| approved.args_commitment == asked.args_commitment)
            }
            Some(Verdict::Deny) | None => false,
        };
        if call.decisions.is_empty() {
            call.decisions = Vec::new();
        }
        let effect_is_unknown = record.facts().get("effect").get("state").text() == "unknown";
        call.unknown_since = effect_is_unknown.then(|| since(record, "tool.result"));
        match record.event.get("source").text() {
            _ if is_permitted => {}
            "import" | "migrated" => {
                findings.about(record, Topic::Unpermitted, "it was imported after the call had run")
            }
            _ => self.unexplained.push((call_key(record).0, record.place())),
        }
    }
}

fn since(record: &Record<'_>, kind: &'static str) -> (u64, u64, &'static str) {
    (record.position.seq, record.position.run_seq, kind)
}
