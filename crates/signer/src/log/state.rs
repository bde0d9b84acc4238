//! What the writer keeps in memory. All of it can be rebuilt from the store.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use sealtrail_evidence::event::{Body, DeclaredKey, SIGNER_RUN, SIGNER_TENANT};
use sealtrail_evidence::merkle::Frontier;
use sealtrail_evidence::{Hash, SigningKey};
use serde::{Deserialize, Serialize};

use super::{Draft, LastCheckpoint, Ledger, Log, Origin, RunInfo, Txn};
use crate::Result;
use crate::store::{Fact, RunNumber, StoreError, Tree};

/// The key of a fact that there is only one of.
pub const SINGLETON: &str = "";

pub struct State {
    pub head: Hash,
    pub tree: Frontier,
    pub registries: HashMap<String, Frontier>,
    pub key: SigningKey,
    /// Every run without a final record.
    pub unfinished: BTreeMap<RunNumber, Arc<RunInfo>>,
    /// Those that have been replayed from their records so far.
    pub ledgers: HashMap<RunNumber, Ledger>,
    /// Policies whose snapshot is known to be stored.
    pub policies: HashSet<Hash>,
}

/// The record keys, oldest first.
#[derive(Default, Deserialize, Serialize)]
pub struct KeyEpochs(pub Vec<KeyEpoch>);

#[derive(Deserialize, Serialize)]
pub struct KeyEpoch {
    pub kid: Hash,
    pub spki: String,
    /// Of its `signer.epoch` record. The `key.retire` of the key before it is the next record.
    pub first_seq: u64,
}

impl Fact for KeyEpochs {
    const SPACE: &'static str = "key-epochs";
}

impl State {
    pub fn load(log: &Log) -> Result<Box<Self>, StoreError> {
        let size = log.store.size()?;
        // Writing on would sign a second history for sizes that a checkpoint has already fixed.
        if log.store.fact::<LastCheckpoint>(SINGLETON)?.is_some_and(|last| last.size > size) {
            return Err(StoreError::damaged("records that a checkpoint signed are missing"));
        }
        let (head, key) = match log.store.fact::<KeyEpochs>(SINGLETON)?.and_then(|mut epochs| epochs.0.pop()) {
            Some(epoch) => (log.store.record(size.saturating_sub(1))?.hash(), log.keys.record_key(&epoch.kid)?),
            None if size == 0 => (Hash::ZERO, log.keys.new_record_key()?),
            None => return Err(StoreError::damaged("it names no record key")),
        };
        let unfinished = log.store.unfinished_runs()?.into_iter().map(|row| Ok((row.number, RunInfo::from_row(row)?)));
        Ok(Box::new(Self {
            head,
            tree: Frontier::load(size, |level, index| log.store.node(Tree::Records, level, index))?,
            registries: HashMap::new(),
            key,
            unfinished: unfinished.collect::<Result<_, StoreError>>()?,
            ledgers: HashMap::new(),
            policies: HashSet::new(),
        }))
    }
}

impl Txn<'_> {
    /// The run of the signer's own records. In a new log this begins it, by declaring the first key.
    pub fn signer_run(&mut self) -> Result<Arc<RunInfo>> {
        if let Some(run) = self.state.unfinished.get(&0) {
            return Ok(Arc::clone(run));
        }
        let run = self.begin_run(SIGNER_TENANT.to_owned(), SIGNER_RUN.into(), Origin::of_signer());
        self.declare_key(&run)?;
        Ok(run)
    }

    /// Signs with `key` from here on, and retires the one before it, whose id this returns.
    pub fn replace_key(&mut self, key: SigningKey) -> Result<Hash> {
        let run = self.signer_run()?;
        // What can fail comes first: the old key must not be gone unless the new one is declared.
        self.ledger(&run)?;
        self.fact::<KeyEpochs>(SINGLETON)?;
        let (kid, last_seq) = (std::mem::replace(&mut self.state.key, key).kid(), self.size() - 1);
        self.declare_key(&run)?;
        self.append(&run, Draft::new(Body::KeyRetire { kid, last_seq }))?;
        Ok(kid)
    }

    fn declare_key(&mut self, run: &Arc<RunInfo>) -> Result<()> {
        let (kid, spki) = (self.state.key.kid(), self.state.key.spki_base64());
        let mut epochs = self.fact::<KeyEpochs>(SINGLETON)?.unwrap_or_default();
        epochs.0.push(KeyEpoch { kid, spki: spki.clone(), first_seq: self.size() });
        self.put(SINGLETON, &epochs)?;
        self.append(
            run,
            Draft::new(Body::SignerEpoch { keys: vec![DeclaredKey { kid, alg: "ed25519".to_owned(), spki }] }),
        )
        .map(drop)
    }
}
