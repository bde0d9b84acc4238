//! An entry as a log holds it.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use sealtrail_text::mend_surrogates;
use serde::{Serialize, Serializer, ser};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::line::{self, Fields};
use crate::time;

/// The specification's standard actions.
pub const ACTIONS: [&str; 15] = [
    "fetched",
    "selected",
    "posted",
    "failed",
    "skipped",
    "retrying",
    "transformed",
    "moderated",
    "expired",
    "delivered",
    "delegated",
    "received",
    "evaluated",
    "guarded",
    "acknowledged",
];

/// One line of a log. It serializes to JSON as it was written, unknown fields included.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The protocol's version, which is 2 unless a later writer wrote it.
    pub version: Option<u64>,
    /// The time as the log spells it.
    pub timestamp: String,
    /// The instant, unless the timestamp is missing or unreadable.
    pub time: Option<Timestamp>,
    /// The content that this is about.
    pub content_id: String,
    /// What happened to it.
    pub action: String,
    /// The workflow or person that asked. Empty if the line names none.
    pub requester: String,
    /// The server that wrote the entry.
    pub server: Option<String>,
    /// The pipeline run.
    pub trace_id: Option<String>,
    /// The entry's own id.
    pub entry_id: Option<String>,
    /// The `entry_id` of the entry that led to this one.
    pub caused_by: Option<String>,
    /// Free labels.
    pub tags: Vec<String>,
    /// The log that holds it: the active file's path, even if the entry is in a rotated one.
    pub log: Arc<Path>,
    line: String,
}

impl Entry {
    /// Reads one line of `log`. A JSON object with a `content_id` and an `action` is an entry.
    pub fn parse(line: &[u8], log: Arc<Path>) -> Option<Self> {
        let fields = Fields::parse(line).ok()?;
        Some(Self {
            version: fields.version.parse().ok(),
            time: time::from_nanos(fields.time()),
            tags: line::strings(fields.tags).into_iter().map(Cow::into_owned).collect(),
            timestamp: fields.timestamp.into_owned(),
            content_id: fields.content_id.into_owned(),
            action: fields.action.into_owned(),
            requester: fields.requester.into_owned(),
            server: present(fields.server),
            trace_id: present(fields.trace_id),
            entry_id: present(fields.entry_id),
            caused_by: present(fields.caused_by),
            line: fields.line.to_owned(),
            log,
        })
    }

    /// The exact bytes of the line, without a byte order mark or line ending.
    pub fn line(&self) -> &[u8] {
        self.line.as_bytes()
    }

    /// The line with any half of a surrogate pair replaced, so that strict JSON readers take it.
    pub fn json(&self) -> Cow<'_, str> {
        match mend_surrogates(self.line()) {
            Cow::Borrowed(_) => Cow::Borrowed(&self.line),
            Cow::Owned(mended) => Cow::Owned(String::from_utf8_lossy(&mended).into_owned()),
        }
    }

    /// Where a post went. Two posts of one content with the same destination are duplicates.
    pub fn destination(&self) -> String {
        Fields::parse(self.line()).map(|fields| crate::check::destination(&fields, &self.log)).unwrap_or_default()
    }

    /// Parses `details`, which is empty if the entry has none.
    pub fn details(&self) -> Map<String, Value> {
        Fields::parse(self.line()).map(|fields| fields.detail_map()).unwrap_or_default()
    }
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(&self.json()).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

fn present(text: Cow<str>) -> Option<String> {
    (!text.is_empty()).then(|| text.into_owned())
}
