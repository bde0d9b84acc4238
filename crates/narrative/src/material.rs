//! What a story is built from.

use std::collections::{BTreeMap, BTreeSet};

use sealtrail_evidence::event::Event;
use serde::Serialize;

use crate::{Entry, Run};

#[derive(Debug, Default)]
pub struct Material {
    pub subject: Subject,
    pub runs: Vec<Run>,
    pub entries: Vec<Entry>,
    /// The content whose entries were all read. A signed entry of theirs that is absent has left its log.
    pub content_read: BTreeSet<String>,
    /// Each bound at which the fetching stopped, in words.
    pub cut: BTreeSet<String>,
}

/// The id that was asked about.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Subject {
    /// `run`, `content`, `idempotency key` and so on.
    pub kind: String,
    pub id: String,
}

#[derive(Debug)]
pub struct Record {
    pub event: Event,
    /// The redacted arguments, result or input as JSON text, if the content store still has them.
    pub content: Option<String>,
    pub idempotency_key: Option<String>,
}

impl Material {
    /// Signed events alone, such as a bundle's, in the order of the log.
    pub fn from_events(subject: Subject, events: impl IntoIterator<Item = Event>) -> Self {
        let mut runs = BTreeMap::<_, Vec<_>>::new();
        for event in events {
            let run = runs.entry((event.tenant.clone(), event.run_id.clone())).or_default();
            run.push(Record { event, content: None, idempotency_key: None });
        }
        Self {
            subject,
            runs: runs.values().filter_map(|records| Run::from_records(records)).collect(),
            ..Self::default()
        }
    }
}
