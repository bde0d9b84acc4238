//! A policy's answer: the decision, the rules behind it, and the limits that the call counts against.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Ordered with the strictest last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    #[default]
    Allow,
    Flag,
    Ask,
    Deny,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    pub decision: Decision,
    /// Every rule that matched, the deciding one first.
    pub rule_ids: Vec<String>,
    /// Rule text only, never an argument's value, as is `remedy`: both are logged in clear.
    pub reason: Option<String>,
    pub remedy: Option<String>,
    /// What the rules matched in the call. It quotes the arguments, so it must stay out of the signed log.
    pub findings: Vec<String>,
    pub class: &'static str,
    #[serde(rename = "limits", skip_serializing_if = "Vec::is_empty")]
    pub charges: Vec<Charge>,
}

/// What a call adds to a limit. Whoever keeps the counters calls [`Verdict::exceed`] when the sum would pass `max`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Charge {
    pub rule_id: String,
    pub per: Per,
    #[serde(skip)]
    pub window: Duration,
    pub amount: f64,
    pub max: f64,
    pub decision: Decision,
    pub reason: Option<String>,
    pub remedy: Option<String>,
}

/// Whose calls share one counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Per {
    Run,
    Agent,
    Principal,
    Tenant,
}

impl Decision {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Flag => "flag",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }

    /// Whether the call is kept from running at once.
    pub fn stops(self) -> bool {
        self >= Self::Ask
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

impl Per {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Agent => "agent",
            Self::Principal => "principal",
            Self::Tenant => "tenant",
        }
    }
}

impl Verdict {
    /// Counts the limit's rule as matched.
    pub fn exceed(&mut self, charge: &Charge) {
        self.add(&charge.rule_id, charge.decision, charge.reason.clone(), charge.remedy.clone());
    }

    pub(crate) fn allow(class: &'static str) -> Self {
        let (rule_ids, findings, charges) = Default::default();
        Self { decision: Decision::Allow, rule_ids, reason: None, remedy: None, findings, class, charges }
    }

    /// The strictest rule decides, and the first among equals.
    pub(crate) fn add(&mut self, id: &str, decision: Decision, reason: Option<String>, remedy: Option<String>) {
        if decision > self.decision || (decision == self.decision && self.rule_ids.is_empty()) {
            self.rule_ids.insert(0, id.to_owned());
            (self.decision, self.reason, self.remedy) = (decision, reason, remedy);
        } else {
            self.rule_ids.push(id.to_owned());
        }
    }
}
