//! What a caller wants from sound records: disclosed content checked against them, and their events kept.

use std::collections::BTreeMap;

use super::Topic;
use super::findings::{Findings, counted};
use super::record::Record;
use crate::disclosure::{Disclosure, Field, Item};
use crate::event::Event;

pub(super) struct Content<'a> {
    disclosure: Option<&'a Disclosure>,
    /// By `seq`, the items whose record has not come yet.
    waiting: BTreeMap<u64, Vec<&'a Item>>,
    pub events: Option<Vec<Event>>,
}

impl<'a> Content<'a> {
    pub fn new(disclosure: Option<&'a Disclosure>, keep_events: bool) -> Self {
        let mut waiting: BTreeMap<_, Vec<_>> = BTreeMap::new();
        disclosure.iter().flat_map(|file| &file.items).for_each(|item| waiting.entry(item.seq).or_default().push(item));
        Self { disclosure, waiting, events: keep_events.then(Vec::new) }
    }

    pub fn see(&mut self, record: &Record<'_>, findings: &mut Findings) {
        if self.waiting.remove(&record.position.seq).is_some_and(|items| !items.iter().all(|item| opens(item, record)))
        {
            findings.about(record, Topic::Disclosure, "the content and salt do not give this record's commitment");
        }
        if let Some(events) = &mut self.events {
            match serde_json::from_str(record.event.text()) {
                Ok(event) => events.push(event),
                Err(error) => {
                    findings.about(record, Topic::NotInterpreted, format_args!("it is left out of the story: {error}"))
                }
            }
        }
    }

    pub fn finish(&self, findings: &mut Findings) {
        for seq in self.waiting.keys() {
            findings.add(Topic::Disclosure, format_args!("the bundle's runs hold no record seq {seq}"));
        }
        if let Some(Disclosure { items }) = self.disclosure {
            findings.pass(
                Topic::Disclosure,
                format_args!("{}, each as its record commits to it", counted(items.len(), "item")),
            );
        }
    }
}

fn opens(item: &Item, record: &Record<'_>) -> bool {
    let committed = match (item.field, record.kind) {
        (Field::Args, "policy.decision") if record.data.get("args_commitment").exists() => {
            record.data.get("args_commitment")
        }
        (Field::Args, "policy.decision") => record.event.get("args_commitment"),
        (Field::RedactedArgs, "policy.decision") => record.facts().get("redacted_args"),
        (Field::Output, "tool.result" | "input.observed") => record.data.get("output").get("hash"),
        (Field::Output, "model.exchange") => record.data.get("content_digest"),
        _ => return false,
    };
    committed.text().parse().is_ok_and(|committed| item.commitment(record.field("tool")) == Some(committed))
}
