//! What is said about a run afterwards: evals, and the rollout decisions that rest on runs and evals.

use schemars::JsonSchema;
use sealtrail_evidence::event::{Artifacts, RolloutDecision, RunId};
use serde::{Deserialize, Serialize};

use super::check_artifacts;
use crate::frame::{check_items, check_length, invalid};
use crate::{RpcError, request};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct RecordEval {
    /// A run id, or the start of one.
    pub run: String,
    pub scenario: String,
    pub passed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct EvalRecorded {
    pub eval_id: String,
    pub run_id: RunId,
}

request!(RecordEval => EvalRecorded, "record_eval", Signer, |eval| {
    check_name("scenario", &eval.scenario)?;
    match eval.score.is_none_or(|score| score.abs() < 1e15) {
        true => Ok(()),
        false => Err(invalid("`score` must be a number between -1e15 and 1e15")),
    }
});

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct RecordRollout {
    pub release: String,
    pub decision: RolloutDecision,
    #[serde(default, skip_serializing_if = "Artifacts::is_empty")]
    pub artifacts: Artifacts,
    /// Ids of runs and evals, or the start of each.
    pub based_on: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct RolloutRecorded {
    pub rollout_id: String,
    /// The runs that it rests on, directly or through an eval.
    pub runs: Vec<RunId>,
}

request!(RecordRollout => RolloutRecorded, "record_rollout", Signer, |rollout| {
    check_name("release", &rollout.release)?;
    check_length("reason", rollout.reason.as_deref(), 1024)?;
    check_artifacts(&rollout.artifacts)?;
    check_items("based_on", rollout.based_on.len(), 1000)?;
    match rollout.based_on.is_empty() {
        true => Err(invalid("`based_on` must name at least one run or eval")),
        false => Ok(()),
    }
});

fn check_name(field: &str, name: &str) -> Result<(), RpcError> {
    match name.trim().is_empty() {
        true => Err(invalid(format_args!("`{field}` must not be empty"))),
        false => check_length(field, name, 256),
    }
}
