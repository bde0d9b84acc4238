//! Opens the database, creates it on first use, and refuses one from a newer release.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use sealtrail_platform::files::open_private;
use sealtrail_protocol::random;

use super::Sqlite;
use crate::store::StoreError;
use crate::store::codec::Codec;

const FORMAT_VERSION: i64 = 1;

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        // SQLite gives its other files the mode of this one.
        open_private(File::options().append(true).create(true), path).map_err(|error| StoreError::file(path, error))?;
        Self::open_existing(path).map_err(|error| StoreError::file(path, error))
    }

    fn open_existing(path: &Path) -> Result<Self, StoreError> {
        let mut writer = connect(path)?;
        let version: i64 = writer.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if version > FORMAT_VERSION {
            return Err(StoreError(format!(
                "it has format {version}, and this release reads up to {FORMAT_VERSION}; upgrade Sealtrail"
            )));
        }
        // `fullfsync` is for macOS, whose plain sync stops at the drive's cache.
        writer.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = FAST",
        )?;
        if version == 0 {
            create(&mut writer)?;
        }
        let (log_id, dictionary): (String, Vec<u8>) =
            writer.query_one("SELECT id, dictionary FROM log", [], |row| row.try_into())?;
        Ok(Self {
            path: path.to_owned(),
            log_id: [log_id],
            codec: Codec::new(&dictionary),
            writer: writer.into(),
            readers: Vec::new().into(),
        })
    }
}

pub(super) fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(Duration::from_secs(10))?;
    keep_statements(&connection).map(|()| connection)
}

pub fn keep_statements(connection: &Connection) -> rusqlite::Result<()> {
    connection.set_prepared_statement_cache_capacity(64);
    // Otherwise a statement with a parameter for its limit is compiled again at each use.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true).map(drop)
}

fn create(connection: &mut Connection) -> rusqlite::Result<()> {
    let transaction = connection.transaction()?;
    transaction.execute_batch(include_str!("schema.sql"))?;
    let log_ids = [hex::encode(random::<16>())];
    transaction.execute("INSERT INTO log VALUES (?, ?)", (&log_ids[0], Codec::new_dictionary(&log_ids)))?;
    transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
    transaction.commit()
}
