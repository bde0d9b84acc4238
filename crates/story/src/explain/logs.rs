//! The walk's side that reads TRAIL logs.

use std::collections::BTreeSet;

use sealtrail_evidence::Hash;
use sealtrail_narrative::Entry;
use sealtrail_protocol::messages::{IdKind, Key};
use sealtrail_trail::{Filter, Id, Page, Paging};
use serde_json::json;

use super::Error;
use super::touch::{Wanted, is_prefix};
use super::walk::Walk;

const MOST_ENTRIES: usize = 5000;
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
        let new: Vec<_> = keys.iter().filter(|key| self.searched.insert(key)).collect();
        for prefix in new.iter().filter(|key| is_prefix(key)) {
            let filter = Filter { content_id: Some(prefix.id.clone()), ..Filter::default() };
            self.add(self.sources.logs.get(&filter, Paging::newest(MOST_ENTRIES))?);
        }
        let ids = new.iter().filter_map(|key| match key.kind {
            IdKind::Content => Some(Id::Content(key.id.clone())),
            IdKind::Trace => Some(Id::Trace(key.id.clone())),
            IdKind::Entry => Some(Id::Entry(key.id.clone())),
            _ => None,
        });
        if self.add(self.sources.logs.find(ids.collect(), MOST_ENTRIES)?) {
            let content = new.iter().filter(|key| key.kind == IdKind::Content);
            self.content_read.extend(content.map(|key| key.id.clone()));
        }
        Ok(())
    }

    /// Adds each entry's cause. Where no trace holds a pipeline together, it also adds what an entry caused.
    pub fn follow_causes(&mut self) -> Result<(), Error> {
        let mut asked = std::collections::HashSet::new();
        for _ in 0..LONGEST_CHAIN_OF_CAUSES {
            let known: BTreeSet<_> = self.entries.iter().filter_map(|entry| entry.text("entry_id")).collect();
            let causes = self.entries.iter().filter_map(|entry| entry.text("caused_by"));
            let causes = causes.filter(|cause| !known.contains(cause)).map(|cause| Id::Entry(cause.to_owned()));
            let untraced = self.entries.iter().filter(|entry| entry.text("trace_id").is_none());
            let effects = untraced.filter_map(|entry| Some(Id::CausedBy(entry.text("entry_id")?.to_owned())));
            let ids: Vec<_> = causes.chain(effects).filter(|id| asked.insert(id.clone())).collect();
            if ids.is_empty() {
                return Ok(());
            }
            self.add(self.sources.logs.find(ids, MOST_ENTRIES)?);
        }
        self.cut.insert(format!("Causes were followed for only {LONGEST_CHAIN_OF_CAUSES} steps."));
        Ok(())
    }

    /// Whether every entry that matched is now in the story.
    fn add(&mut self, page: Page) -> bool {
        let is_all = page.total == page.entries.len() as u64;
        // Two equal lines on one page are two entries. A line from an earlier page is the same one again.
        let known: BTreeSet<_> = self.entries.iter().map(|entry| (entry.digest, entry.server.clone())).collect();
        let found = page.entries.iter().map(entry);
        let mut new: Vec<_> = found.filter(|entry| !known.contains(&(entry.digest, entry.server.clone()))).collect();
        let room = MOST_ENTRIES - self.entries.len();
        let is_all = is_all && new.len() <= room;
        if !is_all {
            self.cut.insert(format!("It has more than {MOST_ENTRIES} entries. `sealtrail trail get` can list them."));
        }
        new.truncate(room);
        self.entries.extend(new.into_iter().rev());
        is_all
    }
}

fn entry(logged: &sealtrail_trail::Entry) -> Entry {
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
