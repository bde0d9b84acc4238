//! A run's beginning and end.

use schemars::JsonSchema;
use sealtrail_evidence::event::{Agent, Artifacts, BatchItem, FailModes, RunId, Source};
use serde::{Deserialize, Serialize};

use super::Recorded;
use crate::frame::{Counter, RunKey, check_count, check_id, check_items, check_length, check_optional_id, invalid};
use crate::{RpcError, request};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct RegisterRun {
    pub agent: Agent,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<RunId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principal: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub analyzes: Option<RunId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<RunKey>,
    /// The closed run that this one takes over from. Its halts carry over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continues: Option<RunKey>,
    /// For clients that keep no state: gives the open run of this conversation, or one that continues it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    /// Gives the conversation's latest run in whatever state, or `unknown_run`. It begins none.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_find: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_id: Option<String>,
    #[serde(default, skip_serializing_if = "Artifacts::is_empty")]
    pub artifacts: Artifacts,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch_item: Option<BatchItem>,
}

impl RegisterRun {
    pub fn new(agent: &str, source: Source) -> Self {
        Self { agent: Agent { name: agent.to_owned(), version: None }, source: Some(source), ..Self::default() }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct Registered {
    pub run_id: RunId,
    pub run_token: String,
    pub tenant: String,
    pub tenant_attested: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principal: Option<String>,
    pub principal_attested: bool,
    pub fail_modes: FailModes,
}

impl Registered {
    pub fn key(&self) -> RunKey {
        RunKey { run_id: self.run_id.clone(), run_token: self.run_token.clone() }
    }
}

request!(RegisterRun => Registered, "register_run", Signer, |run| {
    if run.source == Some(Source::Signer) {
        return Err(invalid("only the signer writes with the source `signer`"));
    }
    check_length("agent.name", &*run.agent.name, 128)?;
    check_length("agent.version", run.agent.version.as_deref(), 64)?;
    check_optional_id("run_id", run.run_id.as_deref())?;
    check_optional_id("tenant", run.tenant.as_deref())?;
    check_optional_id("analyzes", run.analyzes.as_deref())?;
    check_length("principal", run.principal.as_deref(), 256)?;
    check_length("trace_id", run.trace_id.as_deref(), 128)?;
    check_optional_id("batch_item.run_id", run.batch_item.as_ref().map(|batch| &*batch.run_id))?;
    check_length("batch_item.item", run.batch_item.as_ref().map(|batch| &*batch.item), 4096)?;
    check_artifacts(&run.artifacts)
});

pub fn check_artifacts(artifacts: &Artifacts) -> Result<(), RpcError> {
    check_items("artifacts", artifacts.len(), 64)?;
    let mut texts = artifacts.iter().flat_map(|(name, version)| [name, version]);
    texts.try_for_each(|text| check_length("artifacts", text.as_str(), 256))
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct CloseRun {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The last counter that each stream used, so that events lost at the end are noticed too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub last_client_seq: Vec<Counter>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Closing {
    pub run_id: RunId,
    pub state: RunState,
    pub run_seq: u64,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    #[default]
    Open,
    /// Takes no new call, only the results of those in flight.
    Closing,
    /// Has its final record.
    Closed,
}

request!(CloseRun => Closing, "close_run", Run, |close| {
    check_items("last_client_seq", close.last_client_seq.len(), 64)?;
    close.last_client_seq.iter().try_for_each(|last| {
        check_id("stream", &last.stream)?;
        check_count("client_seq", last.client_seq)
    })
});

/// Asks for a token with which another identity of the same tenant may write to the run.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct DelegateRun {
    pub identity: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Delegated {
    pub run_token: String,
}

request!(DelegateRun => Delegated, "delegate_run", Run, |delegate| { check_length("identity", &*delegate.identity, 256) });

/// Owns up to calls that ran under an open fail mode while the signer could not be reached.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ReportUnrecorded {
    pub calls: u64,
    pub tools: Vec<String>,
}

request!(ReportUnrecorded => Recorded, "report_unrecorded", Run, |report| { check_count("calls", report.calls) });
