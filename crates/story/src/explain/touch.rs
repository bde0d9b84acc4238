//! Which ids a call, a model call or an entry has.

use std::collections::BTreeSet;

use sealtrail_evidence::event::Source;
use sealtrail_narrative::{Call, Entry, ModelCall, Run};
use sealtrail_protocol::messages::{IdKind, Key};
use sealtrail_trail::plain_trace_id;

/// A set of ids in which both forms of a trace id are one, and a content prefix stands for its content.
#[derive(Default)]
pub struct Wanted {
    keys: BTreeSet<Key>,
    prefixes: Vec<String>,
}

impl Wanted {
    /// Whether it is new.
    pub fn insert(&mut self, key: &Key) -> bool {
        let is_new = self.keys.insert(plain(key));
        self.prefixes.extend((is_new && is_prefix(key)).then(|| key.id.clone()));
        is_new
    }

    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn touches(&self, entry: &Entry) -> bool {
        let own = entry.text("entry_id").map(|id| IdKind::Entry.of(id));
        ids_in_entry(entry).chain(own).any(|key| self.has(&key))
    }

    fn has(&self, key: &Key) -> bool {
        let is_under = |prefix: &String| key.kind == IdKind::Content && key.id.starts_with(prefix);
        self.keys.contains(key) || self.prefixes.iter().any(is_under)
    }
}

impl FromIterator<Key> for Wanted {
    fn from_iter<I: IntoIterator<Item = Key>>(keys: I) -> Self {
        let mut wanted = Self::default();
        keys.into_iter().for_each(|key| _ = wanted.insert(&key));
        wanted
    }
}

pub fn is_prefix(key: &Key) -> bool {
    key.kind == IdKind::Content && key.id.ends_with(':')
}

pub fn trace(id: &str) -> Key {
    IdKind::Trace.of(&plain_trace_id(id))
}

pub fn plain(key: &Key) -> Key {
    if key.kind == IdKind::Trace { trace(&key.id) } else { key.clone() }
}

pub fn ids_in_entry(entry: &Entry) -> impl Iterator<Item = Key> {
    [content(entry.content_id()), entry.text("trace_id").map(trace)].into_iter().flatten()
}

/// The ids that lead on from those of the run's calls and model calls that are wanted, or from all of them.
pub fn ids_in_run(run: &Run, wanted: &Wanted, all: bool) -> Vec<Key> {
    let mut ids: Vec<_> = run.trace_id.as_deref().filter(|_| all).map(trace).into_iter().collect();
    for call in &run.calls {
        let leads = leads_of_call(run, call);
        if all || leads.iter().any(|key| wanted.has(key)) || names_of_call(call).any(|key| wanted.has(&key)) {
            ids.extend(leads);
        }
    }
    for model in &run.models {
        let lead = model.trace_id.as_deref().or(run.trace_id.as_deref()).map(trace);
        ids.extend(lead.filter(|lead| all || wanted.has(lead) || names_of_model(model).any(|key| wanted.has(&key))));
    }
    ids
}

/// The call ids of the run's calls and model calls that have one of the wanted ids as their own.
pub fn call_ids(run: &Run, wanted: &Wanted) -> Vec<Key> {
    let calls = run.calls.iter().filter(|call| names_of_call(call).any(|key| wanted.has(&key)));
    let models = run.models.iter().filter(|model| own_names(model).any(|key| wanted.has(&key)));
    let asked = models.flat_map(|model| &model.tool_uses).map(|ask| &ask.id);
    calls.map(|call| &call.tool_call_id).chain(asked).map(|id| IdKind::Call.of(id)).collect()
}

fn leads_of_call(run: &Run, call: &Call) -> Vec<Key> {
    // A proxy may adopt a hook's decision, and only its own record says so.
    let may_be_adopted = run.source == Source::Hook && call.tool.starts_with("mcp:");
    let leads = [
        call.content_id.as_deref().and_then(content),
        call.trace_id.as_deref().map(trace),
        run.trace_id.as_deref().map(trace),
        call.effect.as_ref().map(|effect| IdKind::Effect.of(&effect.commitment.to_string())),
        call.adopts.as_ref().map(|adopted| IdKind::Decision.of(&adopted.decision_id)),
        may_be_adopted.then(|| IdKind::Decision.of(&call.decision_id)),
    ];
    leads.into_iter().flatten().collect()
}

fn names_of_call(call: &Call) -> impl Iterator<Item = Key> {
    let names = [
        Some(IdKind::Call.of(&call.tool_call_id)),
        Some(IdKind::Ask.of(&call.tool_call_id)),
        Some(IdKind::Decision.of(&call.decision_id)),
        call.approval.as_ref().map(|approval| IdKind::Approval.of(&approval.approval_id)),
    ];
    names.into_iter().flatten().chain(call.entries.iter().map(|link| IdKind::Entry.of(&link.entry_id)))
}

fn names_of_model(model: &ModelCall) -> impl Iterator<Item = Key> {
    own_names(model).chain(model.tool_uses.iter().flat_map(|ask| [IdKind::Ask.of(&ask.id), IdKind::Call.of(&ask.id)]))
}

fn own_names(model: &ModelCall) -> impl Iterator<Item = Key> {
    [&model.exchange_id].into_iter().chain(&model.response_id).map(|id| IdKind::Exchange.of(id))
}

/// A logged id that ends in `:` must not be followed as a prefix.
fn content(id: &str) -> Option<Key> {
    Some(IdKind::Content.of(id)).filter(|key| !is_prefix(key))
}
