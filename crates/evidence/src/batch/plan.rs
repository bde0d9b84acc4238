//! Turns what an orchestrator asks for into steps, each small enough for one record. Changes nothing by itself.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    BatchError, Bindings, CONCURRENCY, Chunk, Coverage, Ended, INPUT, ItemState, Outcome, Progress, Seal, Step, TIMEOUT,
};
use crate::event::RunId;

/// A record's line holds 1 MiB, and JSON spells one byte of text in at most six.
const TEXT_BYTES_A_STEP: usize = 128 << 10;
const POSITIONS_A_STEP: usize = 50_000;
const OUTCOMES_A_STEP: usize = 200;

impl Chunk {
    pub fn into_steps(self) -> Result<Vec<Step>, BatchError> {
        if !self.fingerprints.is_empty() && self.fingerprints.len() != self.items.len() {
            return Err(BatchError::Fingerprints);
        }
        let (mut steps, mut chunk, mut bytes) = (Vec::new(), Self::default(), 0);
        let mut fingerprints = self.fingerprints.into_iter();
        for item in self.items {
            let fingerprint = fingerprints.next();
            bytes += 1 + item.len() + fingerprint.as_ref().map_or(0, String::len);
            chunk.items.push(item);
            chunk.fingerprints.extend(fingerprint);
            if bytes >= TEXT_BYTES_A_STEP {
                steps.push(Step::Scope(std::mem::take(&mut chunk)));
                bytes = 0;
            }
        }
        steps.extend((!chunk.items.is_empty()).then_some(Step::Scope(chunk)));
        Ok(steps)
    }
}

impl Coverage {
    /// The seal of the items registered so far. Unless the caller binds an input, they are the input.
    pub fn seal_for(&self, mut bindings: Bindings, resumes: Option<RunId>) -> Seal {
        bindings.entry(INPUT.to_owned()).or_insert_with(|| self.scope.digest().to_string());
        Seal { selected: self.scope.len(), bindings, resumes }
    }

    /// What is new in a report. One unknown item or changed outcome refuses all of it.
    pub fn plan_report(&self, started: &[String], ended: &[Ended<String>]) -> Result<Vec<Step>, BatchError> {
        self.seal().ok_or(BatchError::NotSealed)?;
        let position = |item: &String| self.scope.position(item).ok_or_else(|| BatchError::UnknownItem(item.clone()));
        let mut news = BTreeMap::<u32, &Outcome>::new();
        for (item, outcome) in ended.iter().flat_map(|ended| ended.items.iter().map(|item| (item, &ended.outcome))) {
            let position = position(item)?;
            if !self.is_news(position, outcome)? {
                continue;
            }
            match *news.entry(position).or_insert(outcome) {
                Outcome::Reused => return Err(BatchError::Unconfirmed(item.clone())),
                first if first.agrees_with(outcome) => {}
                first => return Err(BatchError::Conflict { item: item.clone(), outcome: first.clone() }),
            }
        }
        // Starting an item is leave to run it, which a closed batch must not give.
        if self.manifest().is_some() && !started.is_empty() {
            return Err(BatchError::Closed);
        }
        let mut started = started.iter().map(position).collect::<Result<Vec<_>, _>>()?;
        started.retain(|&position| self.state(position) == ItemState::Waiting);
        Ok(progress(&started, news))
    }

    /// The seal of a batch that resumes `parent`, then the outcomes that it takes over.
    ///
    /// An interrupted item stays failed, unless it is to be retried.
    pub fn plan_resume(&self, seal: Seal, parent: &Self, retry_interrupted: bool) -> Result<Vec<Step>, BatchError> {
        parent.check_resumable(&seal)?;
        let taken_over = (0..self.scope.len()).filter_map(|position| {
            let earlier = parent.scope.position(self.scope.item(position))?;
            let is_same = parent.scope.fingerprint(earlier) == self.scope.fingerprint(position);
            match parent.state(earlier) {
                ItemState::Ended(Outcome::Completed | Outcome::Reused) if is_same => Some((position, &Outcome::Reused)),
                ItemState::Ended(outcome @ Outcome::Failed(failure)) if failure.interrupted && !retry_interrupted => {
                    Some((position, outcome))
                }
                _ => None,
            }
        });
        Ok([Step::Seal(seal)].into_iter().chain(progress(&[], taken_over)).collect())
    }

    fn check_resumable(&self, child: &Seal) -> Result<(), BatchError> {
        let parent = child.resumes.clone().unwrap_or_default();
        self.seal().ok_or(BatchError::NotSealed)?.check_bindings(&parent, &child.bindings)?;
        self.manifest().map(drop).ok_or(BatchError::ParentOpen(parent))
    }
}

impl Seal {
    /// Whether a batch with these bindings does the same work as this one, `parent`.
    pub fn check_bindings(&self, parent: &RunId, bindings: &Bindings) -> Result<(), BatchError> {
        let names: BTreeSet<&str> = self.bindings.keys().chain(bindings.keys()).map(String::as_str).collect();
        let shown = |value: Option<&String>| value.map_or("unset".to_owned(), |value| format!("`{value}`"));
        let changes: Vec<_> = (names.into_iter())
            .filter(|name| ![CONCURRENCY, TIMEOUT].contains(name))
            .map(|name| (name, self.bindings.get(name), bindings.get(name)))
            .filter(|(_, was, now)| was != now)
            .map(|(name, was, now)| format!("the binding `{name}` was {} and is now {}", shown(was), shown(now)))
            .collect();
        match changes.is_empty() {
            true => Ok(()),
            false => Err(BatchError::BindingsChanged { parent: parent.clone(), changes: changes.join(", and ") }),
        }
    }
}

fn progress<'a>(started: &[u32], ended: impl IntoIterator<Item = (u32, &'a Outcome)>) -> Vec<Step> {
    let mut by_outcome = BTreeMap::<&Outcome, Vec<u32>>::new();
    for (position, outcome) in ended {
        by_outcome.entry(outcome).or_default().push(position);
    }
    let starts = started.chunks(POSITIONS_A_STEP).map(|started| Progress { started: started.to_vec(), ended: vec![] });
    let mut steps: Vec<_> = starts.collect();
    let size = |step: &Progress| step.started.len() + step.ended.iter().map(|ended| ended.items.len()).sum::<usize>();
    for (outcome, positions) in by_outcome {
        for items in positions.chunks(POSITIONS_A_STEP) {
            let ended = Ended { outcome: outcome.clone(), items: items.to_vec() };
            match steps.last_mut() {
                Some(last) if last.ended.len() < OUTCOMES_A_STEP && size(last) + items.len() <= POSITIONS_A_STEP => {
                    last.ended.push(ended);
                }
                _ => steps.push(Progress { started: vec![], ended: vec![ended] }),
            }
        }
    }
    steps.into_iter().map(Step::Progress).collect()
}
