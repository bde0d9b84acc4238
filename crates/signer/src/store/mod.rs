//! Durable storage behind a coarse interface: commit a batch, read a range, look up a key.

mod codec;
mod read;
mod schema;
mod write;

use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::Connection;
use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{Event, RunId};
use sealtrail_protocol::messages::RunState;
use sealtrail_protocol::{ErrorCode, RpcError};

use self::codec::Codec;
use crate::content::RunSecret;

/// The record tree's nodes below this level are recomputed from their records instead of stored.
pub const LOWEST_STORED_LEVEL: u8 = 4;

/// SQLite in write-ahead mode, synced at every commit.
pub struct Store {
    path: PathBuf,
    log_id: String,
    codec: Codec,
    writer: Mutex<Connection>,
    readers: Mutex<Vec<Connection>>,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(pub String);

/// All or none of it is stored.
#[derive(Default)]
pub struct Batch {
    pub records: Vec<Record>,
    pub new_runs: Vec<RunRow>,
    pub run_states: Vec<(RunNumber, RunState)>,
    /// Sealed content, by the `seq` of its record.
    pub content: Vec<(u64, Vec<u8>)>,
    /// Runs whose content is to go.
    pub forgotten_content: Vec<RunNumber>,
    pub nodes: Vec<Node>,
    pub leaves: Vec<RegistryLeaf>,
    /// `None` removes the fact.
    pub facts: HashMap<(&'static str, String), Option<FactRow>>,
}

/// The `seq` of a run's first record.
pub type RunNumber = u64;

pub struct Record {
    pub seq: u64,
    pub run: RunNumber,
    pub run_seq: u64,
    /// Canonical JSON: exactly the bytes that were hashed.
    pub event: Vec<u8>,
    pub signature: [u8; 64],
    /// What the request that wrote this record was told, for when it is sent again.
    pub answer: Option<Vec<u8>>,
}

pub struct RunRow {
    pub number: RunNumber,
    pub tenant: String,
    pub run_id: RunId,
    pub state: RunState,
    /// JSON that the store does not look into.
    pub origin: String,
    /// `None` once erased.
    pub secret: Option<RunSecret>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Tree<'a> {
    Records,
    Registry { tenant: &'a str },
}

pub struct Node {
    /// `None` in the record tree.
    pub tenant: Option<String>,
    pub level: u8,
    pub index: u64,
    pub hash: Hash,
}

pub struct RegistryLeaf {
    pub tenant: String,
    pub index: u64,
    pub bytes: Vec<u8>,
}

pub struct FactRow {
    pub json: String,
    pub at: Timestamp,
    /// Open facts can be listed without reading the others.
    pub is_open: bool,
    pub expires: Option<Timestamp>,
}

/// State that reaches across runs, such as an effect key or a halt. It commits with the records that change it.
pub trait Fact: serde::Serialize + serde::de::DeserializeOwned {
    const SPACE: &'static str;

    fn is_open(&self) -> bool {
        false
    }

    /// From then on it reads as absent.
    fn expires(&self) -> Option<Timestamp> {
        None
    }
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.records.is_empty() && self.facts.is_empty()
    }
}

impl Record {
    pub fn hash(&self) -> Hash {
        Hash::of(&self.event)
    }

    pub fn parse(&self) -> Result<Event, StoreError> {
        serde_json::from_slice(&self.event)
            .map_err(|error| StoreError::damaged(format_args!("record {}: {error}", self.seq)))
    }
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
