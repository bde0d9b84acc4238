//! A validated draft, spelled out as JSON but for its time.

use std::fmt::Write;

use serde_json::Value;
use uuid::Uuid;

use super::details::{self, quote};
use super::{Draft, MAX_LINE_BYTES, Settings};
use crate::{Entry, Invalid};

/// The bytes of a line that `fields` lacks: the version, the time, the closing brace and the newline.
const FRAME_BYTES: usize = r#"{"version":2,"timestamp":"2026-04-05T14:07:00.123Z"}"#.len() + 1;

pub struct Pending {
    /// The entry id, if the caller chose it. Only then can this be a retry.
    pub given_id: Option<String>,
    pub warnings: Vec<String>,
    content_id: String,
    action: String,
    fields: String,
}

impl Pending {
    pub fn new(draft: Draft, server: &str, settings: &Settings) -> Result<Self, Invalid> {
        let mut warnings = draft.validate()?;
        let entry_id = draft.entry_id.clone().unwrap_or_else(|| Uuid::now_v7().to_string());
        let texts = [
            ("content_id", Some(&*draft.content_id)),
            ("action", Some(&draft.action)),
            ("requester", Some(&draft.requester)),
            ("server", Some(draft.server.as_deref().unwrap_or(server))),
            ("trace_id", draft.trace_id.as_deref()),
            ("entry_id", Some(&entry_id)),
            ("caused_by", draft.caused_by.as_deref()),
        ];
        let mut fields = String::with_capacity(512);
        for (name, text) in texts.into_iter().filter_map(|(name, text)| Some((name, text?))) {
            add(&mut fields, name, &quote(text));
        }
        if !draft.tags.is_empty() {
            add(&mut fields, "tags", &Value::from(&draft.tags[..]).to_string());
        }
        if let Some(json) = draft.details_json() {
            let room = MAX_LINE_BYTES - FRAME_BYTES - fields.len() - r#","details":"#.len();
            add(&mut fields, "details", &details::prepare(json, &settings.redact_fields, room, &mut warnings));
        }
        Ok(Self { given_id: draft.entry_id, warnings, content_id: draft.content_id, action: draft.action, fields })
    }

    /// Without the newline.
    pub fn line(&self, timestamp: &str) -> String {
        [r#"{"version":2,"timestamp":""#, timestamp, "\"", &self.fields, "}"].concat()
    }

    /// An id that is reused for something else is no retry, and to drop that entry would lose it.
    pub fn check_retry_of(&self, stored: &Entry) -> Result<(), Invalid> {
        if stored.content_id == self.content_id && stored.action == self.action {
            return Ok(());
        }
        let problem = format!("already names `{}` of `{}`; give a new one", stored.action, stored.content_id);
        Err(Invalid::new("entry_id", problem, Uuid::now_v7().to_string()))
    }
}

fn add(fields: &mut String, name: &str, json: &str) {
    let _ = write!(fields, r#","{name}":{json}"#);
}
