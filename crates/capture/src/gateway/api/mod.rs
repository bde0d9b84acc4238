//! Reads a copy of each request and answer, in the APIs that the gateway understands.

mod answer;
mod call;
mod chat;
mod messages;
mod prompt;
mod reader;
mod responses;
#[cfg(test)]
mod tests;
mod usage;

use hyper::Method;
use sealtrail_text::mend_surrogates;
use serde::Deserialize;
use serde_json::value::RawValue;

pub use self::answer::Answer;
pub use self::call::{Call, KeptCall};
pub use self::prompt::{ARTIFACTS, Prompt};
pub use self::reader::Reader;
use super::provider::Provider;

/// How much the content store keeps of a message or an answer's text, in bytes.
const LONGEST_TEXT: usize = 8 << 10;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Api {
    Chat,
    Responses,
    Embeddings,
    Messages,
}

impl Api {
    /// By the end of the path, since compatible servers begin theirs as they like.
    pub fn of(method: &Method, path: &str) -> Option<Self> {
        const ENDINGS: [(&str, Api); 4] = [
            ("/chat/completions", Api::Chat),
            ("/responses", Api::Responses),
            ("/embeddings", Api::Embeddings),
            ("/v1/messages", Api::Messages),
        ];
        let found = ENDINGS.into_iter().find(|(ending, _)| path.trim_end_matches('/').ends_with(ending));
        found.filter(|_| method == Method::POST).map(|(_, api)| api)
    }

    pub fn provider(self) -> Provider {
        if self == Self::Messages { Provider::Anthropic } else { Provider::OpenAi }
    }

    /// As OpenTelemetry names it.
    pub fn operation(self) -> String {
        if self == Self::Embeddings { "embeddings" } else { "chat" }.to_owned()
    }
}

/// The first bytes, up to a whole character.
pub fn clip(text: &str, longest: usize) -> String {
    text[..text.floor_char_boundary(longest)].to_owned()
}

fn string(json: &RawValue) -> Option<String> {
    serde_json::from_slice(&mend_surrogates(json.get().as_bytes())).ok()
}

/// Every API gives content either as a string or as parts, of which some have text.
fn text_of(content: &RawValue) -> Option<String> {
    #[derive(Deserialize)]
    struct Part<'a> {
        #[serde(borrow)]
        text: Option<&'a RawValue>,
    }
    if content.get().starts_with('"') {
        return string(content);
    }
    let parts: Vec<Part> = serde_json::from_str(content.get()).ok()?;
    let texts: Vec<_> = parts.into_iter().filter_map(|part| string(part.text?)).collect();
    (!texts.is_empty()).then(|| texts.join("\n"))
}
