//! Which store a home uses. It never changes unasked: another one would know none of its effect keys or halts.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use sealtrail_platform::StagedFile;
use sealtrail_platform::files::create_private_dir;
use sealtrail_protocol::Home;
use serde::{Deserialize, Serialize};

use crate::Config;
use crate::keys::Keys;
use crate::store::postgres::{Address, Postgres};
use crate::store::sqlite::Sqlite;
use crate::store::{Backend, Store, StoreError};

type Result<T> = std::result::Result<T, StoreError>;

/// The fleet that a home belongs to, as `signer/fleet.toml` keeps it.
#[derive(Deserialize, PartialEq, Serialize)]
pub struct Membership {
    version: u32,
    /// Without its password.
    store: String,
    keys: PathBuf,
    /// Of the fleet's first log.
    log_id: Option<String>,
}

pub fn embedded_file(home: &Home) -> PathBuf {
    home.signer_dir().join("store.db")
}

/// Makes the store if `may_create` and there is none yet.
pub fn open(home: &Home, config: &Config, may_create: bool) -> Result<(Store, Keys)> {
    let known = Membership::of(home)?;
    let keys = key_folder(home, config, known.as_ref());
    let Some(url) = config.store.as_ref().or(known.as_ref().map(|known| &known.store)) else {
        if !may_create && !embedded_file(home).exists() {
            return Err(StoreError::file(&embedded_file(home), "no signer has run on this home"));
        }
        return with_keys(Sqlite::open(&embedded_file(home))?, &keys);
    };
    let (address, expected) = (Address::parse(url)?, known.as_ref().and_then(|known| known.log_id.as_ref()));
    if may_create && known.is_none() && has_runs(home)? {
        let advice = "it holds runs; `sealtrail signer migrate` moves them to PostgreSQL, or use another home";
        return Err(StoreError::file(&embedded_file(home), advice));
    }
    let fleet = Postgres::open(address.clone(), (may_create && expected.is_none()).then_some(config.logs))?;
    if expected.is_some_and(|expected| *expected != fleet.log_ids()[0]) {
        let advice = format!("`{}` is not the fleet that this home has used; use another home for it", address.public);
        return Err(StoreError(advice));
    }
    let membership = Membership::new(&address, &keys, &fleet);
    let opened = with_keys(fleet, &keys)?;
    if may_create && known.as_ref() != Some(&membership) {
        membership.save(home)?;
    }
    Ok(opened)
}

pub fn key_folder(home: &Home, config: &Config, known: Option<&Membership>) -> PathBuf {
    let named = config.keys.as_ref().or(known.map(|known| &known.keys));
    named.cloned().unwrap_or_else(|| home.signer_dir().join("keys"))
}

fn with_keys(backend: impl Backend + 'static, folder: &Path) -> Result<(Store, Keys)> {
    let store = Store::new(backend);
    let keys = Keys::open(folder, store.size()? == 0)?;
    Ok((store, keys))
}

fn has_runs(home: &Home) -> Result<bool> {
    Ok(embedded_file(home).exists() && !Sqlite::open(&embedded_file(home))?.tenants_in(None)?.is_empty())
}

impl Membership {
    pub fn new(address: &Address, keys: &Path, fleet: &Postgres) -> Self {
        Self {
            version: 1,
            store: address.public.clone(),
            keys: keys.to_owned(),
            log_id: fleet.log_ids().first().cloned(),
        }
    }

    pub fn of(home: &Home) -> Result<Option<Self>> {
        let path = Self::file(home);
        match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(StoreError::file(&path, error)),
            Ok(text) => match toml::from_str(&text) {
                Ok(known @ Self { version: 1, .. }) => Ok(Some(known)),
                Ok(_) => Err(StoreError::file(&path, "it is from a newer release; upgrade Sealtrail")),
                Err(error) => Err(StoreError::file(&path, error.message())),
            },
        }
    }

    pub fn save(&self, home: &Home) -> Result<()> {
        let write = || -> std::io::Result<()> {
            create_private_dir(&home.signer_dir())?;
            let text = toml::to_string(self).map_err(std::io::Error::other)?;
            StagedFile::holding(&Self::file(home), text.as_bytes())?.commit()
        };
        write().map_err(|error| StoreError::file(&Self::file(home), error))
    }

    fn file(home: &Home) -> PathBuf {
        home.signer_dir().join("fleet.toml")
    }
}
