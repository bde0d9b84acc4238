//! TRAIL entries as spans, by the specification's field, kind and status mappings.

use std::collections::{HashMap, HashSet};

use sealtrail_text::redact_json;
use sealtrail_trail::{Entry, Id, Reader, Result};
use serde_json::Value;

use super::ids::{self, TraceId};
use super::otlp::{Attribute, Kind, Span, Status};

/// How far up a chain of causes an entry without a trace id looks for one.
const LONGEST_CHAIN: usize = 64;

pub struct Spans<'a> {
    pub reader: &'a Reader,
    /// Runs are exported too, so an entry with no cause can hang from the call that wrote it.
    pub has_calls: bool,
}

impl<'a> Spans<'a> {
    /// Each span with the name of its service. An entry with no readable time has none.
    pub fn of(&self, entries: &[Entry]) -> Result<Vec<(String, Span)>> {
        let causes = self.causes(entries)?;
        let span_of = |entry| Some((service(entry), span(entry, trace_of(entry, &causes), self.has_calls)?));
        Ok(entries.iter().filter_map(span_of).collect())
    }

    /// The traces of those of these entries that the logs hold.
    pub fn traces_of(&self, entry_ids: impl Iterator<Item = String>) -> Result<HashMap<String, TraceId>> {
        let entries = self.reader.find(entry_ids.map(Id::Entry).collect(), 0)?.entries;
        let causes = self.causes(&entries)?;
        Ok(entries.iter().filter_map(|entry| Some((entry.entry_id.clone()?, trace_of(entry, &causes)))).collect())
    }

    /// The ancestors of the entries without a trace id, by entry id.
    fn causes(&self, entries: &[Entry]) -> Result<HashMap<String, Entry>> {
        let cause_of = |entry: &Entry| entry.caused_by.clone().filter(|_| entry.trace_id.is_none());
        let (mut causes, mut wanted) = (HashMap::new(), entries.iter().filter_map(cause_of).collect::<HashSet<_>>());
        for _ in 0..LONGEST_CHAIN {
            let found = self.reader.find(wanted.into_iter().map(Id::Entry).collect(), 0)?.entries;
            wanted = found.iter().filter_map(cause_of).collect();
            causes.extend(found.into_iter().filter_map(|entry| Some((entry.entry_id.clone()?, entry))));
            wanted.retain(|id| !causes.contains_key(id));
        }
        Ok(causes)
    }
}

/// A tree must lie in one trace. So an entry without one takes its nearest cause's,
/// or else its first cause's run or content id.
fn trace_of<'a>(entry: &'a Entry, causes: &'a HashMap<String, Entry>) -> TraceId {
    let cause = |entry: &&Entry| causes.get(entry.caused_by.as_ref().filter(|_| entry.trace_id.is_none())?);
    let top = std::iter::successors(Some(entry), cause).take(LONGEST_CHAIN + 1).last().unwrap_or(entry);
    let run = || Value::from(top.details())["sealtrail"]["run_id"].as_str().map(ids::trace);
    top.trace_id.as_deref().map(ids::trace).or_else(run).unwrap_or_else(|| ids::trace(&top.content_id))
}

fn span(entry: &Entry, trace_id: TraceId, has_calls: bool) -> Option<Span> {
    let start = u64::try_from(entry.time?.as_nanosecond()).ok()?;
    // Another writer may have logged a secret, and a backend is one more place to leak it to.
    let line = entry.json();
    let redacted = Entry::parse(redact_json(&line).text.as_bytes(), entry.log.clone())?;
    let details = Value::from(redacted.details());
    let duration = details["duration_ms"].as_f64().map_or(0, |millis| (millis * 1e6) as u64);
    let failure = failure(&entry.action, &details);
    let call = details["sealtrail"]["decision_id"].as_str().filter(|_| has_calls);
    let parent = entry.caused_by.as_deref().or(call).map(ids::span);

    let mut attributes = attributes(&redacted);
    attributes.extend(failure.map(|(kind, _)| Attribute::new("error.type", kind)));
    let status = failure.map_or_else(Status::ok, |(_, message)| Status::error(message));
    Attribute::flatten("trail.details", details, &mut attributes);
    Some(Span {
        trace_id: trace_id.into(),
        span_id: ids::span(entry.entry_id.as_deref().unwrap_or(&line)).into(),
        parent_span_id: parent.map(Vec::from).unwrap_or_default(),
        name: redacted.action,
        kind: kind(&entry.action) as i32,
        start_time_unix_nano: start,
        end_time_unix_nano: start.saturating_add(duration),
        attributes,
        status,
    })
}

fn attributes(entry: &Entry) -> Vec<Attribute> {
    let texts = [
        ("trail.content_id", Some(&entry.content_id)),
        ("trail.requester", Some(&entry.requester)),
        ("trail.trace_id", entry.trace_id.as_ref()),
        ("trail.entry_id", entry.entry_id.as_ref()),
        ("trail.caused_by", entry.caused_by.as_ref()),
    ];
    let tags = (!entry.tags.is_empty()).then(|| Attribute::new("trail.tags", &entry.tags[..]));
    texts.into_iter().filter_map(|(key, text)| Some(Attribute::new(key, text?.as_str()))).chain(tags).collect()
}

fn kind(action: &str) -> Kind {
    match action {
        "fetched" | "selected" | "failed" => Kind::Client,
        "posted" | "delivered" | "delegated" => Kind::Producer,
        "received" => Kind::Consumer,
        _ => Kind::Internal,
    }
}

/// The error's type and message, if the entry is one.
fn failure<'a>(action: &str, details: &'a Value) -> Option<(&'a str, &'a str)> {
    let error = &details["error"];
    match action {
        "failed" => Some((
            error["type"].as_str().unwrap_or("unknown"),
            error["message"].as_str().or(error.as_str()).unwrap_or(""),
        )),
        "guarded" if details["passed"] == false => {
            Some(("guardrail_blocked", details["reason"].as_str().unwrap_or("")))
        }
        _ => None,
    }
}

/// An entry that names no server is from the one whose folder holds its log: `SERVER/data/trail.jsonl`.
fn service(entry: &Entry) -> String {
    let folder = || entry.log.ancestors().skip(1).filter_map(|folder| folder.file_name()).find(|name| *name != "data");
    entry
        .server
        .clone()
        .or_else(|| Some(folder()?.to_string_lossy().into()))
        .unwrap_or_else(|| "unknown_service".into())
}
