//! What a run reports besides its tool calls: model exchanges, inputs, saved state and links.

use schemars::JsonSchema;
use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{ArgsSource, Artifacts, CallId, EntryLink, Executor, ModelFacts, Phase, Trust, Usage};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::calls::check_entries;
use super::{Recorded, check_artifacts};
use crate::frame::{check_count, check_id, check_items, check_length, check_optional_id, invalid};
use crate::{RpcError, request};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ModelEvent {
    pub provider: String,
    pub model: String,
    pub phase: Phase,
    /// The same for a request and its response.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exchange_id: Option<String>,
    #[serde(default)]
    pub streamed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_uses: Vec<AskedCall>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_results_sent: Vec<CallId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_digest: Option<Hash>,
    /// For the content store.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_byte_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub facts: Option<ModelFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_id: Option<String>,
    #[serde(default, skip_serializing_if = "Artifacts::is_empty")]
    pub artifacts: Artifacts,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub struct AskedCall {
    pub id: CallId,
    pub name: String,
    pub executed_by: Executor,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args_source: Option<ArgsSource>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args_digest: Option<Hash>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub args_unparseable: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub id_synthetic: bool,
}

impl AskedCall {
    fn check(&self) -> Result<(), RpcError> {
        check_id("tool_uses.id", &self.id)?;
        check_length("tool_uses.name", &*self.name, 256)?;
        let (has_source, has_digest) = (self.args_source.is_some(), self.args_digest.is_some());
        let is_whole = match self.executed_by {
            Executor::Client => has_source && has_digest != self.args_unparseable,
            Executor::Provider => has_source == has_digest && !self.args_unparseable,
        };
        match is_whole {
            true => Ok(()),
            false => Err(invalid("a tool use needs `args_source`, with either `args_digest` or `args_unparseable`")),
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ModelRecorded {
    pub run_seq: u64,
    /// Why the request must not be sent: the run is halted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<String>,
}

request!(ModelEvent => ModelRecorded, "model_event", Run, |event| {
    check_length("provider", &*event.provider, 64)?;
    check_length("model", &*event.model, 128)?;
    check_optional_id("exchange_id", event.exchange_id.as_deref())?;
    check_length("stop_reason", event.stop_reason.as_deref(), 100)?;
    check_length("error", event.error.as_deref(), 1024)?;
    check_length("trace_id", event.trace_id.as_deref(), 128)?;
    let usage = event.usage.unwrap_or_default();
    let counts = [usage.cache_read_tokens, usage.cache_write_tokens, usage.reasoning_tokens, event.duration_ms, event.first_byte_ms];
    check_count("usage", counts.into_iter().flatten().chain([usage.input_tokens, usage.output_tokens]).max())?;
    if let Some(facts) = &event.facts {
        check_length("facts.operation", facts.operation.as_deref(), 256)?;
        check_length("facts.response_id", facts.response_id.as_deref(), 256)?;
    }
    check_items("tool_uses", event.tool_uses.len(), 128)?;
    event.tool_uses.iter().try_for_each(AskedCall::check)?;
    check_items("tool_results_sent", event.tool_results_sent.len(), 1024)?;
    event.tool_results_sent.iter().try_for_each(|id| check_id("tool_results_sent", id))?;
    check_artifacts(&event.artifacts)
});

/// Content that entered the run other than as a tool's result. With `query`, it is a retrieval.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Observe {
    pub source: String,
    pub trust: Trust,
    pub value: Box<RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    /// The ids of the documents that were found.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub documents: Vec<String>,
}

request!(Observe => Recorded, "observe", Run, |input| {
    check_length("source", &*input.source, 256)?;
    check_items("documents", input.documents.len(), 256)?;
    input.documents.iter().try_for_each(|id| check_length("documents", id.as_str(), 512))
});

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct WriteState {
    pub key: String,
    pub value_digest: Hash,
    /// What the client found there before: `null` for nothing, absent if it did not look.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub prev_digest: Option<Option<Hash>>,
}

fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<Hash>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

request!(WriteState => Recorded, "state_write", Run, |write| { check_length("key", &*write.key, 256) });

/// Signs TRAIL entries that no result carries, such as a denial's, or new artifact versions.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Link {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<CallId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub entries: Vec<EntryLink>,
    #[serde(default, skip_serializing_if = "Artifacts::is_empty")]
    pub artifacts: Artifacts,
}

request!(Link => Recorded, "link", Run, |link| {
    check_optional_id("tool_call_id", link.tool_call_id.as_deref())?;
    check_entries(&link.entries)?;
    check_artifacts(&link.artifacts)
});
