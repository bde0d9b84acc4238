//! Finds records by the ids in them, and sums up runs. A cache, filled off the writer's path: deleting it loses nothing.

mod follow;
mod query;

use std::fs;
use std::path::PathBuf;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use rusqlite::Connection;
use sealtrail_protocol::create_private_dir;

use crate::store::{Store, StoreError};

const FORMAT_VERSION: i64 = 1;

const SCHEMA: &str = "
    CREATE TABLE cursor (size INTEGER NOT NULL, head BLOB NOT NULL);
    INSERT INTO cursor VALUES (0, zeroblob(32));
    CREATE TABLE ids (id TEXT, run INTEGER, run_seq INTEGER, kind INTEGER, PRIMARY KEY (id, run, run_seq, kind)) WITHOUT ROWID;
    CREATE TABLE runs (number INTEGER PRIMARY KEY, tenant TEXT NOT NULL, run_id TEXT NOT NULL, summary TEXT NOT NULL);";

pub struct Index {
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
        Self { path, tables: Mutex::default() }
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
