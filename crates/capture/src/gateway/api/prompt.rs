//! What a request says: its model, its system prompt and tools, and the tool results that it hands back.

use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{Artifacts, CallId};
use sealtrail_evidence::json::{Mode, canonicalize};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Api, LONGEST_TEXT, clip, text_of};

pub const ARTIFACTS: [&str; 3] = ["model", "prompt", "tools"];
/// The format's limit.
const MOST_RESULTS: usize = 1024;

#[derive(Default)]
pub struct Prompt {
    pub model: Option<String>,
    pub streamed: bool,
    /// `None` where the request says nothing of them, as one for embeddings.
    pub artifacts: Option<Artifacts>,
    /// Those since the model last spoke.
    pub results_sent: Vec<CallId>,
    pub last_message: Option<String>,
}

/// The members of every API. Content is skipped, not decoded, since a history can be megabytes long.
#[derive(Deserialize)]
struct Request<'a> {
    model: Option<String>,
    stream: Option<bool>,
    #[serde(borrow)]
    messages: Option<Vec<Message<'a>>>,
    input: Option<&'a RawValue>,
    system: Option<&'a RawValue>,
    instructions: Option<&'a RawValue>,
    tools: Option<&'a RawValue>,
    functions: Option<&'a RawValue>,
}

/// A message, or an item of the Responses API.
#[derive(Deserialize)]
struct Message<'a> {
    role: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(alias = "tool_call_id")]
    call_id: Option<String>,
}

#[derive(Deserialize)]
struct Block {
    tool_use_id: Option<String>,
}

impl Prompt {
    pub fn read(api: Api, json: &[u8]) -> Option<Self> {
        let mut request: Request = serde_json::from_slice(json).ok()?;
        let model = request.model.take().filter(|model| !model.is_empty());
        if api == Api::Embeddings {
            return Some(Self { model, ..Self::default() });
        }
        let messages = request.messages.take().or_else(|| serde_json::from_str(request.input?.get()).ok());
        let messages = messages.unwrap_or_default();
        let versions = [model.as_deref().map(|model| clip(model, 128)), request.prompt(&messages), request.tools()];
        let artifacts = ARTIFACTS.into_iter().zip(versions).filter_map(|(name, version)| Some((name.into(), version?)));
        let news = &messages[messages.iter().rposition(Message::is_from_model).map_or(0, |last| last + 1)..];
        let results = news.iter().flat_map(|message| message.results(api)).take(MOST_RESULTS);
        let last = messages.last().map_or(request.input, |last| last.content);
        Some(Self {
            artifacts: Some(artifacts.collect()),
            results_sent: results.map(|id| CallId::from_foreign(&id)).collect(),
            last_message: last.and_then(text_of).map(|text| clip(&text, LONGEST_TEXT)),
            streamed: request.stream.unwrap_or_default(),
            model,
        })
    }
}

impl Request<'_> {
    /// Of the text alone, so that it is the same in every API, and equals the digest of a file with that text.
    fn prompt(&self, messages: &[Message]) -> Option<String> {
        let is_system = |message: &&Message| matches!(message.role.as_deref(), Some("system" | "developer"));
        let inline = messages.iter().filter(is_system).map(|message| message.content);
        let texts: Vec<_> =
            [self.system, self.instructions].into_iter().chain(inline).flatten().filter_map(text_of).collect();
        (!texts.is_empty()).then(|| Hash::of(texts.join("\n").as_bytes()).to_string())
    }

    fn tools(&self) -> Option<String> {
        let written = self.tools.or(self.functions)?.get().as_bytes();
        let canonical = canonicalize(written, Mode::Lossless);
        let json = canonical.as_deref().unwrap_or(written);
        (json != b"[]").then(|| Hash::of(json).to_string())
    }
}

impl Message<'_> {
    fn is_from_model(&self) -> bool {
        self.role.as_deref() == Some("assistant") || self.kind.as_ref().is_some_and(|kind| kind.ends_with("_call"))
    }

    fn results(&self, api: Api) -> Vec<String> {
        let blocks = self.content.filter(|_| api == Api::Messages);
        let blocks: Vec<Block> = blocks.and_then(|blocks| serde_json::from_str(blocks.get()).ok()).unwrap_or_default();
        blocks.into_iter().filter_map(|block| block.tool_use_id).chain(self.call_id.clone()).collect()
    }
}
