//! Opens a fleet's schema, creates it on first use, and refuses one from a newer release.

use sealtrail_protocol::random;

use super::connection::Connection;
use super::{Address, Pool, Postgres, lock_number};
use crate::store::codec::Codec;
use crate::store::{Batch, LogNumber, Result, StoreError};

const FORMAT_VERSION: i32 = 1;

/// Stores one batch of a copy.
pub type AddBatch<'a> = &'a mut dyn FnMut(&Batch) -> Result<()>;

impl Postgres {
    /// Creates a fleet with this many logs, if there is none and a number is given.
    pub fn open(address: Address, new_logs: Option<LogNumber>) -> Result<Self> {
        let open = || {
            let (mut connection, exists) = lock_schema(&address)?;
            if !exists {
                let logs = new_logs.ok_or_else(|| StoreError("it holds no Sealtrail store".to_owned()))?;
                create(&mut connection, &address, logs, None)?;
            }
            let fleet = load(&mut connection, address.clone())?;
            connection.script("COMMIT").map(|()| fleet.pool.keep(connection)).map(|()| fleet)
        };
        open().map_err(|error| unusable(&address, error))
    }

    /// Creates a fleet whose first log is a copy. That is one transaction, so no signer sees half of it.
    pub fn create_from(
        address: Address,
        logs: LogNumber,
        first_id: &str,
        copy: impl FnOnce(AddBatch<'_>) -> Result<()>,
    ) -> Result<Self> {
        let create = || {
            let (mut connection, exists) = lock_schema(&address)?;
            if exists {
                return Err(StoreError(
                    "it holds a Sealtrail store already; name another database or `schema`".to_owned(),
                ));
            }
            create(&mut connection, &address, logs, Some(first_id))?;
            let fleet = load(&mut connection, address.clone())?;
            copy(&mut |batch| fleet.write(&mut connection, batch, None))?;
            connection.script("COMMIT").map(|()| fleet)
        };
        create().map_err(|error| unusable(&address, error))
    }
}

fn unusable(address: &Address, error: StoreError) -> StoreError {
    StoreError(format!("cannot use `{}`: {error}", address.public))
}

/// Of signers that start together, one creates the schema and the others wait for it. Says whether it exists.
fn lock_schema(address: &Address) -> Result<(Connection, bool)> {
    let mut connection = Connection::open(address)?;
    connection
        .script(&format!("BEGIN; SELECT pg_advisory_xact_lock('{}'::bigint)", lock_number(address, "schema", "")))?;
    let sql = "SELECT 1 FROM pg_tables WHERE schemaname = $1 AND tablename = 'fleet'";
    let exists = !connection.query(sql, &[&address.schema])?.is_empty();
    Ok((connection, exists))
}

fn load(connection: &mut Connection, address: Address) -> Result<Postgres> {
    let fleet = connection.query("SELECT * FROM fleet", &[])?.pop();
    let fleet = fleet.ok_or_else(|| StoreError::damaged("the table `fleet` is empty"))?;
    let version: i32 = fleet.try_get("version")?;
    if version > FORMAT_VERSION {
        return Err(StoreError(format!(
            "it has format {version}, and this release reads up to {FORMAT_VERSION}; upgrade Sealtrail"
        )));
    }
    let mut log_ids = Vec::new();
    for (expected, row) in (0_i16..).zip(connection.query("SELECT log, id FROM logs ORDER BY log", &[])?) {
        if row.try_get::<_, i16>(0)? != expected {
            return Err(StoreError(format!("the row of log {expected} is missing from the table `logs`")));
        }
        log_ids.push(row.try_get(1)?);
    }
    if log_ids.is_empty() {
        return Err(StoreError("the table `logs` is empty".to_owned()));
    }
    Ok(Postgres { pool: Pool::new(address), log_ids, codec: Codec::new(fleet.try_get("dictionary")?) })
}

fn create(connection: &mut Connection, address: &Address, logs: LogNumber, first_id: Option<&str>) -> Result<()> {
    // A user who was given a schema may not be allowed to create one.
    if connection.query("SELECT 1 FROM pg_namespace WHERE nspname = $1", &[&address.schema])?.is_empty() {
        connection.script(&format!("CREATE SCHEMA \"{}\"", address.schema))?;
    }
    connection.script(include_str!("schema.sql"))?;
    let fresh = std::iter::repeat_with(|| hex::encode(random::<16>()));
    let ids: Vec<_> = first_id.map(str::to_owned).into_iter().chain(fresh).take(logs.into()).collect();
    let dictionary = Codec::new_dictionary(&ids);
    connection.query("INSERT INTO fleet VALUES ($1, $2)", &[&FORMAT_VERSION, &dictionary])?;
    let sql = "INSERT INTO logs SELECT place - 1, id FROM unnest($1::text[]) WITH ORDINALITY AS ids (id, place)";
    connection.query(sql, &[&ids]).map(drop)
}
