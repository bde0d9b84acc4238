//! The bounded walk from one id to its whole story.
//!
//! It takes the calls and entries that touch the id, then their content and traces, then their runs' families.
//! It never goes on through the other content of a run or a trace.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use sealtrail_narrative::{Entry, Material, Story, Subject};
use sealtrail_protocol::messages::{IdKind, Key};
use sealtrail_trail::Id;

use super::signed::{Extent, Fetched, RunName};
use super::touch::{self, Wanted};
use super::{Error, Sources};

const MOST_IDS_FOLLOWED: usize = 1000;

pub struct Walk<'a> {
    pub sources: Sources<'a>,
    /// Narrows the signed runs further than the sources do.
    pub tenant: Option<String>,
    pub runs: BTreeMap<RunName, Fetched>,
    pub entries: Vec<Entry>,
    /// The ids that the signer was asked about, and those that the logs were searched for.
    pub followed: Wanted,
    pub searched: HashSet<Id>,
    pub cut: BTreeSet<String>,
}

impl<'a> Walk<'a> {
    pub fn new(sources: Sources<'a>) -> Self {
        let (runs, entries, followed, searched, cut) = Default::default();
        Self { sources, tenant: sources.own_tenant(), runs, entries, followed, searched, cut }
    }

    pub fn keep_to(&mut self, tenant: &str) {
        self.tenant = Some(tenant.to_owned());
    }

    pub fn story(mut self, subject: Subject, start: &Key) -> Result<Story, Error> {
        self.search_logs(std::slice::from_ref(start))?;
        let matched = self.follow(std::slice::from_ref(start))?;
        self.read_whole_runs(start)?;
        self.pair_asks_with_calls()?;
        let near = self.ids_of(&self.names_of(start, &matched), true);
        self.take(&near)?;

        // One piece of content has one story, whichever of its ids is asked for: it holds all of its traces.
        let content: Wanted = near.iter().filter(|key| key.kind == IdKind::Content).cloned().collect();
        if content.len() == 1 {
            let mut further = self.ids_of(&content, false);
            further.retain(|key| key.kind != IdKind::Content);
            self.take(&further)?;
        }
        self.follow_causes()?;
        let writers = self.writers_of_entries();
        self.follow(&writers)?;
        self.add_families()?;
        self.pair_asks_with_calls()?;
        self.finish(subject)
    }

    /// Some ids are about runs as a whole, so every call of those runs touches them.
    fn read_whole_runs(&mut self, start: &Key) -> Result<(), Error> {
        let is_about = |fetched: &Fetched| match start.kind {
            IdKind::Run => !fetched.run.is_remark(),
            IdKind::Trace => {
                fetched.run.trace_id.as_deref().is_some_and(|trace| touch::trace(trace) == touch::plain(start))
            }
            IdKind::Item => fetched.run.batch_item.is_some(),
            _ => false,
        };
        let mut whole: Vec<_> =
            self.runs.iter().filter(|(_, run)| is_about(run)).map(|(name, _)| name.clone()).collect();
        whole.extend(self.runs_remarked_on());
        for name in &whole {
            self.fetch(name, Extent::Whole)?;
        }
        self.add_descendants(whole.clone(), true)?;
        if start.kind == IdKind::Run {
            self.add_members(&whole)?;
        }
        Ok(())
    }

    /// The id itself and, where it names calls, their call ids: a call keeps its id from the model to each gate.
    fn names_of(&self, start: &Key, matched: &BTreeSet<u64>) -> Wanted {
        // A record holds only a commitment to an idempotency key, so only the signer can say which calls had one.
        let calls = self.runs.values().flat_map(|fetched| &fetched.run.calls);
        let decisions =
            calls.filter(|call| matched.contains(&call.seq)).map(|call| IdKind::Decision.of(&call.decision_id));
        let wanted = decisions.chain([start.clone()]).collect();
        let names = self.runs.values().flat_map(|fetched| touch::call_ids(&fetched.run, &wanted));
        names.chain([start.clone()]).collect()
    }

    /// The content, traces, keys and decisions of the calls and entries that have one of these ids.
    fn ids_of(&self, ids: &Wanted, with_whole_runs: bool) -> Vec<Key> {
        let of_runs = self
            .runs
            .values()
            .flat_map(|fetched| touch::ids_in_run(&fetched.run, ids, with_whole_runs && fetched.is_subject));
        let of_entries = self.entries.iter().filter(|entry| ids.touches(entry)).flat_map(touch::ids_in_entry);
        let mut seen = BTreeSet::new();
        of_runs.chain(of_entries).filter(|key| seen.insert(key.clone())).collect()
    }

    fn take(&mut self, keys: &[Key]) -> Result<(), Error> {
        if keys.len() > MOST_IDS_FOLLOWED {
            self.cut.insert(format!("Only the first {MOST_IDS_FOLLOWED} of its {} ids were followed.", keys.len()));
        }
        let keys = &keys[..keys.len().min(MOST_IDS_FOLLOWED)];
        self.search_logs(keys)?;
        self.follow(keys).map(drop)
    }

    /// The ids that lead to the calls that wrote the story's entries, where those are not in it yet.
    fn writers_of_entries(&self) -> Vec<Key> {
        let links = self.runs.values().flat_map(|fetched| &fetched.run.calls).flat_map(|call| &call.entries);
        let linked: BTreeSet<&str> = links.map(|link| link.entry_id.as_str()).collect();
        let loose = self.entries.iter().filter(|entry| entry.text("entry_id").is_none_or(|id| !linked.contains(id)));
        let leads = |entry: &Entry| {
            [
                entry.decision_id().map(|id| IdKind::Decision.of(id)),
                entry.text("entry_id").map(|id| IdKind::Entry.of(id)),
            ]
        };
        loose.flat_map(leads).flatten().collect()
    }

    fn finish(mut self, subject: Subject) -> Result<Story, Error> {
        if self.sources.tenant.is_some() {
            let visible: BTreeSet<&str> = self.runs.keys().map(|name| &*name.run_id).collect();
            self.entries.retain(|entry| entry.run_id().is_none_or(|run| visible.contains(run)));
        }
        let content_read = self.content_read();
        let runs = self.runs.into_values().map(|fetched| fetched.run).collect();
        let material = Material { subject, runs, entries: self.entries, content_read, cut: self.cut };
        let mut story = Story::new(material);
        super::pairing::compare_arguments(self.sources.signer, &mut story)?;
        Ok(story)
    }
}
