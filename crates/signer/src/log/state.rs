//! What the writer keeps in memory about one log. All of it can be rebuilt from the store.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use sealtrail_evidence::event::{Body, DeclaredKey, SIGNER_RUN, SIGNER_TENANT};
use sealtrail_evidence::merkle::{Frontier, leaf_hash};
use sealtrail_evidence::{Hash, SigningKey};
use serde::{Deserialize, Serialize};

use super::{Draft, LastCheckpoint, Ledger, Log, Origin, RunInfo, Txn};
use crate::Result;
use crate::store::{Fact, LogNumber, OneLog, Position, Record, RunNumber, StoreError, Tree};

/// The key of a fact that there is only one of.
pub const SINGLETON: &str = "";

pub struct State {
    pub log: LogNumber,
    pub head: Hash,
    pub head_position: Position,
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

impl KeyEpochs {
    /// Load these after the records that they are for, so that no key is newer.
    pub fn load(log: OneLog<'_>) -> Result<Self, StoreError> {
        Ok(log.fact(SINGLETON)?.unwrap_or_default())
    }
}

impl State {
    pub fn load(log: &Log, number: LogNumber) -> Result<Box<Self>, StoreError> {
        let stored = log.store.log(number);
        let size = stored.size()?;
        // Writing on would sign a second history for sizes that a checkpoint has already fixed.
        if stored.fact::<LastCheckpoint>(SINGLETON)?.is_some_and(|last| last.size > size) {
            return Err(StoreError::damaged("records that a checkpoint signed are missing"));
        }
        // A new log takes the key of the first.
        let key = match KeyEpochs::load(if size == 0 { log.store.log(0) } else { stored })?.0.pop() {
            Some(epoch) => log.keys.record_key(&epoch.kid)?,
            None if size == 0 => log.keys.new_record_key()?,
            None => return Err(StoreError::damaged("it names no record key")),
        };
        let last = size.checked_sub(1).map(|seq| stored.record(seq)).transpose()?;
        let unfinished = log.store.unfinished_runs(number)?;
        let unfinished = unfinished.into_iter().map(|row| Ok((row.number, RunInfo::from_row(row)?)));
        // Other signers may have closed runs meanwhile.
        log.directory.clear();
        Ok(Box::new(Self {
            log: number,
            head: last.as_ref().map_or(Hash::ZERO, Record::hash),
            head_position: last.map_or(0, |last| last.position),
            tree: Frontier::load(size, |level, index| stored.node(Tree::Records, level, index))?,
            registries: HashMap::new(),
            key,
            unfinished: unfinished.collect::<Result<_, StoreError>>()?,
            ledgers: HashMap::new(),
            policies: HashSet::new(),
        }))
    }

    /// Takes in what other signers have written. Only the records of replayed runs are parsed.
    pub fn catch_up(mut self: Box<Self>, log: &Log, news: Vec<Record>) -> Result<Box<Self>, StoreError> {
        for record in news {
            (self.head, self.head_position) = (record.hash(), record.position);
            self.tree.push(leaf_hash(&self.head.0), |_, _, _| ());
            if record.run_seq == 0 {
                self.registries.clear();
                self.unfinished.insert(record.run, RunInfo::from_row(log.store.run_numbered(record.run)?)?);
            }
            let Some(run) = self.unfinished.get(&record.run).filter(|run| !run.is_signers_own()) else {
                // A new key, or a leaf in every registry.
                return Self::load(log, self.log);
            };
            // An event is canonical, so its type comes last.
            if record.event.ends_with(br#""type":"run.final"}"#) {
                log.directory.forget(run);
                self.registries.clear();
                self.ledgers.remove(&record.run);
                self.unfinished.remove(&record.run);
            } else if let Some(ledger) = self.ledgers.get_mut(&record.run) {
                ledger.take(run, record)?;
            }
        }
        Ok(self)
    }
}

impl Txn<'_> {
    /// The run of the signer's own records. In a new log this begins it, by declaring the first key.
    pub fn signer_run(&mut self) -> Result<Arc<RunInfo>> {
        if let Some(run) = self.state.unfinished.values().next().filter(|run| run.is_signers_own()) {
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
        self.fact::<KeyEpochs>(&self.stored().key(SINGLETON))?;
        let (kid, last_seq) = (std::mem::replace(&mut self.state.key, key).kid(), self.size() - 1);
        self.declare_key(&run)?;
        self.append(&run, Draft::new(Body::KeyRetire { kid, last_seq }))?;
        Ok(kid)
    }

    fn declare_key(&mut self, run: &Arc<RunInfo>) -> Result<()> {
        let (kid, spki) = (self.state.key.kid(), self.state.key.spki_base64());
        let key = self.stored().key(SINGLETON);
        let mut epochs = self.fact::<KeyEpochs>(&key)?.unwrap_or_default();
        epochs.0.push(KeyEpoch { kid, spki: spki.clone(), first_seq: self.size() });
        self.put(&key, &epochs)?;
        self.append(
            run,
            Draft::new(Body::SignerEpoch { keys: vec![DeclaredKey { kid, alg: "ed25519".to_owned(), spki }] }),
        )
        .map(drop)
    }
}
