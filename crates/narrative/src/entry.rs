//! A TRAIL entry as a story sees it: the JSON as it was logged, and whether a signed record vouches for it.

use jiff::Timestamp;
use sealtrail_evidence::Hash;
use sealtrail_evidence::event::DecisionId;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::Tone;

#[derive(Clone, Debug)]
pub struct Entry {
    pub json: Value,
    pub at: Timestamp,
    /// The entry's `server`, else a name for its log.
    pub server: String,
    /// Of the line as it is now.
    pub digest: Hash,
    pub basis: Basis,
    /// The call whose signed record names this entry.
    pub call: Option<DecisionId>,
}

/// What a statement rests on.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Signed,
    /// Only a log says so, and anyone who can write the file could have.
    Reported,
    /// A signed record names the entry, with another digest.
    Altered,
}

impl Entry {
    pub fn new(json: Value, at: Timestamp, server: String, digest: Hash) -> Self {
        Self { json, at, server, digest, basis: Basis::Reported, call: None }
    }

    pub fn content_id(&self) -> &str {
        self.text("content_id").unwrap_or_default()
    }

    pub fn action(&self) -> &str {
        self.text("action").unwrap_or_default()
    }

    pub fn text(&self, field: &str) -> Option<&str> {
        self.json[field].as_str()
    }

    pub fn details(&self) -> &Value {
        &self.json["details"]
    }

    /// The run that the entry says it was written in.
    pub fn run_id(&self) -> Option<&str> {
        self.details()["sealtrail"]["run_id"].as_str()
    }

    pub fn decision_id(&self) -> Option<&str> {
        self.details()["sealtrail"]["decision_id"].as_str()
    }

    /// Whether it records that a check or a person turned the content down.
    pub fn is_refusal(&self) -> bool {
        let details = self.details();
        details["passed"] == false || details["result"] == "reject" || details["decision"] == "reject"
    }

    pub fn tone(&self) -> Tone {
        match self.action() {
            "posted" | "delivered" => Tone::Good,
            "failed" => Tone::Bad,
            _ if self.is_refusal() => Tone::Bad,
            "retrying" | "skipped" | "expired" => Tone::Notice,
            _ => Tone::Plain,
        }
    }

    /// `rate_limit: Too many requests`, or whichever part of that there is.
    pub fn error(&self) -> Option<String> {
        let error = &self.details()["error"];
        let parts: Vec<_> = [error, &error["type"], &error["message"]].into_iter().filter_map(Value::as_str).collect();
        (!parts.is_empty()).then(|| parts.join(": "))
    }
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}
