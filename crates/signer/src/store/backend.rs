//! What a database must do to be a store. All that can be built on top of this is in [`super::Store`].

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};

use jiff::Timestamp;
use sealtrail_evidence::Hash;
use sealtrail_evidence::event::RunId;

use super::{Batch, FactKey, LogNumber, Position, Record, Result, RunNumber, RunRow};

/// Gets a fact's JSON.
pub type VisitFact<'a> = &'a mut dyn FnMut(&str) -> Result<ControlFlow<()>>;

/// Reads see what has been committed, and never wait for a writer.
pub trait Backend: Send + Sync {
    /// Whether other signers write to it too.
    fn is_fleet(&self) -> bool;
    /// By log number.
    fn log_ids(&self) -> &[String];
    /// The number of records in each log, which is its next `seq`.
    fn sizes(&self) -> Result<Vec<u64>>;

    fn log_records(&self, log: LogNumber, seqs: Range<u64>) -> Result<Vec<Record>>;
    fn run_records(&self, run: RunNumber, run_seqs: Range<u64>) -> Result<Vec<Record>>;
    fn record_at(&self, position: Position) -> Result<Option<Record>>;
    /// Of those of these records that have any, sealed under their runs' secrets.
    fn contents(&self, positions: &[Position]) -> Result<HashMap<Position, Vec<u8>>>;

    fn run(&self, tenant: &str, run_id: &RunId) -> Result<Option<RunRow>>;
    fn run_at(&self, number: RunNumber) -> Result<Option<RunRow>>;
    /// In order of their ids, so that an exact match comes first.
    fn runs_starting_with(&self, prefix: &str, tenant: Option<&str>, limit: usize) -> Result<Vec<RunRow>>;
    fn unfinished_runs(&self, log: LogNumber) -> Result<Vec<RunRow>>;

    /// The record tree has the empty tenant.
    fn stored_node(&self, log: LogNumber, tenant: &str, level: u8, index: u64) -> Result<Option<Hash>>;
    fn registry_size(&self, log: LogNumber, tenant: &str) -> Result<u64>;
    fn registry_leaves(&self, log: LogNumber, tenant: &str, range: Range<u64>) -> Result<Vec<Vec<u8>>>;
    /// Those with a registry in this log, or in any.
    fn tenants_in(&self, log: Option<LogNumber>) -> Result<Vec<String>>;

    fn fact_json(&self, space: &str, key: &str) -> Result<Option<String>>;
    /// In order of their keys.
    fn fact_json_starting_with(&self, space: &str, prefix: &str, limit: usize) -> Result<Vec<String>>;
    /// The last changed first.
    fn each_newest_fact(&self, space: &str, only_open: bool, visit: VisitFact<'_>) -> Result<()>;

    /// Waits until no other signer writes to these logs. Each comes with the size and head that this one last saw.
    fn begin(&self, logs: &[(LogNumber, Option<(u64, Hash)>)]) -> Result<Box<dyn Turn + '_>>;
    /// Destroys a closed run's secret and content, and says how many items that was.
    fn erase(&self, run: RunNumber) -> Result<usize>;
    /// Drops some expired facts, and the oldest content and secrets beyond the limits. True if there may be more.
    fn prune(&self, now: Timestamp, keep_since: Timestamp, most_bytes: u64) -> Result<bool>;
    /// What is wrong with the database itself, and with what only points into the records.
    fn structural_problems(&self) -> Result<Vec<String>>;

    /// Keeps other signers from the witnesses of a log until the result is dropped.
    fn lock_witnesses(&self, _log: LogNumber) -> Result<Box<dyn Send + '_>> {
        Ok(Box::new(()))
    }

    /// Tells `hear` of other signers for as long as it returns true.
    fn listen(&self, _hear: &mut dyn FnMut(Heard) -> bool) -> Result<()> {
        Ok(())
    }

    /// Before a clean stop.
    fn tidy(&self) {}
}

/// The right to write to some logs. Dropping it stores nothing.
pub trait Turn {
    /// By a clock that all of the store's signers share.
    fn now(&self) -> Timestamp;
    /// The records that other signers have added, or `None` if the log must be loaded afresh.
    fn news(&mut self, log: LogNumber) -> Option<Vec<Record>>;
    /// Keeps other turns from these facts until this one ends. Reserving them all at once rules out a deadlock.
    fn reserve(&mut self, keys: Vec<FactKey>) -> Result<()>;
    /// Reserves the fact too.
    fn fact_json(&mut self, key: &FactKey) -> Result<Option<String>>;
    /// Returns once the batch is durable. After an error, it may or may not be.
    fn commit(self: Box<Self>, batch: &Batch) -> Result<()>;
}

pub enum Heard {
    /// No other running signer has this number.
    Seat(usize),
    ChangedApproval,
    Nothing,
}
