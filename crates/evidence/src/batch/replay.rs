//! The coverage algebra: `selected = completed ∪ reused ∪ failed ∪ waived ∪ pending`, and the status that follows.

use super::scope::Scope;
use super::{BatchError, Chunk, Failure, FailureClass, Manifest, Outcome, Progress, Seal, Status, Step, Tally};
use crate::event::{Body, EXT_NAME, Event, Note, NoteRecord};

/// A batch, as far as its steps have been applied. After an error it is of no further use.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    pub(super) scope: Scope,
    seal: Option<Seal>,
    slots: Vec<Slot>,
    outcomes: Vec<Outcome>,
    counts: Tally,
    manifest: Option<Manifest>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ItemState<'a> {
    Waiting,
    InFlight,
    Ended(&'a Outcome),
}

#[derive(Clone, Copy, Debug)]
enum Slot {
    Waiting,
    InFlight,
    /// An index into `outcomes`.
    Ended(u32),
}

impl Coverage {
    /// Takes the run's next event, whatever its kind.
    pub fn observe(&mut self, event: &Event) -> Result<(), BatchError> {
        match &event.body {
            Body::Note(NoteRecord { note: Note::Batch(step), .. }) => self.apply(step),
            Body::Other { data, .. } if data["name"] == EXT_NAME && data["kind"] == "batch" => {
                Err(BatchError::Malformed)
            }
            Body::RunFinal { .. } => {
                self.end_with_run();
                Ok(())
            }
            _ => Ok(()),
        }
    }

    pub fn apply(&mut self, step: &Step) -> Result<(), BatchError> {
        match (step, &self.seal) {
            _ if self.manifest.is_some() => Err(BatchError::Closed),
            (Step::Scope(_) | Step::Seal(_), Some(_)) => Err(BatchError::Sealed),
            (Step::Progress(_) | Step::Close(_), None) => Err(BatchError::NotSealed),
            (Step::Scope(chunk), None) => self.register(chunk),
            (Step::Seal(seal), None) if seal.selected != self.scope.len() => {
                Err(BatchError::WrongSeal { sealed: seal.selected, registered: self.scope.len() })
            }
            (Step::Seal(seal), None) => {
                self.seal = Some(seal.clone());
                Ok(())
            }
            (Step::Progress(progress), Some(_)) => self.advance(progress),
            (Step::Close(claimed), Some(_)) => match self.manifest_for(claimed.cause) {
                derived if derived == *claimed => {
                    self.close(derived);
                    Ok(())
                }
                derived => Err(BatchError::WrongManifest { claimed: claimed.tally, derived: derived.tally }),
            },
        }
    }

    /// No outcome can follow a run's last record, so its batch is closed too. One that was never sealed has failed.
    pub fn end_with_run(&mut self) {
        if self.is_begun() && self.manifest.is_none() {
            self.close(self.manifest_for(self.seal.is_none().then_some(FailureClass::Unknown)));
        }
    }

    pub fn is_begun(&self) -> bool {
        self.seal.is_some() || !self.slots.is_empty()
    }

    pub fn seal(&self) -> Option<&Seal> {
        self.seal.as_ref()
    }

    /// `None` while the batch is open.
    pub fn manifest(&self) -> Option<Manifest> {
        self.manifest
    }

    pub fn tally(&self) -> Tally {
        self.manifest.map_or(self.counts, |manifest| manifest.tally)
    }

    pub fn state_of(&self, item: &str) -> Option<ItemState<'_>> {
        self.scope.position(item).map(|position| self.state(position))
    }

    /// The items from position `from` on, in the scope's order.
    pub fn items(&self, from: u32) -> impl Iterator<Item = (&str, ItemState<'_>)> {
        (from..self.scope.len()).map(|position| (self.scope.item(position), self.state(position)))
    }

    /// What closing the batch now would give.
    pub fn manifest_for(&self, cause: Option<FailureClass>) -> Manifest {
        let closed = Tally { failed: self.counts.failed + self.counts.pending, pending: 0, ..self.counts };
        let status = match closed {
            _ if cause.is_some() => Status::Failed,
            Tally { selected, waived, .. } if selected == waived => Status::Skipped,
            Tally { failed: 0, .. } => Status::Complete,
            Tally { completed: 0, reused: 0, .. } => Status::Failed,
            _ => Status::Partial,
        };
        Manifest { tally: Tally { status, ..closed }, cause }
    }

    pub(super) fn state(&self, position: u32) -> ItemState<'_> {
        match self.slots[position as usize] {
            Slot::Waiting => ItemState::Waiting,
            Slot::InFlight => ItemState::InFlight,
            Slot::Ended(outcome) => ItemState::Ended(&self.outcomes[outcome as usize]),
        }
    }

    /// Whether the outcome is news. The same one again is not, and another is an error.
    pub(super) fn is_news(&self, position: u32, outcome: &Outcome) -> Result<bool, BatchError> {
        match self.state(position) {
            ItemState::Ended(first) if first.agrees_with(outcome) => Ok(false),
            ItemState::Ended(first) => {
                Err(BatchError::Conflict { item: self.scope.item(position).to_owned(), outcome: first.clone() })
            }
            _ => Ok(true),
        }
    }

    fn register(&mut self, chunk: &Chunk) -> Result<(), BatchError> {
        if !chunk.fingerprints.is_empty() && chunk.fingerprints.len() != chunk.items.len() {
            return Err(BatchError::Fingerprints);
        }
        for (index, item) in chunk.items.iter().enumerate() {
            self.scope.push(item, chunk.fingerprints.get(index).map_or("", String::as_str))?;
            self.slots.push(Slot::Waiting);
        }
        (self.counts.selected, self.counts.pending) = (self.scope.len(), self.scope.len());
        Ok(())
    }

    fn advance(&mut self, progress: &Progress) -> Result<(), BatchError> {
        let mut named = progress.started.iter().chain(progress.ended.iter().flat_map(|ended| &ended.items));
        if let Some(outside) = named.find(|&&position| position >= self.scope.len()) {
            return Err(BatchError::UnknownItem(format!("#{outside}")));
        }
        for &position in &progress.started {
            if let slot @ Slot::Waiting = &mut self.slots[position as usize] {
                *slot = Slot::InFlight;
            }
        }
        for ended in &progress.ended {
            let slot = self.slot_for(ended.outcome.clone());
            ended.items.iter().try_for_each(|&position| self.end(position, &ended.outcome, slot))?;
        }
        Ok(())
    }

    fn end(&mut self, position: u32, outcome: &Outcome, slot: Slot) -> Result<(), BatchError> {
        if *outcome == Outcome::Reused && self.seal.as_ref().is_none_or(|seal| seal.resumes.is_none()) {
            return Err(BatchError::Unconfirmed(self.scope.item(position).to_owned()));
        }
        if self.is_news(position, outcome)? {
            self.slots[position as usize] = slot;
            self.counts.pending -= 1;
            *match outcome {
                Outcome::Completed => &mut self.counts.completed,
                Outcome::Reused => &mut self.counts.reused,
                Outcome::Failed(_) => &mut self.counts.failed,
                Outcome::Waived { .. } => &mut self.counts.waived,
            } += 1;
        }
        Ok(())
    }

    fn close(&mut self, manifest: Manifest) {
        let class = manifest.cause.unwrap_or(FailureClass::Unknown);
        let [unreported, interrupted] =
            [("never reported", false), ("interrupted, so it may have acted", true)].map(|(detail, interrupted)| {
                self.slot_for(Outcome::Failed(Failure { class, detail: Some(detail.to_owned()), interrupted }))
            });
        for slot in &mut self.slots {
            *slot = match *slot {
                Slot::Waiting => unreported,
                Slot::InFlight => interrupted,
                ended => ended,
            };
        }
        self.manifest = Some(manifest);
    }

    fn slot_for(&mut self, outcome: Outcome) -> Slot {
        if self.outcomes.last() != Some(&outcome) {
            self.outcomes.push(outcome);
        }
        Slot::Ended(self.outcomes.len() as u32 - 1)
    }
}
