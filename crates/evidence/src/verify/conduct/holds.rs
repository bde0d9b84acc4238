//! While a run is held or quarantined nothing new is let through, but for what a person approves under a hold.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::verify::record::Record;

#[derive(Default)]
pub(super) struct Holds {
    /// The ids of the incidents that hold the run.
    held_by: BTreeSet<String>,
    is_quarantined: bool,
    /// Incidents that said they would stop this run, and have not yet.
    announced: HashSet<String>,
    /// The decisions that had let a call through when a hold began.
    in_flight: HashSet<String>,
    /// For each approval that was asked for under an incident, that incident.
    asked_under: HashMap<String, String>,
    /// The calls that consumed such an approval.
    released: HashSet<String>,
    is_constrained: bool,
}

type Outcome = Result<(), &'static str>;

impl Holds {
    pub fn see(&mut self, record: &Record<'_>) -> Outcome {
        match record.kind {
            "incident.opened" => self.announce(record),
            "run.held" | "run.quarantined" => self.begin(record),
            "constraint.added" => self.is_constrained = true,
            "run.resumed" => return self.resume(record),
            "policy.decision" => return self.decide(record),
            "approval.request" => return self.request(record),
            "approval" => return self.answer(record),
            "approval.consumed" => return self.consume(record),
            "tool.result" => return self.complete(record),
            _ => {}
        }
        Ok(())
    }

    pub fn finish(&self) -> Outcome {
        require(self.is_quarantined || self.announced.is_empty(), "an incident was to stop this run, and did not")
    }

    fn announce(&mut self, record: &Record<'_>) {
        let scope = record.data.get("scope");
        let is_this_run = (scope.get("kind").text(), scope.get("id").text()) == ("run", record.position.run_id);
        if is_this_run && record.data.get("actions").elements().any(|action| action.text() != "notify") {
            self.announced.insert(record.field("incident_id").to_owned());
        }
    }

    fn begin(&mut self, record: &Record<'_>) {
        let calls = record.data.get("in_flight").elements();
        self.in_flight.extend(calls.map(|call| call.get("decision_id").text().to_owned()));
        self.announced.remove(record.field("incident_id"));
        self.held_by.insert(record.field("incident_id").to_owned());
        self.is_quarantined |= record.kind == "run.quarantined";
        if self.is_quarantined {
            self.held_by.clear();
        }
    }

    fn resume(&mut self, record: &Record<'_>) -> Outcome {
        self.held_by.remove(record.field("incident_id"));
        let mut named: Vec<_> = record.data.get("held_by").elements().map(|incident| incident.text()).collect();
        named.sort_unstable();
        require(named.into_iter().eq(&self.held_by), "it misstates which halts still hold the run")
    }

    fn decide(&mut self, record: &Record<'_>) -> Outcome {
        self.finish()?;
        let decision = record.field("decision");
        if record.data.get("rule_ids").elements().any(|rule| rule.text() == "TK-CONSTRAINT") {
            require(self.is_constrained && decision == "ask", "it cites a constraint, but is no ask that follows one")?;
        }
        let is_held_call = decision == "ask" && self.held_by.contains(record.field("incident_id"));
        require(!self.is_stopped() || decision == "deny" || is_held_call, "it lets a call through a halt")
    }

    fn request(&mut self, record: &Record<'_>) -> Outcome {
        let incident = record.field("incident_id");
        if !incident.is_empty() {
            self.asked_under.insert(record.field("approval_id").to_owned(), incident.to_owned());
        }
        require(!self.is_stopped() || self.held_by.contains(incident), "it asks for an ordinary approval during a halt")
    }

    fn answer(&self, record: &Record<'_>) -> Outcome {
        let Some(incident) = self.asked_under.get(record.field("approval_id")) else { return Ok(()) };
        let data = record.data;
        let names_a_person = data.get("person").exists() || data.get("approver_identity").get("person").exists();
        let is_another_person =
            names_a_person && !data.get("approver_kind").exists() && !data.get("self_approved").is_true();
        let is_proper = is_another_person && record.field("incident_id") == incident;
        require(record.field("decision") != "approve" || is_proper, "a held call needs the approval of another person")
    }

    fn consume(&mut self, record: &Record<'_>) -> Outcome {
        let incident = self.asked_under.get(record.field("approval_id"));
        let is_held_call = incident.is_some_and(|incident| self.held_by.contains(incident));
        require(!self.is_stopped() || is_held_call, "it consumes an approval during a halt")?;
        self.released.extend(incident.and(record.event.get("tool_call_id").as_str()).map(str::to_owned));
        Ok(())
    }

    fn complete(&self, record: &Record<'_>) -> Outcome {
        let is_released = || !self.is_quarantined && self.released.contains(record.event.get("tool_call_id").text());
        let may_end = !self.is_stopped() || self.in_flight.contains(record.field("decision_id")) || is_released();
        require(may_end, "the call began during a halt")
    }

    fn is_stopped(&self) -> bool {
        self.is_quarantined || !self.held_by.is_empty()
    }
}

fn require(holds: bool, problem: &'static str) -> Outcome {
    if holds { Ok(()) } else { Err(problem) }
}
