//! Records of type `ext`: facts for which the format has no record of its own.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Artifacts, Effect, HaltId, HaltScope, RunId};
use crate::batch::Step;

pub const EXT_NAME: &str = "sealtrail";

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct NoteRecord {
    pub name: String,
    #[serde(flatten)]
    pub note: Note,
}

impl From<Note> for super::Body {
    fn from(note: Note) -> Self {
        Self::Note(NoteRecord { name: EXT_NAME.to_owned(), note })
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Note {
    /// Only carries its [`Facts`](super::Facts): TRAIL entries, or artifact versions.
    Facts,
    Override(Override),
    Eval(Eval),
    Rollout(Rollout),
    Batch(Step),
}

/// A scenario's verdict on the run that this record's run analyzes.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Eval {
    pub eval_id: String,
    pub scenario: String,
    pub passed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    pub by: String,
}

/// A decision about a release. Each run that it rests on is analyzed by a run that holds this same note.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Rollout {
    pub rollout_id: String,
    pub release: String,
    pub decision: RolloutDecision,
    #[serde(default, skip_serializing_if = "Artifacts::is_empty")]
    pub artifacts: Artifacts,
    /// Run ids and eval ids.
    pub based_on: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub by: String,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RolloutDecision {
    Promote,
    Hold,
    Rollback,
}

/// A person stepped in.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Override {
    #[serde(flatten)]
    pub action: OverrideAction,
    pub by: String,
    pub reason: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum OverrideAction {
    Halt { halt_id: HaltId, scope: HaltScope },
    Resume { halt_id: HaltId, scope: HaltScope },
    Quarantine { run_id: RunId },
    ResolveEffect { effect: Effect },
    ReleaseEffect { effect: Effect },
    Erase { run_id: RunId },
}

impl OverrideAction {
    /// The effect that it settles, with its new state.
    pub fn effect(&self) -> Option<Effect> {
        match self {
            Self::ResolveEffect { effect } | Self::ReleaseEffect { effect } => Some(*effect),
            _ => None,
        }
    }
}
