//! Finds records by the ids in them, and sums up runs. A cache, filled off the writer's path: deleting it loses nothing.

pub mod batches;
mod follow;
mod ids;
mod keys;
mod runs;
mod summary;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use rusqlite::Connection;
use sealtrail_protocol::create_private_dir;

pub use self::ids::Spelled;
use crate::store::{Store, StoreError};

/// The part of a run that holds what concerns all of it. No call has this id.
pub const WHOLE_RUN: &str = "";

/// `ids.kind` is an `IdKind` by its number, so a change to their order needs a new version too.
const FORMAT_VERSION: i64 = 3;

/// An id that many runs share has one row for each, with the run's number as its `seq`.
const SCHEMA: &str = "
    CREATE TABLE cursor (size INTEGER NOT NULL, head BLOB NOT NULL);
    INSERT INTO cursor VALUES (0, zeroblob(32));
    CREATE TABLE ids (id TEXT, kind INTEGER, seq INTEGER, run INTEGER NOT NULL, PRIMARY KEY (id, kind, seq)) WITHOUT ROWID;
    CREATE TABLE parts (run INTEGER, part TEXT, seq INTEGER, PRIMARY KEY (run, part, seq)) WITHOUT ROWID;
    CREATE TABLE runs (number INTEGER PRIMARY KEY, tenant TEXT, run_id TEXT, started_at TEXT, last_at TEXT,
        marks INTEGER, summary TEXT);
    CREATE INDEX marked_runs ON runs (number, marks, last_at) WHERE marks > 0;
    CREATE TABLE tenants (tenant TEXT PRIMARY KEY) WITHOUT ROWID;";

pub struct Index {
    pub batches: Arc<batches::Batches>,
    path: PathBuf,
    tables: Mutex<Option<Tables>>,
}

/// The index at a moment when it had every record.
pub struct Tables {
    connection: Connection,
    /// The number of records that it has seen.
    size: u64,
}

impl Index {
    /// Opens nothing yet.
    pub fn new(path: PathBuf) -> Self {
        Self { batches: Arc::default(), path, tables: Mutex::default() }
    }

    pub fn caught_up(&self, store: &Store) -> Result<MappedMutexGuard<'_, Tables>, StoreError> {
        let size = store.size()?;
        let mut tables = self.lock(store)?;
        while tables.size < size {
            tables.advance(store, size)?;
        }
        Ok(tables)
    }

    /// Takes in some new records, holding up readers only briefly. False when there were none.
    pub fn advance(&self, store: &Store) -> Result<bool, StoreError> {
        self.batches.forget_unused();
        let size = store.size()?;
        let mut tables = self.lock(store)?;
        let is_behind = tables.size < size;
        if is_behind {
            tables.advance(store, size)?;
        }
        Ok(is_behind)
    }

    fn lock(&self, store: &Store) -> Result<MappedMutexGuard<'_, Tables>, StoreError> {
        let mut slot = self.tables.lock();
        let tables = match slot.take() {
            Some(tables) => tables,
            None => self.open(store).or_else(|_| self.rebuild(store))?,
        };
        Ok(MutexGuard::map(slot, |slot| slot.insert(tables)))
    }

    fn open(&self, store: &Store) -> Result<Tables, StoreError> {
        create_private_dir(&self.path.with_file_name("")).map_err(|error| StoreError::file(&self.path, error))?;
        let connection = Connection::open(&self.path)?;
        connection
            .execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?;
        connection.set_prepared_statement_cache_capacity(64);
        match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => {
                connection.execute_batch(&format!("BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT_VERSION}; COMMIT"))?
            }
            FORMAT_VERSION => {}
            _ => return Err(StoreError::file(&self.path, "it is from another release")),
        }
        let (size, head): (i64, [u8; 32]) =
            connection.query_one("SELECT size, head FROM cursor", [], |row| row.try_into())?;
        // A store that was restored from a backup is not the one that this index followed.
        if size > 0 && store.record(size as u64 - 1)?.hash().0 != head {
            return Err(StoreError::file(&self.path, "it is of another log"));
        }
        Ok(Tables { connection, size: size as u64 })
    }

    fn rebuild(&self, store: &Store) -> Result<Tables, StoreError> {
        for file in [self.path.with_extension("db-wal"), self.path.clone()] {
            let _ = fs::remove_file(file);
        }
        self.open(store)
    }
}
