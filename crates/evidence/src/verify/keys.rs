//! The keys that sign records: where the log declares and retires each, and whether a record is theirs.

use std::collections::{HashMap, HashSet};
use std::io::{Read, Seek};
use std::ops::RangeInclusive;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::checkpoint::Tree;
use super::findings::{Findings, Stop, counted};
use super::lines::{CHUNK, each_record};
use super::record::{Record, count, hash};
use super::{Topic, Verifier};
use crate::bundle::KEYS;
use crate::json::Json;
use crate::keys::BulkKey;
use crate::{Hash, PublicKey};

/// Bounds the memory that tables take.
const MAX_TABLES: usize = 16;

#[derive(Default)]
pub(super) struct Keys {
    log_id: Option<String>,
    by_kid: HashMap<Hash, Key>,
    tables: AtomicUsize,
    /// The hashes of the key records.
    pub records: HashSet<Hash>,
    last_seq: Option<u64>,
}

struct Key {
    public: PublicKey,
    /// The `seq`s that it may sign.
    valid: RangeInclusive<u64>,
    /// Built once the key has signed a whole chunk of records.
    table: OnceLock<BulkKey>,
}

/// What is wrong with a record.
pub(super) type Fault = &'static str;

/// A record with any fault of its hash or signature, or why a line is no record.
pub(super) type Checked<'a> = Result<(Record<'a>, Option<Fault>), String>;

impl<R: Read + Seek> Verifier<'_, R> {
    pub(super) fn check_keys(&mut self, tree: &Tree) -> Result<Keys, Stop> {
        let mut keys = Keys::default();
        let needs_certificates = self.options.trust.is_some_and(|trust| trust.beyond.pins_issuers);
        // Each of these records changes the keys that hold for the next, so `take` checks them one by one.
        let take = |record: &Record<'_>, _, findings: &mut Findings| {
            self.log.see(record, findings);
            check_certificates(record, needs_certificates, findings);
            keys.take(record, tree).unwrap_or_else(|fault| findings.about(record, Topic::Keys, fault));
        };
        self.bundle.stream(KEYS, |content| each_record(KEYS, content, &Keys::default(), &mut self.findings, take))?.0?;
        if keys.by_kid.is_empty() {
            return Err(self.findings.stop(Topic::Keys, "the bundle declares no key"));
        }
        let (declared, retired) = (keys.by_kid.len(), keys.by_kid.values().filter(|key| key.is_retired()).count());
        self.findings
            .pass(Topic::Keys, format_args!("{} declared in the log, {retired} retired", counted(declared, "key")));
        Ok(keys)
    }
}

fn check_certificates(record: &Record<'_>, are_needed: bool, findings: &mut Findings) {
    for key in record.data.get("keys").elements() {
        if key.get("cert").exists() {
            findings.add(Topic::NotChecked, "this verifier does not check certified keys");
        } else if are_needed && !record.data.get("bridge").exists() {
            findings.about(record, Topic::Keys, "the trust file pins issuers, and this key has no certificate");
        }
    }
}

impl Keys {
    pub fn check_all<'a>(&self, lines: Vec<Result<Record<'a>, String>>) -> Vec<Checked<'a>> {
        let records: Vec<_> = lines.iter().flatten().collect();
        let by_key = records.chunk_by(|a, b| a.kid == b.kid);
        let mut holds = by_key.flat_map(|records| self.signatures_hold(records)).collect::<Vec<_>>().into_iter();
        let mut with_fault = |record| {
            let fault = self.fault(&record, holds.next() == Some(true));
            (record, fault)
        };
        lines.into_iter().map(|line| line.map(&mut with_fault)).collect()
    }

    /// For records that all name one key.
    fn signatures_hold(&self, records: &[&Record<'_>]) -> Vec<bool> {
        let Some(key) = records.first().and_then(|first| self.by_kid.get(&first.kid)) else {
            return vec![false; records.len()];
        };
        if records.len() == CHUNK && self.tables.load(Relaxed) < MAX_TABLES {
            key.table.get_or_init(|| {
                self.tables.fetch_add(1, Relaxed);
                BulkKey::new(key.public)
            });
        }
        let signed: Vec<_> = records.iter().map(|record| record.signed()).collect();
        match key.table.get() {
            Some(table) => table.verify_all(&signed),
            None => signed.iter().map(|one| key.public.verify(&one.message, &one.signature)).collect(),
        }
    }

    fn fault(&self, record: &Record<'_>, signature_holds: bool) -> Option<Fault> {
        let seq = record.position.seq;
        Some(match self.by_kid.get(&record.kid).filter(|key| *key.valid.start() <= seq) {
            _ if !record.matches_its_hash() => "it was changed after it was signed",
            None => "the log had not declared its key",
            Some(_) if !signature_holds => "its signature does not hold",
            Some(key) if seq > *key.valid.end() => "its key had been retired",
            Some(_) if self.log_id.as_deref() != Some(record.position.log_id) => "it is from another log",
            Some(_) => return None,
        })
    }

    fn take(&mut self, record: &Record<'_>, tree: &Tree) -> Result<(), Fault> {
        let seq = record.position.seq;
        if !matches!(record.kind, "signer.epoch" | "key.retire") || self.last_seq.replace(seq) >= Some(seq) {
            return Err("it is not a key record in its order");
        }
        self.log_id.get_or_insert_with(|| record.position.log_id.to_owned());
        self.records.insert(record.hash);
        record.data.get("keys").elements().try_for_each(|key| self.declare(key, seq))?;
        self.fault(record, self.signatures_hold(&[record]) == [true]).map_or(Ok(()), Err)?;
        if record.kind == "key.retire" {
            let key = self.by_kid.get_mut(&hash(record.data.get("kid"))).filter(|key| !key.is_retired());
            let key = key.ok_or("it retires a key that is not in use")?;
            key.valid = *key.valid.start()..=count(record.data.get("last_seq"));
        }
        if tree.includes(record) { Ok(()) } else { Err("it is not in the log that the checkpoint vouches for") }
    }

    fn declare(&mut self, key: Json<'_>, seq: u64) -> Result<(), Fault> {
        let public = PublicKey::from_spki_base64(key.get("spki").text()).ok();
        let public =
            public.filter(|public| public.kid() == hash(key.get("kid"))).ok_or("a key does not match its id")?;
        if self.by_kid.contains_key(&public.kid()) {
            return Err("it declares a key for the second time");
        }
        self.by_kid.insert(public.kid(), Key { public, valid: seq..=u64::MAX, table: OnceLock::new() });
        Ok(())
    }
}

impl Key {
    fn is_retired(&self) -> bool {
        *self.valid.end() != u64::MAX
    }
}
