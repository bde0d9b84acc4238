//! Durable storage behind a coarse interface: commit a batch, read a range, look up a key.
//!
//! The embedded store has one log. A fleet's has several, and a run lies wholly in one of them.

mod backend;
mod codec;
mod one_log;
pub mod postgres;
mod rows;
pub mod sqlite;

use std::fmt::Display;
use std::ops::{ControlFlow, Deref, Range};
use std::path::Path;

use jiff::Timestamp;
use sealtrail_protocol::{ErrorCode, RpcError};

pub use self::backend::{Backend, Heard, Turn};
pub use self::one_log::{LOWEST_STORED_LEVEL, OneLog, Tree};
pub use self::rows::*;

const CONTENTS_A_READ: usize = 64;
const PAGE: u64 = 2000;

pub struct Store(Box<dyn Backend>);

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(pub String);

type Result<T> = std::result::Result<T, StoreError>;

impl Store {
    pub fn new(backend: impl Backend + 'static) -> Self {
        Self(Box::new(backend))
    }

    pub fn log_numbers(&self) -> Range<LogNumber> {
        0..self.log_ids().len() as LogNumber
    }

    pub fn log(&self, number: LogNumber) -> OneLog<'_> {
        OneLog { store: self, number }
    }

    pub fn logs(&self) -> impl Iterator<Item = OneLog<'_>> {
        self.log_numbers().map(|number| self.log(number))
    }

    /// The records in all logs.
    pub fn size(&self) -> Result<u64> {
        Ok(self.sizes()?.iter().sum())
    }

    pub fn record(&self, position: Position) -> Result<Record> {
        self.record_at(position)?.ok_or_else(|| StoreError::damaged(format_args!("record {position} is missing")))
    }

    pub fn content(&self, position: Position) -> Result<Option<Vec<u8>>> {
        Ok(self.contents(&[position])?.remove(&position))
    }

    /// The content of each record, read ahead a few at a time.
    pub fn contents_of(&self, records: &[Record]) -> impl Iterator<Item = Result<Option<Vec<u8>>>> {
        records.chunks(CONTENTS_A_READ).flat_map(|chunk| {
            let positions: Vec<_> = chunk.iter().map(|record| record.position).collect();
            let mut found = self.contents(&positions);
            positions
                .into_iter()
                .map(move |position| Ok(found.as_mut().map_err(|error| error.clone())?.remove(&position)))
        })
    }

    /// Visits a whole run in order, a page at a time.
    pub fn each_run_record(&self, run: RunNumber, mut visit: impl FnMut(Record) -> Result<()>) -> Result<()> {
        for start in (0..).step_by(PAGE as usize) {
            let page = self.run_records(run, start..start + PAGE)?;
            let is_last = (page.len() as u64) < PAGE;
            page.into_iter().try_for_each(&mut visit)?;
            if is_last {
                break;
            }
        }
        Ok(())
    }

    pub fn run_numbered(&self, number: RunNumber) -> Result<RunRow> {
        let missing = || StoreError::damaged(format_args!("the run that begins at record {number} is missing"));
        self.run_at(number)?.ok_or_else(missing)
    }

    pub fn tenants(&self) -> Result<Vec<String>> {
        self.tenants_in(None)
    }

    pub fn fact<F: Fact>(&self, key: &str) -> Result<Option<F>> {
        self.fact_json(F::SPACE, key)?.map_or(Ok(None), |json| F::current(&json, Timestamp::now()))
    }

    pub fn facts_starting_with<F: Fact>(&self, prefix: &str, limit: usize) -> Result<Vec<F>> {
        let found = self.fact_json_starting_with(F::SPACE, prefix, limit)?;
        found.iter().filter_map(|json| F::current(json, Timestamp::now()).transpose()).collect()
    }

    /// The facts that `wanted` accepts, the last changed first.
    pub fn newest_facts<F: Fact>(
        &self,
        only_open: bool,
        limit: usize,
        mut wanted: impl FnMut(&F) -> bool,
    ) -> Result<Vec<F>> {
        let mut facts = Vec::new();
        self.each_newest_fact(F::SPACE, only_open, &mut |json| {
            if facts.len() >= limit {
                return Ok(ControlFlow::Break(()));
            }
            facts.extend(F::current(json, Timestamp::now())?.filter(&mut wanted));
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(facts)
    }
}

impl Deref for Store {
    type Target = dyn Backend;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// Sorts after every key that starts with `prefix`.
fn past(prefix: &str) -> String {
    format!("{prefix}{}", char::MAX)
}

impl StoreError {
    pub fn file(path: &Path, cause: impl Display) -> Self {
        Self(format!("cannot use `{}`: {cause}", path.display()))
    }

    pub fn damaged(what: impl Display) -> Self {
        Self(format!("the store is damaged ({what}); run `sealtrail signer fsck`"))
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self(format!("the store failed: {error}"))
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::damaged(error)
    }
}

impl From<StoreError> for RpcError {
    fn from(error: StoreError) -> Self {
        ErrorCode::Unavailable.because(error).retry_after(100)
    }
}
