//! What Sealtrail adds to a native record, under the one `ext` name `sealtrail`.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DecisionId, RunId};
use crate::{Commitment, Hash};

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Ext {
    #[serde(default)]
    pub sealtrail: Facts,
}

/// Versions by artifact name: `prompt`, `model`, `tools` and any other.
pub type Artifacts = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Facts {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_id: Option<String>,
    /// In force from this record on.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub artifacts: Artifacts,
    /// The run that this one took over from, once that was closed for idleness or size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continues: Option<RunId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch_item: Option<BatchItem>,
    /// A commitment to the arguments as the content store has them, where redaction changed them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redacted_args: Option<Commitment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effect: Option<Effect>,
    /// The decision that a spent approval or an unknown outcome belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision_id: Option<DecisionId>,
    /// The hook's decision that this one rests on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adopts: Option<Adoption>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub entries: Vec<EntryLink>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub halt: Option<HaltScope>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retrieval: Option<Retrieval>,
}

/// The item of a sealed batch for which a run works.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct BatchItem {
    pub run_id: RunId,
    pub item: String,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct Effect {
    /// A commitment to the idempotency key, the same in every record of one tenant.
    pub key: Commitment,
    pub state: EffectState,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EffectState {
    /// The call was let through, and nothing has shown whether it acted.
    Unknown,
    Done,
    /// Nothing happened, so the key may be used.
    Free,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Adoption {
    pub run_id: RunId,
    pub decision_id: DecisionId,
}

/// A TRAIL entry that was written for a call.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct EntryLink {
    pub entry_id: String,
    /// Of the line, without its newline.
    pub digest: Hash,
    pub server: String,
}

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum HaltScope {
    Run(RunId),
    Agent(String),
    /// Every run of one `scheme:subject`.
    Identity(String),
    All,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct ModelFacts {
    /// As OpenTelemetry names it: `chat`, `embeddings` and so on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// The exchange broke off, so its usage is partial or unknown.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub aborted: bool,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Retrieval {
    pub query: Commitment,
    pub documents: Vec<String>,
}

impl fmt::Display for EffectState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for HaltScope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run(run) => write!(formatter, "the run {run}"),
            Self::Agent(agent) => write!(formatter, "the agent {agent}"),
            Self::Identity(identity) => write!(formatter, "the identity {identity}"),
            Self::All => formatter.write_str("every run"),
        }
    }
}
