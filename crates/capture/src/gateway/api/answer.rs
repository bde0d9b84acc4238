//! What a provider answered, whichever API it spoke.

use sealtrail_evidence::Hash;
use sealtrail_evidence::event::Usage;
use serde_json::Value;

use super::{Call, LONGEST_TEXT, clip};

/// Far more than a model asks for. It bounds the search for the call that a fragment belongs to.
const MOST_CALLS: usize = 4096;

#[derive(Debug, Default)]
pub struct Answer {
    pub id: Option<String>,
    pub model: Option<String>,
    pub stop_reason: Option<String>,
    /// `None` where the provider gave none, which is not the same as zero.
    pub usage: Option<Usage>,
    pub calls: Vec<Call>,
    /// Its beginning.
    pub text: String,
    /// Of the body, or of a stream's data with a line for each event.
    pub digest: Option<Hash>,
    /// The first thing that went wrong, in words that quote no content.
    pub problem: Option<String>,
    /// The provider's own words, which may quote the request.
    pub error_message: Option<String>,
    /// The stream ended before the model did.
    pub is_cut_short: bool,
    pub(super) has_last_event: bool,
}

impl Answer {
    /// Azure begins a stream with a chunk whose id and model are empty.
    pub(super) fn identify(&mut self, id: Option<String>, model: Option<String>) {
        self.id = self.id.take().or(id.filter(|id| !id.is_empty()));
        self.model = model.filter(|model| !model.is_empty()).or(self.model.take());
    }

    pub(super) fn stop(&mut self, reason: Option<String>) {
        self.stop_reason = reason.filter(|reason| !reason.is_empty()).or(self.stop_reason.take());
    }

    pub(super) fn say(&mut self, text: Option<String>) {
        let text = text.unwrap_or_default();
        if self.text.len() < LONGEST_TEXT {
            self.text.push_str(&text[..text.ceil_char_boundary(LONGEST_TEXT - self.text.len())]);
        }
    }

    pub(super) fn ask(&mut self, call: Call) -> Option<&mut Call> {
        if self.calls.len() >= MOST_CALLS {
            self.complain(format!("the model asked for over {MOST_CALLS} calls, and the rest are not recorded"));
            return None;
        }
        Some(self.calls.push_mut(call))
    }

    /// The newest call at this position of the answer.
    pub(super) fn call_at(&mut self, index: Option<u64>) -> Option<&mut Call> {
        self.calls.iter_mut().rfind(|call| call.index == index)
    }

    /// Takes an error object, or the bare text that some servers send.
    pub(super) fn fail(&mut self, error: &Value) {
        let kind = ["code", "type"].into_iter().find_map(|name| error[name].as_str());
        self.complain(format!("the provider reported {}", kind.map_or("an error".into(), |kind| clip(kind, 100))));
        self.error_message = error["message"].as_str().or(error.as_str()).map(|message| clip(message, LONGEST_TEXT));
    }

    pub(super) fn complain(&mut self, problem: String) {
        self.problem.get_or_insert(problem);
    }
}
