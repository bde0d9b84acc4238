//! The coverage of the batches in use, so that a report need not replay its batch.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sealtrail_evidence::Hash;
use sealtrail_evidence::batch::Coverage;
use sealtrail_evidence::event::{Body, Note, NoteRecord};

use crate::store::{RunNumber, Store, StoreError};

const KEPT_WHILE_OPEN: Duration = Duration::from_secs(600);
/// Long enough to read its items.
const KEPT_ONCE_CLOSED: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Batches(Mutex<HashMap<RunNumber, (Replayed, Instant)>>);

#[derive(Default)]
pub struct Replayed {
    pub coverage: Coverage,
    /// The hash of the record of its last step. The writer believes the coverage only if the store has the same.
    pub last_step: Hash,
}

impl Batches {
    /// Replays the batch now if need be, so that the writer's turn is not spent on it.
    pub fn warm(&self, store: &Store, run: RunNumber) -> Result<(), StoreError> {
        if !self.0.lock().contains_key(&run) {
            let replayed = replay(store, run)?;
            self.0.lock().entry(run).or_insert((replayed, Instant::now()));
        }
        Ok(())
    }

    /// Lends out the batch. If `work` panics, it is forgotten.
    pub fn with<T>(&self, run: RunNumber, work: impl FnOnce(&mut Replayed) -> T) -> T {
        let mut batches = self.0.lock();
        let (mut replayed, _) = batches.remove(&run).unwrap_or_else(|| (Replayed::default(), Instant::now()));
        // An empty stand-in keeps `warm` from replaying what is only lent out.
        batches.insert(run, (Replayed::default(), Instant::now()));
        drop(batches);
        let output = work(&mut replayed);
        self.0.lock().insert(run, (replayed, Instant::now()));
        output
    }

    pub(super) fn forget_unused(&self) {
        self.0.lock().retain(|_, (replayed, used)| {
            used.elapsed() < if replayed.coverage.manifest().is_some() { KEPT_ONCE_CLOSED } else { KEPT_WHILE_OPEN }
        });
    }
}

pub fn replay(store: &Store, run: RunNumber) -> Result<Replayed, StoreError> {
    // A record of a scope is large, so few are held at a time.
    const RECORDS_PER_READ: u64 = 64;
    let mut replayed = Replayed::default();
    for start in (0..).step_by(RECORDS_PER_READ as usize) {
        let records = store.run_records(run, start..start + RECORDS_PER_READ)?;
        for record in &records {
            let event = record.parse()?;
            replayed.coverage.observe(&event).map_err(StoreError::damaged)?;
            if matches!(event.body, Body::Note(NoteRecord { note: Note::Batch(_), .. })) {
                replayed.last_step = record.hash();
            }
        }
        if (records.len() as u64) < RECORDS_PER_READ {
            break;
        }
    }
    Ok(replayed)
}
