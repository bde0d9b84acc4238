//! What the records and the logs say together.

mod call;
mod missing;
mod model;
mod next;
mod notes;
mod run;

use std::collections::BTreeMap;

use sealtrail_evidence::event::{DecisionId, EntryLink};
use serde::Serialize;

pub use self::call::{Approval, ApprovalState, Call, CallEffect, Status};
pub use self::model::{Ask, Gating, ModelCall};
pub use self::next::is_unresolved;
pub use self::notes::{Batch, Dated, Happening, Input};
pub use self::run::{Run, State};
use crate::{Basis, Entry, Material, Subject};

#[derive(Debug, Default, Serialize)]
pub struct Story {
    pub subject: Subject,
    /// Oldest first.
    pub runs: Vec<Run>,
    /// Oldest first.
    pub trail: Vec<Entry>,
    /// What each entry of `trail` rests on.
    pub trail_basis: Vec<Basis>,
    /// Overrides that concern no one run, such as a halt of every agent.
    pub overrides: Vec<Dated<sealtrail_evidence::event::Override>>,
    /// Where a log contradicts the signed records, or a call ran that should not have.
    pub alarms: Vec<String>,
    /// Where work that stopped should go on.
    pub resume: Vec<String>,
    /// Links that were never recorded.
    pub missing: Vec<String>,
    /// Empty if the story is whole.
    pub cut: Vec<String>,
}

impl Story {
    pub fn new(material: Material) -> Self {
        let Material { subject, mut runs, entries, content_read, cut } = material;
        let mut story = Self { subject, trail: entries, cut: cut.into_iter().collect(), ..Self::default() };
        runs.sort_by_key(|run| run.started_at);
        story.trail.sort_by_key(|entry| entry.at);

        let remarks;
        (remarks, story.runs) = runs.into_iter().partition::<Vec<_>, _>(Run::is_remark);
        remarks.into_iter().for_each(|remark| story.attach(remark));
        story.vouch_for_entries();
        model::reconcile(&mut story.runs);
        story.alarms = missing::alarms(&story, &content_read);
        story.resume = next::steps(&story);
        story.missing = missing::links(&story);
        story
    }

    /// Notes whether the call of each decision was gated with the arguments that its model gave.
    pub fn note_arguments(&mut self, same: &BTreeMap<DecisionId, bool>) {
        for ask in self.runs.iter_mut().flat_map(|run| &mut run.models).flat_map(|model| &mut model.tool_uses) {
            ask.same_arguments = ask.decision_id.as_ref().and_then(|decision| same.get(decision)).copied();
            if ask.same_arguments == Some(false) {
                self.alarms
                    .push(format!("{} ({}) was gated with other arguments than the model gave.", ask.name, ask.id));
            }
        }
    }

    /// A run by its agent, unless another of the story has the same.
    pub fn name_of<'a>(&self, run: &'a Run) -> &'a str {
        let is_only = self.runs.iter().filter(|other| other.agent == run.agent).count() == 1;
        if is_only { &run.agent } else { &run.run_id }
    }

    /// Of a batch and its resumptions, the last.
    pub fn latest_batch(&self) -> Option<(&Run, &Batch)> {
        self.runs.iter().rev().find_map(|run| Some((run, run.batch.as_ref()?)))
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> + Clone {
        self.runs.iter().flat_map(|run| &run.calls)
    }

    pub fn models(&self) -> impl Iterator<Item = &ModelCall> + Clone {
        self.runs.iter().flat_map(|run| &run.models)
    }

    /// Moves an eval, a rollout or an override to the run that it is about.
    fn attach(&mut self, remark: Run) {
        for change in &remark.overrides {
            let calls = self.runs.iter_mut().filter(|run| run.tenant == remark.tenant).flat_map(|run| &mut run.calls);
            calls.for_each(|call| call.take_override(change));
        }
        let is_meant = |run: &&mut Run| run.tenant == remark.tenant && remark.analyzes.as_ref() == Some(&run.run_id);
        match self.runs.iter_mut().find(is_meant) {
            Some(run) => {
                run.evals.extend(remark.evals);
                run.rollouts.extend(remark.rollouts);
                run.overrides.extend(remark.overrides);
            }
            None => self.overrides.extend(remark.overrides),
        }
    }

    fn vouch_for_entries(&mut self) {
        let calls = self.runs.iter().flat_map(|run| &run.calls);
        let links: Vec<(&EntryLink, &DecisionId)> =
            calls.flat_map(|call| call.entries.iter().map(|link| (link, &call.decision_id))).collect();
        let by_digest: BTreeMap<_, _> = links.iter().map(|&(link, call)| (link.digest, call)).collect();
        let by_id: BTreeMap<_, _> = links.iter().map(|&(link, call)| (link.entry_id.as_str(), call)).collect();
        for entry in &mut self.trail {
            let signed = by_digest.get(&entry.digest).map(|call| (Basis::Signed, call));
            let altered = || Some((Basis::Altered, by_id.get(entry.text("entry_id")?)?));
            if let Some((basis, &call)) = signed.or_else(altered) {
                (entry.basis, entry.call) = (basis, Some(call.clone()));
            }
        }
        self.trail_basis = self.trail.iter().map(|entry| entry.basis).collect();
    }
}
