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
}

/// A call's id and attempt.
pub(super) type CallKey = (String, u64);

#[derive(Default)]
struct Call {
    /// Those that have no result yet, oldest first.
    decisions: Vec<Decision>,
    /// An approval was consumed, and no result has used it up.
    is_approved: bool,
    /// The `seq`, `run_seq` and type of the record since which the call may have acted with no word of how it ended.
    unknown_since: Option<(u64, u64, &'static str)>,
}

pub(super) struct Decision {
    id: String,
    verdict: Verdict,
    /// For an ask, what an approval must be bound to.
    pub tool_and_policy: Option<Box<[String; 2]>>,
    /// A host may still put a call that its hook let through to the user, who may decline it.
    is_from_hook: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Allow,
    Ask,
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
                let (call, _) = call_key(record);
                self.unexplained.pop_if(|(id, _)| *id == call);
            }
            _ => {}
        }
    }

    pub fn decision(&self, call: &CallKey, decision_id: &str) -> Option<&Decision> {
        self.by_key.get(call)?.decisions.iter().rfind(|decision| decision.id == decision_id)
    }

    pub fn approve(&mut self, call: CallKey, consumed: &Record<'_>) {
        let call = self.by_key.entry(call).or_default();
        let may_be_declined = call.decisions.last().is_some_and(|decision| decision.is_from_hook);
        call.is_approved = true;
        call.unknown_since = (!may_be_declined).then(|| since(consumed, "approval.consumed"));
    }

    /// Gives the number of calls.
    pub fn finish(self, run_id: &str, findings: &mut Findings) -> usize {
        for (id, place) in self.unexplained {
            findings.at(place, Topic::Calls, format_args!("call {id} was neither allowed nor approved"));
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
            "ask" => Verdict::Ask,
            _ => Verdict::Deny,
        };
        let is_from_hook = record.event.get("source").text() == "hook";
        let bound = || Box::new(["tool", "policy_hash"].map(|name| record.field(name).to_owned()));
        let (id, tool_and_policy) = (record.field("decision_id").to_owned(), (verdict == Verdict::Ask).then(bound));
        let call = self.by_key.entry(call_key(record)).or_default();
        call.decisions.reserve_exact(1);
        call.decisions.push(Decision { id, verdict, tool_and_policy, is_from_hook });
        if verdict == Verdict::Allow && !is_from_hook {
            call.unknown_since = Some(since(record, "policy.decision"));
        }
    }

    fn complete(&mut self, record: &Record<'_>, findings: &mut Findings) {
        let call = self.by_key.entry(call_key(record)).or_default();
        let named = record.data.get("decision_id").as_str();
        let decision = call.decisions.iter().rposition(|decision| named.is_none_or(|id| id == decision.id));
        let is_permitted = match decision.map(|index| call.decisions.remove(index).verdict) {
            Some(Verdict::Allow) => true,
            Some(Verdict::Ask) => std::mem::take(&mut call.is_approved),
            Some(Verdict::Deny) | None => false,
        };
        call.decisions.shrink_to_fit();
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
