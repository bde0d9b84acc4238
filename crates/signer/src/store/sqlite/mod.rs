//! The embedded store: SQLite in write-ahead mode, synced at every commit.

mod copy;
mod read;
mod schema;
mod write;

use std::path::PathBuf;

use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::Connection;

pub use self::schema::keep_statements;
use super::codec::Codec;
use super::{Backend, Batch, FactKey, LogNumber, Record, Result, Turn};

pub struct Sqlite {
    path: PathBuf,
    log_id: [String; 1],
    codec: Codec,
    writer: Mutex<Connection>,
    readers: Mutex<Vec<Connection>>,
}

/// The home's lock already keeps every other writer out.
struct OwnTurn<'a>(&'a Sqlite);

impl Turn for OwnTurn<'_> {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn news(&mut self, _: LogNumber) -> Option<Vec<Record>> {
        Some(Vec::new())
    }

    fn reserve(&mut self, _: Vec<FactKey>) -> Result<()> {
        Ok(())
    }

    fn fact_json(&mut self, (space, key): &FactKey) -> Result<Option<String>> {
        self.0.fact_json(space, key)
    }

    fn commit(self: Box<Self>, batch: &Batch) -> Result<()> {
        if batch.is_empty() { Ok(()) } else { self.0.commit(batch) }
    }
}
