//! The calls that can be confirmed without waiting for the writer: a durable allow that is its run's newest record.
//!
//! Any later record of the run, such as a halt, removes the entry before it commits.

use std::collections::HashMap;

use parking_lot::Mutex;
use sealtrail_evidence::Commitment;
use sealtrail_evidence::event::{Body, Decision, Event};

use crate::store::RunNumber;

/// The commitment to each one's arguments, which covers its call id and attempt too.
#[derive(Default)]
pub struct JustAllowed(Mutex<HashMap<RunNumber, Commitment>>);

/// What a turn will add once it has committed.
#[derive(Default)]
pub struct Pending(HashMap<RunNumber, Commitment>);

impl JustAllowed {
    pub fn has(&self, run: RunNumber, args: Commitment) -> bool {
        self.0.lock().get(&run) == Some(&args)
    }

    pub(super) fn follow(&self, pending: &mut Pending, run: RunNumber, event: &Event) {
        self.0.lock().remove(&run);
        match (&event.body, event.args_commitment) {
            (Body::Decision(decided), Some(args)) if decided.decision == Decision::Allow => pending.0.insert(run, args),
            _ => pending.0.remove(&run),
        };
    }

    pub(super) fn add(&self, committed: Pending) {
        self.0.lock().extend(committed.0);
    }
}
