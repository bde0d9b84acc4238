//! A signer that signs whatever a test tells it to, honest or not.

use std::collections::{BTreeMap, HashMap};
use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::bundle::{BundleWriter, Proofs, RunSet, RunSetLeaf};
use crate::event::{SIGNER_RUN, SIGNER_TENANT};
use crate::merkle::{Frontier, consistency_proof, inclusion_proof, leaf_hash, root_at};
use crate::note::{Checkpoint, Role, VerifierKey};
use crate::registry::{self, Leaf, LeafKind};
use crate::trust::Trust;
use crate::verify::{Options, Report, verify};
use crate::{Hash, Position, SigningKey, record_line};

pub const ORIGIN: &str = "example.org/log";
pub const TIME: &str = "2027-01-04T10:00:00.000000Z";
const LOG_ID: [u8; 16] = [0xab; 16];
const TENANT_SALT: [u8; 32] = [5; 32];

pub struct Forge {
    pub key: SigningKey,
    pub run: &'static str,
    pub records: Vec<Signed>,
    /// Cosignature lines to put under the checkpoint.
    pub witnesses: Vec<(&'static str, SigningKey)>,
    pub part_bytes: usize,
    log: Tree,
}

pub struct Signed {
    pub run: &'static str,
    pub kind: String,
    pub seq: u64,
    pub hash: Hash,
    pub line: String,
}

#[derive(Default)]
struct Tree(Frontier, HashMap<(u8, u64), Hash>);

pub fn key(seed: u8) -> SigningKey {
    SigningKey::from_seed([seed; 32])
}

pub fn trust() -> Trust {
    Trust::new(VerifierKey::new(ORIGIN, Role::Log, key(0).public()), Vec::new(), 0)
}

pub fn check(bundle: &[u8], trust: &Trust) -> Report {
    verify(Cursor::new(bundle), Options { trust: Some(trust), disclosure: None, strict: true })
}

impl Forge {
    /// A log with one key and one open run.
    pub fn new() -> Self {
        let (records, witnesses, log) = Default::default();
        let mut forge = Self { key: key(1), run: SIGNER_RUN, records, witnesses, part_bytes: 1 << 20, log };
        forge.declare(&key(1));
        forge.begin("run-1");
        forge
    }

    pub fn declare(&mut self, key: &SigningKey) {
        self.as_signer(
            "signer.epoch",
            json!({"keys": [{"kid": key.kid(), "alg": "ed25519", "spki": key.spki_base64()}]}),
        );
    }

    pub fn as_signer(&mut self, kind: &str, data: Value) {
        let run = std::mem::replace(&mut self.run, SIGNER_RUN);
        self.add(kind, data);
        self.run = run;
    }

    pub fn begin(&mut self, run: &'static str) -> &mut Self {
        self.run = run;
        self.add(
            "run.registered",
            json!({"agent": {"name": "a"}, "identity": {"scheme": "uid", "subject": "1", "attested": true}}),
        )
    }

    pub fn end(&mut self) -> &mut Self {
        let (count, head_hash) = self.head();
        self.add("run.final", json!({"head_run_seq": count - 1, "head_hash": head_hash}))
    }

    pub fn add(&mut self, kind: &str, data: Value) -> &mut Self {
        self.add_with(kind, data, json!({}))
    }

    /// `more` adds to the event's members, or replaces them.
    pub fn add_with(&mut self, kind: &str, data: Value, more: Value) -> &mut Self {
        let (seq, (run_seq, run_prev_hash)) = (self.log.0.size(), self.head());
        let (log_id, tenant) = (hex::encode(LOG_ID), if self.run == SIGNER_RUN { SIGNER_TENANT } else { "acme" });
        let mut event = json!({
            "schema_version": "tracekit.event.v2", "id": format!("{seq:032x}"), "ts": TIME, "type": kind, "data": data,
            "log_id": log_id, "seq": seq, "prev_hash": self.records.last().map_or(Hash::ZERO, |last| last.hash),
            "tenant": tenant, "run_id": self.run, "run_seq": run_seq, "run_prev_hash": run_prev_hash,
            "agent_id": "main", "parent_id": null, "source": "sdk",
        });
        event.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let prev_hash = event["prev_hash"].as_str().unwrap().parse().unwrap();
        let position = Position { log_id: &log_id, seq, prev_hash, tenant, run_id: self.run, run_seq, run_prev_hash };
        let canonical = crate::json::to_canonical(&event).unwrap();
        let (hash, mut line) = (Hash::of(&canonical), Vec::new());
        record_line(&canonical, &hash, &self.key.kid(), &self.key.sign_record(&position, &hash), &mut line);
        self.log.push(&hash.0);
        self.records.push(Signed {
            run: self.run,
            kind: kind.to_owned(),
            seq,
            hash,
            line: String::from_utf8(line).unwrap(),
        });
        self
    }

    pub fn report(&self) -> Report {
        check(&self.bundle(), &trust())
    }

    pub fn bundle(&self) -> Vec<u8> {
        self.finish(self.writer(&[self.run]))
    }

    /// The registry from leaf `from` on, with only these runs' records.
    pub fn run_set(&self, from: u64, runs: &[&str], edit: impl FnOnce(&mut RunSet)) -> Vec<u8> {
        let (mut tree, mut leaves, mut lines) = (Tree::default(), Vec::new(), Vec::new());
        for record in &self.records {
            let Some(kind) = LeafKind::ALL.into_iter().find(|kind| kind.event_type() == record.kind) else { continue };
            let run_hash = registry::run_hash(&TENANT_SALT, record.run);
            let leaf = Leaf { kind, run_hash, log_id: LOG_ID, seq: record.seq, record_hash: record.hash }.to_bytes();
            tree.push(&leaf);
            leaves.push(BASE64_STANDARD.encode(leaf));
            lines.push(record.line.as_str());
        }
        let (to, origin) = (tree.0.size(), registry::origin(ORIGIN, &TENANT_SALT));
        let leaves =
            (from..to).map(|at| RunSetLeaf { leaf: leaves[at as usize].clone(), inclusion: tree.proof(at) }).collect();
        let consistency = consistency_proof(from, to, tree.nodes()).unwrap().iter().map(Hash::base64).collect();
        let mut set = RunSet { tenant_salt: BASE64_STANDARD.encode(TENANT_SALT), from, to, consistency, leaves };
        edit(&mut set);
        let notes = [from, to].into_iter().filter(|size| *size > 0).map(|size| (size, self.note(&tree, &origin, size)));
        let mut writer = self.writer(runs);
        writer.run_set(&set, lines[from as usize..].concat().as_bytes(), &notes.collect()).unwrap();
        self.finish(writer)
    }

    fn writer(&self, runs: &[&str]) -> BundleWriter<Vec<u8>> {
        let mut writer = BundleWriter::new(Vec::new()).with_parts_of(self.part_bytes);
        runs.iter().for_each(|run| writer.records("acme", run, self.lines(run).as_bytes()).unwrap());
        writer
    }

    fn finish(&self, writer: BundleWriter<Vec<u8>>) -> Vec<u8> {
        let tree_size = self.log.0.size();
        let inclusion: BTreeMap<_, _> = (0..tree_size).map(|seq| (seq, self.log.proof(seq))).collect();
        let proofs = Proofs { note: self.note(&self.log, ORIGIN, tree_size), tree_size, inclusion };
        writer.finish(self.lines(SIGNER_RUN).as_bytes(), &proofs).unwrap()
    }

    fn note(&self, tree: &Tree, origin: &str, size: u64) -> String {
        let checkpoint = Checkpoint { origin: origin.to_owned(), size, root: root_at(size, tree.nodes()).unwrap() };
        let cosignatures = self.witnesses.iter().map(|(name, key)| checkpoint.cosign(name, key, 1_800_000_000));
        checkpoint.sign(&key(0)) + &cosignatures.collect::<String>()
    }

    fn lines(&self, run: &str) -> String {
        self.records.iter().filter(|record| record.run == run).map(|record| record.line.as_str()).collect()
    }

    fn head(&self) -> (u64, Hash) {
        let of_run = self.records.iter().filter(|record| record.run == self.run);
        of_run.fold((0, Hash::ZERO), |(count, _), record| (count + 1, record.hash))
    }
}

impl Tree {
    fn push(&mut self, data: &[u8]) {
        self.0.push(leaf_hash(data), |level, index, hash| _ = self.1.insert((level, index), hash));
    }

    fn nodes(&self) -> impl FnMut(u8, u64) -> Result<Hash, ()> {
        |level, index| self.1.get(&(level, index)).copied().ok_or(())
    }

    fn proof(&self, index: u64) -> Vec<String> {
        inclusion_proof(index, self.0.size(), self.nodes()).unwrap().iter().map(Hash::base64).collect()
    }
}
