//! The runs that belong with those of a story: ancestors, descendants, and the evals and rollouts of each.

use std::collections::{BTreeMap, BTreeSet};

use sealtrail_narrative::Run;
use sealtrail_protocol::messages::{IdKind, Key};

use super::Error;
use super::signed::{Extent, RunName, by_run};
use super::walk::Walk;

impl Walk<'_> {
    /// Siblings are left out: another child of the same parent, or another item of the same batch, has its own story.
    pub fn add_families(&mut self) -> Result<(), Error> {
        let mut generation: Vec<_> = self.runs.keys().cloned().collect();
        self.add_descendants(generation.clone(), false)?;
        while !generation.is_empty() {
            let known = generation.iter().filter_map(|name| Some((name, &self.runs.get(name)?.run)));
            let elders: Vec<_> =
                known.flat_map(|(name, run)| elders(run).map(|id| (name.tenant.clone(), IdKind::Run.of(id)))).collect();
            generation = self.add_related(elders)?;
        }
        let all: Vec<_> =
            self.runs.iter().filter(|(_, fetched)| !fetched.run.is_remark()).map(|(name, _)| name.clone()).collect();
        self.add_related(links(IdKind::Remark, &all)).map(drop)
    }

    pub fn add_descendants(&mut self, mut generation: Vec<RunName>, of_subject: bool) -> Result<(), Error> {
        while !generation.is_empty() {
            generation = self.add_related(links(IdKind::Successor, &generation))?;
            self.mark_as_subject(&generation, of_subject);
        }
        Ok(())
    }

    /// The runs that worked on the items of these batches.
    pub fn add_members(&mut self, runs: &[RunName]) -> Result<(), Error> {
        let is_batch = |name: &&RunName| self.runs.get(name).is_some_and(|fetched| fetched.run.batch.is_some());
        let batches: Vec<_> = runs.iter().filter(is_batch).cloned().collect();
        let members = self.add_related(links(IdKind::Member, &batches))?;
        self.mark_as_subject(&members, true);
        Ok(())
    }

    /// The runs that the story's evals, rollouts and overrides are about.
    pub fn runs_remarked_on(&self) -> Vec<RunName> {
        let remarks = self.runs.values().map(|fetched| &fetched.run).filter(|run| run.is_remark());
        // An override of one effect is about its call, and not about all of that call's run.
        let is_about_a_run = |run: &&Run| !run.overrides.iter().any(|change| change.what.action.effect().is_some());
        let named = |run: &Run| Some(RunName { tenant: run.tenant.clone(), run_id: run.analyzes.clone()? });
        remarks.filter(is_about_a_run).filter_map(named).collect()
    }

    fn mark_as_subject(&mut self, runs: &[RunName], is_subject: bool) {
        for name in runs {
            self.runs.get_mut(name).into_iter().for_each(|fetched| fetched.is_subject |= is_subject);
        }
    }

    /// Gives the runs that were new. Each key comes with its tenant, since run ids are a tenant's own.
    fn add_related(&mut self, keys: Vec<(String, Key)>) -> Result<Vec<RunName>, Error> {
        let mut by_tenant = BTreeMap::<_, Vec<_>>::new();
        keys.into_iter().for_each(|(tenant, key)| by_tenant.entry(tenant).or_default().push(key));
        let mut added = Vec::new();
        for (tenant, keys) in by_tenant {
            for (name, _) in by_run(&self.matches(&keys, Some(tenant))?) {
                if !self.runs.contains_key(&name) {
                    self.fetch(&name, Extent::Around(BTreeSet::new()))?;
                    added.extend(self.runs.contains_key(&name).then_some(name));
                }
            }
        }
        Ok(added)
    }
}

fn links(kind: IdKind, runs: &[RunName]) -> Vec<(String, Key)> {
    runs.iter().map(|name| (name.tenant.clone(), kind.of(&name.run_id))).collect()
}

fn elders(run: &Run) -> impl Iterator<Item = &str> {
    let batch = run.batch_item.as_ref().map(|item| &item.run_id);
    let resumed = run.batch.as_ref().and_then(|batch| batch.resumes.as_ref());
    let elders = [run.parent.as_ref(), run.continues.as_ref(), run.analyzes.as_ref(), batch, resumed];
    elders.into_iter().flatten().map(|run| &**run)
}
