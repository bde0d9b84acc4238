//! Reads the whole store and checks it against itself: signatures, both chains, trees, checkpoints, runs and content.

mod facts;

use std::collections::HashMap;

use sealtrail_evidence::event::{Body, Event};
use sealtrail_evidence::merkle::{Frontier, leaf_hash};
use sealtrail_evidence::note::{Note, Role, VerifierKey};
use sealtrail_evidence::registry::Leaf;
use sealtrail_evidence::{Hash, PublicKey};
use sealtrail_protocol::Home;
use sealtrail_protocol::messages::RunState;
use serde::Serialize;

use self::facts::Promised;
use crate::content::RunSecret;
use crate::export::disclosed_item;
use crate::keys::Keys;
use crate::log::{LastCheckpoint, SINGLETON};
use crate::store::{LOWEST_STORED_LEVEL, OneLog, Record, RunNumber, StoreError, Tree};
use crate::{Config, ServiceError, storage};

const PAGE: u64 = 2000;
const MOST_PROBLEMS: usize = 100;

#[derive(Debug, Default, Serialize)]
pub struct FsckReport {
    pub records: u64,
    pub runs: u64,
    /// The first hundred.
    pub problems: Vec<String>,
}

struct Walk<'a> {
    store: OneLog<'a>,
    report: &'a mut FsckReport,
    promised: &'a mut Promised,
    /// `None` after a record that could not be read.
    head: Option<Hash>,
    tree: Frontier,
    key: Option<PublicKey>,
    /// The next `run_seq` and the last hash of each unfinished run.
    runs: HashMap<RunNumber, (u64, Hash)>,
    secrets: HashMap<RunNumber, RunSecret>,
}

/// Needs no signer, and is safe beside a running one. `progress` gets the records done and their total.
pub fn fsck(home: &Home, config: &Config, mut progress: impl FnMut(u64, u64)) -> Result<FsckReport, ServiceError> {
    let (store, keys) = storage::open(home, config, false)?;
    let (mut report, mut promised, total) = (FsckReport::default(), Promised::default(), store.size()?);
    for log in store.logs() {
        // In this order, so that the checkpoint covers nothing past `size`.
        let (checkpoint, size) = (log.fact::<LastCheckpoint>(SINGLETON)?, log.size()?);
        let (tree, runs, secrets, head) = (Frontier::default(), HashMap::new(), HashMap::new(), Some(Hash::ZERO));
        let mut walk =
            Walk { store: log, report: &mut report, promised: &mut promised, head, tree, key: None, runs, secrets };
        for start in (0..size).step_by(PAGE as usize) {
            walk.check_page(start, size.min(start + PAGE));
            progress(walk.report.records, total);
        }
        let registries = log.tenants()?.into_iter().map(|tenant| check_registry(log, &tenant));
        let checked = registries.chain([check_checkpoint(log, &keys, checkpoint)]);
        report.problems.extend(checked.filter_map(Result::err).map(|error| error.0));
    }
    report.problems.extend(promised.problems(&store));
    report.problems.extend(store.structural_problems()?);
    report.problems.truncate(MOST_PROBLEMS);
    Ok(report)
}

impl Walk<'_> {
    fn check_page(&mut self, start: u64, end: u64) {
        let log = self.store;
        // One damaged record fails the page, and must not hide the others.
        let one_by_one = |_| (start..end).filter_map(|seq| log.record(seq).ok()).collect();
        let records = log.records(start..end).unwrap_or_else(one_by_one);
        let mut page = records.iter().zip(log.store.contents_of(&records)).peekable();
        for seq in start..end {
            let found = page.next_if(|(record, _)| record.seq == seq);
            match found.and_then(|(record, sealed)| Some((record, record.parse().ok()?, sealed))) {
                Some((record, event, sealed)) => {
                    // Nor may one unreadable content hide those that were read with it.
                    let sealed = sealed.or_else(|_| log.store.content(record.position));
                    self.check(record, &event, sealed.unwrap_or_default());
                }
                None => {
                    self.note(seq, "is missing or unreadable");
                    self.head = None;
                }
            }
            self.report.records += 1;
        }
    }

    fn check(&mut self, record: &Record, event: &Event, sealed: Option<Vec<u8>>) {
        let (seq, hash) = (record.seq, record.hash());
        if let Body::SignerEpoch { keys } = &event.body {
            self.key = keys.first().and_then(|key| PublicKey::from_spki_base64(&key.spki).ok());
        }
        if !self.key.as_ref().is_some_and(|key| key.verify_record(&event.position(), &hash, &record.signature)) {
            self.note(seq, "does not match its signature");
        }
        if event.seq != seq
            || event.log_id != self.store.id()
            || self.head.replace(hash).is_some_and(|head| head != event.prev_hash)
        {
            self.note(seq, "does not follow the record before it");
        }
        let expected =
            if record.run == record.position { Some((0, Hash::ZERO)) } else { self.runs.remove(&record.run) };
        if expected != Some((event.run_seq, event.run_prev_hash)) || record.run_seq != event.run_seq {
            self.note(seq, &format!("does not follow in its run `{}`", event.run_id));
        }
        let is_final = matches!(event.body, Body::RunFinal { .. });
        if !is_final {
            self.runs.insert(record.run, (event.run_seq + 1, hash));
        }
        self.report.runs += u64::from(matches!(event.body, Body::RunRegistered(_)));
        if event.run_seq == 0 || is_final {
            let row = self.store.store.run_numbered(record.run);
            self.secrets.extend(row.as_ref().ok().and_then(|row| row.secret).map(|secret| (record.run, secret)));
            if !row.is_ok_and(|row| {
                (&row.tenant, &row.run_id) == (&event.tenant, &event.run_id)
                    && (!is_final || row.state == RunState::Closed)
            }) {
                self.note(seq, &format!("disagrees with the table of runs about `{}`", event.run_id));
            }
        }
        self.check_content(record, event, sealed);
        if is_final {
            self.secrets.remove(&record.run);
        }
        self.promised.observe(event);
        self.check_tree(seq, hash);
    }

    /// Content may be gone, by pruning or erasure, but what is there must be what was signed.
    fn check_content(&mut self, record: &Record, event: &Event, sealed: Option<Vec<u8>>) {
        let Some((secret, sealed)) = self.secrets.get(&record.run).zip(sealed) else { return };
        let is_sound = secret.open(sealed).is_some_and(|content| {
            content.cut || disclosed_item(secret, event, content.json).is_none_or(|(_, matches)| matches)
        });
        if !is_sound {
            self.note(record.seq, "has content that is not what it commits to");
        }
    }

    /// After the first problem every later node would differ too, which says nothing new.
    fn check_tree(&mut self, seq: u64, hash: Hash) {
        let mut is_stored = true;
        self.tree.push(leaf_hash(&hash.0), |level, index, node| {
            is_stored &= level < LOWEST_STORED_LEVEL
                || self.store.node(Tree::Records, level, index).is_ok_and(|stored| stored == node);
        });
        if !is_stored && self.report.problems.is_empty() {
            self.note(seq, "completes a tree node that is stored otherwise");
        }
    }

    fn note(&mut self, seq: u64, problem: &str) {
        if self.report.problems.len() < MOST_PROBLEMS {
            self.report.problems.push(format!("record {seq}{} {problem}", self.store.suffix()));
        }
    }
}

fn check_checkpoint(store: OneLog<'_>, keys: &Keys, stored: Option<LastCheckpoint>) -> Result<(), StoreError> {
    let wrong = |what: &str| StoreError(format!("the last checkpoint{} {what}", store.suffix()));
    let Some(stored) = stored else { return if store.size()? == 0 { Ok(()) } else { Err(wrong("is missing")) } };
    let note = Note::parse(stored.note.as_bytes()).map_err(|_| wrong("is unreadable"))?;
    if !note.signed_by(&VerifierKey::new(&note.checkpoint.origin, Role::Log, keys.log.public())).unwrap_or(false) {
        return Err(wrong("was not signed by the log's key"));
    }
    let size = note.checkpoint.size;
    match Frontier::load(size, |level, index| store.node(Tree::Records, level, index)) {
        Ok(tree) if size <= store.size()? && tree.root() == note.checkpoint.root => Ok(()),
        _ => Err(wrong(&format!("signs {size} records that the store does not hold"))),
    }
}

fn check_registry(store: OneLog<'_>, tenant: &str) -> Result<(), StoreError> {
    let missing = |at| StoreError(format!("leaf {at} of the registry of `{tenant}`{} is missing", store.suffix()));
    let (size, mut tree) = (store.registry_size(tenant)?, Frontier::default());
    for start in (0..size).step_by(PAGE as usize) {
        for bytes in store.registry_leaves(tenant, start..size.min(start + PAGE))? {
            let at = tree.size();
            let mut is_sound = Leaf::from_bytes(&bytes)
                .is_some_and(|leaf| store.record(leaf.seq).is_ok_and(|record| record.hash() == leaf.record_hash));
            tree.push(leaf_hash(&bytes), |level, index, node| {
                is_sound &= store.node(Tree::Registry { tenant }, level, index).is_ok_and(|stored| stored == node)
            });
            if !is_sound {
                return Err(StoreError(format!(
                    "leaf {at} of the registry of `{tenant}`{} does not match its record or its tree",
                    store.suffix()
                )));
            }
        }
    }
    match store.node(Tree::Registry { tenant }, 0, size) {
        // The tree still has a leaf that the table has lost.
        Ok(_) if store.registry_size(tenant)? == size => Err(missing(size)),
        _ if tree.size() < size => Err(missing(tree.size())),
        _ => Ok(()),
    }
}
