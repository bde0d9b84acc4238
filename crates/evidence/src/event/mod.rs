//! What a record says: the Tracekit v2 events that our signer writes, as types.

mod data;
mod facts;
mod ids;
mod note;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::data::*;
pub use self::facts::*;
pub use self::ids::*;
pub use self::note::*;
use crate::{Commitment, Hash, Position};

pub const SCHEMA_VERSION: &str = "tracekit.event.v2";
/// The tenant and run of the records that are about the signer itself, such as its keys.
pub const SIGNER_TENANT: &str = "tracekit";
pub const SIGNER_RUN: &str = "tracekit/signer";

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Event {
    pub schema_version: String,
    pub id: String,
    pub log_id: String,
    pub seq: u64,
    pub prev_hash: Hash,
    /// UTC with microseconds, always the same width.
    pub ts: String,
    pub tenant: String,
    pub run_id: RunId,
    pub run_seq: u64,
    pub run_prev_hash: Hash,
    pub agent_id: String,
    pub parent_id: Option<String>,
    pub source: Source,
    #[serde(flatten)]
    pub body: Body,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant_attested: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principal: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principal_attested: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stream: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_seq: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<CallId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args_commitment: Option<Commitment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args_source: Option<ArgsSource>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ext: Option<Box<Ext>>,
}

impl Event {
    pub fn position(&self) -> Position<'_> {
        Position {
            log_id: &self.log_id,
            seq: self.seq,
            prev_hash: self.prev_hash,
            tenant: &self.tenant,
            run_id: &self.run_id,
            run_seq: self.run_seq,
            run_prev_hash: self.run_prev_hash,
        }
    }

    /// Our own facts on this record, if it has any.
    pub fn facts(&self) -> Option<&Facts> {
        self.ext.as_ref().map(|ext| &ext.sealtrail)
    }
}

/// Who reported the event to the signer.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    #[default]
    Sdk,
    Hook,
    Proxy,
    Gateway,
    Signer,
    Transcript,
    Migrated,
    Import,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(tag = "type", content = "data")]
pub enum Body {
    #[serde(rename = "policy.decision")]
    Decision(PolicyDecision),
    #[serde(rename = "tool.result")]
    Result(ToolResult),
    #[serde(rename = "run.registered")]
    RunRegistered(RunRegistered),
    #[serde(rename = "run.child")]
    RunChild { run_id: RunId },
    #[serde(rename = "run.closing")]
    RunClosing { reason: ClosingReason },
    #[serde(rename = "run.final")]
    RunFinal { head_run_seq: u64, head_hash: Hash },
    #[serde(rename = "run.held")]
    RunHeld(Hold),
    #[serde(rename = "run.quarantined")]
    RunQuarantined(Hold),
    #[serde(rename = "run.resumed")]
    RunResumed(Resumption),
    #[serde(rename = "approval.request")]
    ApprovalRequest(Box<ApprovalRequest>),
    #[serde(rename = "approval")]
    ApprovalAnswer(ApprovalAnswer),
    #[serde(rename = "approval.consumed")]
    ApprovalConsumed { approval_id: ApprovalId },
    #[serde(rename = "approval.expired")]
    ApprovalExpired { approval_id: ApprovalId, reason: ExpiryReason },
    #[serde(rename = "approval.abandoned")]
    ApprovalAbandoned { approval_id: ApprovalId, reason: String },
    #[serde(rename = "approval.refused")]
    ApprovalRefused(ApprovalRefused),
    #[serde(rename = "approval.binding_mismatch")]
    ApprovalMismatch(ApprovalMismatch),
    #[serde(rename = "model.exchange")]
    Model(ModelExchange),
    #[serde(rename = "input.observed")]
    Input(InputObserved),
    #[serde(rename = "state.write")]
    StateWrite(StateWrite),
    #[serde(rename = "capture.gap")]
    Gap(Gap),
    #[serde(rename = "signer.epoch")]
    SignerEpoch { keys: Vec<DeclaredKey> },
    #[serde(rename = "key.retire")]
    KeyRetire { kid: Hash, last_seq: u64 },
    #[serde(rename = "ext")]
    Note(NoteRecord),
    /// A record that only another signer writes.
    #[serde(untagged)]
    Other {
        #[serde(rename = "type")]
        kind: String,
        data: serde_json::Value,
    },
}
