//! Finding records by the ids in them. A caller sees only its own tenant.

use sealtrail_evidence::event::RunId;
use serde::{Deserialize, Serialize};

use crate::frame::check_items;
use crate::request;

pub const MOST_KEYS_A_REQUEST: usize = 10_000;

/// An id of a known kind.
#[derive(Clone, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Key {
    pub kind: IdKind,
    pub id: String,
    /// Finds only the few records closest to this `seq`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub near: Option<u64>,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum IdKind {
    Run,
    Decision,
    Approval,
    Eval,
    Rollout,
    Halt,
    /// A whole id, or a prefix that ends in `:`.
    Content,
    Trace,
    Entry,
    /// An idempotency key, or its commitment.
    Effect,
    Call,
    /// A call id in a model's response.
    Ask,
    /// A model exchange's id, or the provider's id for its response.
    Exchange,
    /// An item in a batch's scope, or a run that worked on it.
    Item,

    // Many runs share each of these.
    Principal,
    Tenant,
    Agent,
    Rule,
    Policy,
    /// `NAME=VERSION`, `VERSION`, or `NAME=` for any version.
    Artifact,
    Scenario,
    Release,
    Model,
    Document,

    // The id is a run's, and the match is another run.
    /// A child of the run, or a run that continues or resumes it.
    Successor,
    /// A run that analyzes it.
    Remark,
    /// A run that worked on an item of this batch.
    Member,
}

impl IdKind {
    /// The kinds that an id itself can have.
    pub const NAMED: [Self; 24] = {
        use IdKind::*;
        [
            Run, Decision, Approval, Eval, Rollout, Halt, Content, Trace, Entry, Effect, Call, Ask, Exchange, Item,
            Principal, Tenant, Agent, Rule, Policy, Artifact, Scenario, Release, Model, Document,
        ]
    };

    pub fn of(self, id: &str) -> Key {
        Key { kind: self, id: id.to_owned(), near: None }
    }

    /// Whether it lists runs instead of naming one story.
    pub fn is_shared(self) -> bool {
        (Self::Principal..=Self::Document).contains(&self)
    }
}

/// What an id is: each kind and whole id that it matches. Only if none is exact, the generated ids that start with it.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Lookup {
    pub id: String,
    pub tenant: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Identified {
    pub keys: Vec<Key>,
}

request!(Lookup => Identified, "lookup", Signer);

/// The records that carry any of these ids, the newest of each first.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Follow {
    pub keys: Vec<Key>,
    pub tenant: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Matches {
    pub matches: Vec<Match>,
    /// There were more than one answer holds.
    pub cut: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Match {
    pub kind: IdKind,
    pub tenant: String,
    pub run_id: RunId,
    pub seq: u64,
}

request!(Follow => Matches, "follow", Signer, |follow| { check_items("keys", follow.keys.len(), MOST_KEYS_A_REQUEST) });
