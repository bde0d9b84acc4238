//! The tables of a policy file, as written.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toml::Spanned;

use crate::{Decision, Per};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FileSpec {
    pub version: Option<Spanned<u32>>,
    pub extends: Option<Vec<Spanned<String>>>,
    #[serde(default)]
    pub default: Decision,
    #[serde(default)]
    pub projects: Vec<Spanned<String>>,
    #[serde(default)]
    pub rule: Vec<RuleSpec>,
    #[serde(default)]
    pub test: Vec<Spanned<Case>>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RuleSpec {
    pub id: Spanned<String>,
    pub decision: Decision,
    pub reason: Option<String>,
    pub remedy: Option<String>,
    pub tool: Option<Patterns>,
    pub when: Option<Spanned<String>>,
    pub limit: Option<Spanned<LimitSpec>>,
    runs: Option<Patterns>,
    calls: Option<Patterns>,
    touches: Option<Patterns>,
    reads: Option<Patterns>,
    shows: Option<Patterns>,
    writes: Option<Patterns>,
    deletes: Option<Patterns>,
    wipes: Option<Patterns>,
    uploads: Option<Patterns>,
    sql: Option<Patterns>,
    hosts: Option<Patterns>,
    hazards: Option<Patterns>,
}

pub(crate) type Patterns = Spanned<OneOrMany>;

#[derive(Clone, Deserialize, Serialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
pub(crate) enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LimitSpec {
    pub max: f64,
    pub per: Per,
    pub window: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sum: Option<String>,
}

/// A rule as the snapshot shows it.
#[derive(Serialize)]
pub(crate) struct RuleSnapshot<'a> {
    id: &'a str,
    decision: Decision,
    #[serde(flatten)]
    texts: BTreeMap<&'static str, &'a str>,
    #[serde(flatten)]
    patterns: BTreeMap<&'static str, &'a [String]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<&'a LimitSpec>,
    /// The built-in rule that still holds outside an override's `tool` and `when`.
    #[serde(skip_serializing_if = "Option::is_none")]
    otherwise: Option<Box<Self>>,
}

/// A `[[test]]` table: a call, and the decision that it must get.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: Option<String>,
    pub tool: String,
    #[serde(default)]
    pub args: Value,
    pub cwd: Option<String>,
    pub agent: Option<String>,
    pub principal: Option<String>,
    pub tenant: Option<String>,
    pub expect: Decision,
    /// A rule that must be among those that match.
    pub rule: Option<String>,
    #[serde(skip)]
    pub line: usize,
}

impl RuleSpec {
    /// The keys that match what a call does.
    pub fn targets(&self) -> impl Iterator<Item = (&'static str, &Patterns)> {
        let keys = [
            ("runs", &self.runs),
            ("calls", &self.calls),
            ("touches", &self.touches),
            ("reads", &self.reads),
            ("shows", &self.shows),
            ("writes", &self.writes),
            ("deletes", &self.deletes),
            ("wipes", &self.wipes),
            ("uploads", &self.uploads),
            ("sql", &self.sql),
            ("hosts", &self.hosts),
            ("hazards", &self.hazards),
        ];
        keys.into_iter().filter_map(|(key, patterns)| Some((key, patterns.as_ref()?)))
    }

    /// This override, with what it leaves out taken from the built-in rule.
    pub fn inheriting(self, built_in: &Self) -> Self {
        let reason = self.reason.clone().or_else(|| built_in.reason.clone());
        let remedy = self.remedy.clone().or_else(|| built_in.remedy.clone());
        if self.targets().next().is_some() {
            return Self { reason, remedy, ..self };
        }
        let Self { id, decision, tool, when, limit, .. } = self;
        Self { id, decision, reason, remedy, tool, when, limit, ..built_in.clone() }
    }

    pub fn snapshot<'a>(&'a self, otherwise: Option<&'a Self>) -> RuleSnapshot<'a> {
        let when = self.when.as_ref().map(Spanned::get_ref);
        let texts = [("reason", self.reason.as_ref()), ("remedy", self.remedy.as_ref()), ("when", when)];
        let patterns = self.targets().chain(self.tool.as_ref().map(|tool| ("tool", tool)));
        RuleSnapshot {
            id: self.id.get_ref(),
            decision: self.decision,
            texts: texts.into_iter().filter_map(|(key, text)| Some((key, text?.as_str()))).collect(),
            patterns: patterns.map(|(key, patterns)| (key, patterns.get_ref().as_slice())).collect(),
            limit: self.limit.as_ref().map(Spanned::get_ref),
            otherwise: otherwise.map(|rule| Box::new(rule.snapshot(None))),
        }
    }
}

impl OneOrMany {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::Many(many) => many,
        }
    }
}
