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
use rusqlite::{Connection, OptionalExtension};
use sealtrail_platform::files::create_private_dir;

pub use self::ids::Spelled;
use crate::store::sqlite::keep_statements;
use crate::store::{OneLog, Store, StoreError};

/// The part of a run that holds what concerns all of it. No call has this id.
pub const WHOLE_RUN: &str = "";

/// `ids.kind` is an `IdKind` by its number, so a change to their order needs a new version too.
const FORMAT_VERSION: i64 = 4;

/// A `seq` here is a record's position. An id that many runs share has one row for each, with the run's number as its `seq`.
const SCHEMA: &str = "
    CREATE TABLE cursors (log INTEGER PRIMARY KEY, size INTEGER NOT NULL, head BLOB NOT NULL);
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
    /// The number of records that it has seen of each log.
    sizes: Vec<u64>,
}

impl Index {
    /// Opens nothing yet.
    pub fn new(path: PathBuf) -> Self {
        Self { batches: Arc::default(), path, tables: Mutex::default() }
    }

    pub fn caught_up(&self, store: &Store) -> Result<MappedMutexGuard<'_, Tables>, StoreError> {
        let sizes = store.sizes()?;
        let mut tables = self.lock(store, &sizes)?;
        while tables.advance(store, &sizes)? {}
        Ok(tables)
    }

    /// Takes in some new records, holding up readers only briefly. False when there were none.
    pub fn advance(&self, store: &Store) -> Result<bool, StoreError> {
        self.batches.forget_unused();
        let sizes = store.sizes()?;
        self.lock(store, &sizes)?.advance(store, &sizes)
    }

    /// Before a clean stop. Closing folds the journal into the file.
    pub fn close(&self) {
        self.tables.lock().take();
    }

    fn lock(&self, store: &Store, sizes: &[u64]) -> Result<MappedMutexGuard<'_, Tables>, StoreError> {
        let mut slot = self.tables.lock();
        // A fleet's database can be restored, or fail over, under a signer that runs on.
        let is_sound = |tables: &Tables| {
            let mut moved = store.logs().zip(tables.sizes.iter().zip(sizes)).filter(|(_, (seen, size))| seen != size);
            !store.is_fleet() || moved.all(|(log, _)| matches!(cursor(&tables.connection, log), Ok(Some(_))))
        };
        let tables = match slot.take().filter(is_sound) {
            Some(tables) => tables,
            None => self.open(store)?,
        };
        Ok(MutexGuard::map(slot, |slot| slot.insert(tables)))
    }

    /// An error of the store is no reason to build the index again.
    fn open(&self, store: &Store) -> Result<Tables, StoreError> {
        if let Ok(connection) = self.connect()
            && let Some(sizes) = store.logs().map(|log| cursor(&connection, log)).collect::<Result<_, _>>()?
        {
            return Ok(Tables { connection, sizes });
        }
        for file in [self.path.with_extension("db-wal"), self.path.clone()] {
            let _ = fs::remove_file(file);
        }
        Ok(Tables { connection: self.connect()?, sizes: vec![0; store.log_ids().len()] })
    }

    fn connect(&self) -> Result<Connection, StoreError> {
        create_private_dir(&self.path.with_file_name("")).map_err(|error| StoreError::file(&self.path, error))?;
        let connection = Connection::open(&self.path)?;
        connection
            .execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?;
        keep_statements(&connection)?;
        match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => {
                connection.execute_batch(&format!("BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT_VERSION}; COMMIT"))?
            }
            FORMAT_VERSION => {}
            _ => return Err(StoreError::file(&self.path, "it is from another release")),
        }
        Ok(connection)
    }
}

/// How many of the log's records the index has seen. `None` if it is damaged or followed another history.
fn cursor(index: &Connection, log: OneLog<'_>) -> Result<Option<u64>, StoreError> {
    let sql = "SELECT size, head FROM cursors WHERE log = ?";
    Ok(match index.query_one(sql, [log.number], |row| <(i64, [u8; 32])>::try_from(row)).optional() {
        Ok(Some((size, head))) => {
            let size = size as u64;
            log.records(size - 1..size)?.pop().filter(|last| last.hash().0 == head).map(|_| size)
        }
        Ok(None) => Some(0),
        Err(_) => None,
    })
}
