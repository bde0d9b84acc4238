//! Moves an embedded store to PostgreSQL, where its log becomes the first of a fleet.

use sealtrail_protocol::Home;

use crate::keys::Keys;
use crate::service::take_lock;
use crate::storage::{Membership, embedded_file, key_folder};
use crate::store::postgres::{Address, Postgres};
use crate::store::sqlite::Sqlite;
use crate::store::{Backend, StoreError};
use crate::{Config, ServiceError};

/// Gives the number of records. `progress` gets those done and their total. The embedded file stays as it is.
pub fn migrate(home: &Home, config: &Config, mut progress: impl FnMut(u64, u64)) -> Result<u64, ServiceError> {
    let refuse = |why: &str| ServiceError::from(StoreError(why.to_owned()));
    let address = Address::parse(config.store.as_ref().ok_or_else(|| refuse("name the database with `--store`"))?)?;
    if Membership::of(home)?.is_some() || !embedded_file(home).exists() {
        return Err(refuse("this home uses no embedded store, so there is nothing to move"));
    }
    let _no_signer_starts = take_lock(home)?;
    let (embedded, keys) = (Sqlite::open(&embedded_file(home))?, key_folder(home, config, None));
    Keys::open(&home.signer_dir().join("keys"), false)?.copy_to(&keys)?;

    let (size, mut done) = (embedded.sizes()?[0], 0);
    let fleet = Postgres::create_from(address.clone(), config.logs, &embedded.log_ids()[0], |add| {
        embedded.each_batch(|batch| {
            done += batch.records.len() as u64;
            progress(done, size);
            add(batch)
        })
    })?;
    Membership::new(&address, &keys, &fleet).save(home)?;
    Ok(size)
}
