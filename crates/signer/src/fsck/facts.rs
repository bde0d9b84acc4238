//! Checks the rows that keep an effect or an approval from being used twice, and halts, against the signed records.
//!
//! Signers may be writing meanwhile, so it holds them only to what no later record could change.

use std::collections::{HashMap, HashSet};

use sealtrail_evidence::Commitment;
use sealtrail_evidence::event::{ApprovalId, Body, EffectState, Event, HaltId, Note, NoteRecord, OverrideAction};
use sealtrail_protocol::messages::ApprovalState;

use crate::log::{Approval, SINGLETON};
use crate::methods::{EffectKey, Halts};
use crate::store::{Fact, Store};

#[derive(Default)]
pub struct Promised {
    /// Whether a call that held the key was done.
    effects: HashMap<Commitment, bool>,
    overridden: HashSet<Commitment>,
    /// Whether it was spent.
    approvals: HashMap<ApprovalId, bool>,
    /// Whether it was lifted.
    halts: HashMap<HaltId, bool>,
}

impl Promised {
    pub fn observe(&mut self, event: &Event) {
        if let Some(effect) = event.facts().and_then(|facts| facts.effect).filter(|it| it.state != EffectState::Free) {
            *self.effects.entry(effect.key).or_default() |= effect.state == EffectState::Done;
        }
        match &event.body {
            Body::ApprovalRequest(request) => drop(self.approvals.insert(request.approval_id.clone(), false)),
            Body::ApprovalConsumed { approval_id, .. } => drop(self.approvals.insert(approval_id.clone(), true)),
            Body::Note(NoteRecord { note: Note::Override(change), .. }) => match &change.action {
                OverrideAction::Halt { halt_id, .. } => drop(self.halts.entry(halt_id.clone()).or_default()),
                OverrideAction::Resume { halt_id, .. } => drop(self.halts.insert(halt_id.clone(), true)),
                action => self.overridden.extend(action.effect().map(|effect| effect.key)),
            },
            _ => {}
        }
    }

    pub fn problems(&self, store: &Store) -> Vec<String> {
        let effects = self.effects.iter().filter(|(key, was_done)| {
            let is_sound = |row: EffectKey| !**was_done || row.may_follow_success(|key| self.overridden.contains(key));
            !stored(store, &key.to_string()).is_some_and(is_sound)
        });
        let approvals = self.approvals.iter().filter(|(id, was_spent)| {
            !stored(store, id).is_some_and(|row: Approval| !**was_spent || row.state() == ApprovalState::Consumed)
        });
        let in_force = stored::<Halts>(store, SINGLETON).unwrap_or_default().0;
        let is_in_force = |id: &HaltId| in_force.iter().any(|stored| stored.halt.halt_id == *id);
        let halts = self.halts.iter().filter(|(id, was_lifted)| !**was_lifted && !is_in_force(id));
        let effects = effects.map(|(key, _)| format!("the effect key {key}"));
        let approvals = approvals.map(|(id, _)| format!("the approval {id}"));
        let all = effects.chain(approvals).chain(halts.map(|(id, _)| format!("the halt {id}")));
        all.map(|what| format!("the row of {what} is missing, or disagrees with its records")).collect()
    }
}

/// Whether or not it has expired.
fn stored<F: Fact>(store: &Store, key: &str) -> Option<F> {
    serde_json::from_str(&store.fact_json(F::SPACE, key).ok()??).ok()
}
