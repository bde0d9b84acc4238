//! The walk's side that reads TRAIL logs.

use std::collections::{BTreeSet, HashSet};

use sealtrail_evidence::Hash;
use sealtrail_narrative::Entry;
use sealtrail_protocol::messages::{IdKind, Key};
use sealtrail_trail::{Filter, Id, Paging};
use serde_json::json;

use super::Error;
use super::touch::{Wanted, is_prefix, plain};
use super::walk::Walk;

const MOST_ENTRIES: usize = 5000;
const MOST_ENTRIES_OF_A_PREFIX: usize = 1000;
const LONGEST_CHAIN_OF_CAUSES: usize = 32;

impl Walk<'_> {
    /// The kinds of id that the logs know this as. Its entries join the story.
    pub fn identify_in_logs(&mut self, id: &str) -> Result<Vec<Key>, Error> {
        let mut keys = [IdKind::Content, IdKind::Trace, IdKind::Entry].map(|kind| kind.of(id)).to_vec();
        self.search_logs(&keys)?;
        keys.retain(|key| {
            let wanted = Wanted::from_iter([key.clone()]);
            self.entries.iter().any(|entry| wanted.touches(entry))
        });
        Ok(keys)
    }

    pub fn search_logs(&mut self, keys: &[Key]) -> Result<(), Error> {
        let mut ids = Vec::new();
        for key in keys {
            match key.kind {
                _ if is_prefix(key) => ids.extend(self.content_under(&key.id)?),
                IdKind::Content => ids.push(Id::Content(key.id.clone())),
                IdKind::Trace => ids.push(Id::Trace(plain(key).id)),
                IdKind::Entry => ids.push(Id::Entry(key.id.clone())),
                _ => {}
            }
        }
        self.widen(ids).map(drop)
    }

    /// Adds each entry's cause. Where no trace holds a pipeline together, it also adds what an entry caused.
    pub fn follow_causes(&mut self) -> Result<(), Error> {
        for _ in 0..LONGEST_CHAIN_OF_CAUSES {
            let known: BTreeSet<_> = self.entries.iter().filter_map(|entry| entry.text("entry_id")).collect();
            let causes = self.entries.iter().filter_map(|entry| entry.text("caused_by"));
            let causes = causes.filter(|cause| !known.contains(cause)).map(|cause| Id::Entry(cause.to_owned()));
            let untraced = self.entries.iter().filter(|entry| entry.text("trace_id").is_none());
            let effects = untraced.filter_map(|entry| Some(Id::CausedBy(entry.text("entry_id")?.to_owned())));
            if !self.widen(causes.chain(effects).collect())? {
                return Ok(());
            }
        }
        self.cut.insert(format!("Causes were followed for only {LONGEST_CHAIN_OF_CAUSES} steps."));
        Ok(())
    }

    /// The content whose entries are all in the story.
    pub fn content_read(&self) -> BTreeSet<String> {
        self.searched.iter().filter_map(|id| if let Id::Content(id) = id { Some(id.clone()) } else { None }).collect()
    }

    fn content_under(&mut self, prefix: &str) -> Result<Vec<Id>, Error> {
        let filter = Filter { content_id: Some(prefix.to_owned()), ..Filter::default() };
        let page = self.sources.logs.get(&filter, Paging::newest(MOST_ENTRIES_OF_A_PREFIX))?;
        if page.total > page.entries.len() as u64 {
            self.cut.insert(format!("Only the content of its newest {MOST_ENTRIES_OF_A_PREFIX} entries was followed."));
        }
        Ok(page.entries.into_iter().map(|entry| Id::Content(entry.content_id)).collect())
    }

    /// Searches for these ids and the earlier ones together, so that entries of one instant keep their log's order.
    /// Gives whether the story grew.
    fn widen(&mut self, more: Vec<Id>) -> Result<bool, Error> {
        let ids: HashSet<_> = self.searched.iter().cloned().chain(more).collect();
        if ids.len() == self.searched.len() {
            return Ok(false);
        }
        let page = self.sources.logs.find(ids.iter().cloned().collect(), MOST_ENTRIES)?;
        let (had, is_all) = (self.entries.len(), page.total == page.entries.len() as u64);
        // The newest entries of a huge trace must not push out those that were asked about.
        if is_all || had == 0 {
            self.entries = page.entries.iter().rev().map(story_entry).collect();
        }
        match is_all {
            true => self.searched = ids,
            false => {
                _ = self.cut.insert(format!(
                    "It reaches more than {MOST_ENTRIES} entries. `sealtrail trail get` can list them."
                ))
            }
        }
        Ok(self.entries.len() > had)
    }
}

/// A logged entry as a story sees it.
pub fn story_entry(logged: &sealtrail_trail::Entry) -> Entry {
    let essentials =
        || json!({ "timestamp": logged.timestamp, "content_id": logged.content_id, "action": logged.action });
    let json = serde_json::from_str(&logged.json()).unwrap_or_else(|_| essentials());
    // By convention a log is SERVER/data/trail.jsonl.
    let folder = || {
        logged.log.iter().rev().skip(1).find(|name| *name != "data").unwrap_or_default().to_string_lossy().into_owned()
    };
    Entry::new(
        json,
        logged.time.unwrap_or_default(),
        logged.server.clone().unwrap_or_else(folder),
        Hash::of(logged.line()),
    )
}
