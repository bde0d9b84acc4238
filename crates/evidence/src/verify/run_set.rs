//! A run-set: every leaf of a stretch of the tenant's registry, and so every run that ended in that period.

use std::collections::{BTreeMap, HashMap};
use std::io::{Read, Seek};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::checkpoint::{Tree, hashes, quorum, renamed, vouchers};
use super::findings::{Findings, Stop, counted};
use super::keys::Keys;
use super::lines::each_record;
use super::record::{Record, count};
use super::runs::Run;
use super::{Share, Topic, Verifier};
use crate::bundle::{RUN_SET, RUN_SET_RECORDS, registry_note_name};
use crate::json::Json;
use crate::note::Note;
use crate::registry::{self, Leaf, LeafKind};
use crate::{Hash, merkle};

/// What `registry/run-set.json` says.
struct Claim {
    tenant_salt: [u8; 32],
    from: u64,
    to: u64,
    consistency: Vec<Hash>,
    leaves: Vec<(Leaf, Vec<Hash>)>,
}

/// What the leaves' records show.
#[derive(Default)]
struct Period {
    tenant: Option<String>,
    /// By run id, the hashes of the first and of the final record, where those fall in the period.
    runs: BTreeMap<String, [Option<Hash>; 2]>,
    is_log_closed: bool,
}

impl<R: Read + Seek> Verifier<'_, R> {
    pub(super) fn check_run_set(&mut self, tree: &Tree, keys: &Keys, runs: &[Run]) -> Result<(), Stop> {
        let claim = self.read_json(RUN_SET, Claim::read)?;
        self.check_registry(&claim, &tree.checkpoint.origin)?;
        let period = self.read_period(&claim, tree, keys)?;
        period.check_runs(runs, &mut self.findings);
        let reach = claim.leaves.iter().map(|(leaf, _)| leaf.seq).max();
        self.grounds.retirements_proven = claim.from == 0 && reach >= self.log.last_seq();

        let ended = period.runs.values().filter(|[_, last]| last.is_some()).count();
        let tail = if period.is_log_closed { "the log is closed" } else { "later runs may exist" };
        let (Claim { from, to, .. }, tenant) = (claim, period.tenant.unwrap_or_default());
        let runs = counted(period.runs.len(), "run");
        let detail = format!("COMPLETE, registry {from}..{to} of tenant {tenant}: {runs}, {ended} ended; {tail}");
        self.findings.pass(Topic::RunSet, detail);
        self.share = Share::of(&tree.checkpoint.origin, tenant, self.options.trust);
        self.share.iter().for_each(|share| self.findings.add(Topic::OtherLogs, share));
        Ok(())
    }

    /// The leaves are all those between two checkpoints of the registry.
    fn check_registry(&mut self, claim: &Claim, log_origin: &str) -> Result<(), Stop> {
        let Claim { from, to, .. } = *claim;
        if to == 0 || to.checked_sub(from) != Some(claim.leaves.len() as u64) {
            let leaves = claim.leaves.len();
            return Err(self
                .findings
                .stop(Topic::RunSet, format_args!("registry {from}..{to} does not have {leaves} leaves")));
        }
        let root = self.registry_root(claim, to, log_origin)?;
        if (1..to).contains(&from) {
            let earlier = self.registry_root(claim, from, log_origin)?;
            if !merkle::verify_consistency(from, to, &claim.consistency, &earlier, &root) {
                self.findings.add(Topic::RunSet, format_args!("the registry at {to} does not continue that at {from}"));
            }
        }
        for (index, (leaf, proof)) in (from..).zip(&claim.leaves) {
            if !merkle::verify_inclusion(&merkle::leaf_hash(&leaf.to_bytes()), index, to, proof, &root) {
                self.findings.add(Topic::RunSet, format_args!("leaf {index} is not in the registry"));
            }
        }
        Ok(())
    }

    fn registry_root(&mut self, claim: &Claim, size: u64, log_origin: &str) -> Result<Hash, Stop> {
        let (name, origin) = (registry_note_name(size), registry::origin(log_origin, &claim.tenant_salt));
        let text = self.bundle.read(&name)?;
        let mut refuse = |why: String| self.findings.stop(Topic::RunSet, format_args!("`{name}`: {why}"));
        let note = Note::parse(&text).map_err(|error| refuse(error.to_string()))?;
        if (&note.checkpoint.origin, note.checkpoint.size) != (&origin, size) {
            return Err(refuse("it is not this registry's checkpoint at that size".to_owned()));
        }
        if let Some(trust) = self.options.trust {
            let cosignatures = vouchers(&note, &renamed(trust, log_origin, &origin), trust).map_err(&mut refuse)?;
            quorum(&cosignatures, trust).map_err(refuse)?;
            self.grounds.registry_cosignatures.push(cosignatures);
        }
        Ok(note.checkpoint.root)
    }

    /// The file holds the record that each leaf points at, in the order of the leaves.
    fn read_period(&mut self, claim: &Claim, tree: &Tree, keys: &Keys) -> Result<Period, Stop> {
        let (mut period, mut leaves) = (Period::default(), claim.leaves.iter().map(|(leaf, _)| leaf));
        let mut take = |record: &Record<'_>, fault: Option<&'static str>, findings: &mut Findings| {
            let leaf = leaves.next().filter(|leaf| claim.points_at(leaf, record) && tree.includes(record));
            let taken = fault.map_or(Ok(()), Err).and_then(|()| {
                period.take(leaf.ok_or("it is not the logged record that its leaf points at")?.kind, record, tree, keys)
            });
            taken.unwrap_or_else(|problem| findings.about(record, Topic::RunSet, problem));
            if matches!(record.kind, "capture.gap" | "trace.tamper") {
                findings.about(
                    record,
                    Topic::Gaps,
                    format_args!("{}, which concerns every tenant", record.field("kind")),
                );
            }
            self.log.see(record, findings);
        };
        let read = |content: &mut dyn Read| each_record(RUN_SET_RECORDS, content, keys, &mut self.findings, &mut take);
        self.bundle.stream(RUN_SET_RECORDS, read)?.0?;
        if let Some(leaf) = leaves.next() {
            self.findings.add(Topic::RunSet, format_args!("record seq {} has a leaf, and is missing", leaf.seq));
        }
        Ok(period)
    }
}

impl Claim {
    fn read(file: Json<'_>) -> Option<Self> {
        let bytes = |member: Json<'_>| BASE64_STANDARD.decode(member.as_str()?).ok();
        let leaf =
            |item: Json<'_>| Some((Leaf::from_bytes(&bytes(item.get("leaf"))?)?, hashes(item.get("inclusion"))?));
        let leaves = Some(file.get("leaves")).filter(|leaves| leaves.kind() == crate::json::Kind::Array)?;
        Some(Self {
            tenant_salt: bytes(file.get("tenant_salt"))?.try_into().ok()?,
            from: file.get("from").as_integer()?,
            to: file.get("to").as_integer()?,
            consistency: hashes(file.get("consistency"))?,
            leaves: leaves.elements().map(leaf).collect::<Option<_>>()?,
        })
    }

    fn points_at(&self, leaf: &Leaf, record: &Record<'_>) -> bool {
        (leaf.kind.event_type(), leaf.seq, leaf.record_hash) == (record.kind, record.position.seq, record.hash)
            && hex::encode(leaf.log_id) == record.position.log_id
            && leaf.run_hash == registry::run_hash(&self.tenant_salt, record.position.run_id)
    }
}

impl Period {
    fn take(&mut self, kind: LeafKind, record: &Record<'_>, tree: &Tree, keys: &Keys) -> Result<(), &'static str> {
        match kind {
            LeafKind::RunRegistered => self.mark(record, 0),
            LeafKind::RunFinal => self.mark(record, 1),
            LeafKind::KeyRetire if !keys.records.contains(&record.hash) => Err("it is withheld from the key records"),
            LeafKind::LogClosed if tree.checkpoint.size > count(record.data.get("final_seq")) + 1 => {
                Err("the log went on after it was closed")
            }
            LeafKind::CaptureGap | LeafKind::TraceTamper if record.field("kind").is_empty() => Err("it has no `kind`"),
            _ => {
                self.is_log_closed |= kind == LeafKind::LogClosed;
                Ok(())
            }
        }
    }

    fn mark(&mut self, record: &Record<'_>, end: usize) -> Result<(), &'static str> {
        if self.tenant.get_or_insert_with(|| record.position.tenant.to_owned()) != record.position.tenant {
            return Err("it is of another tenant");
        }
        let earlier = self.runs.entry(record.position.run_id.to_owned()).or_default()[end].replace(record.hash);
        earlier.map_or(Ok(()), |_| Err("the run has two such records"))
    }

    fn check_runs(&self, runs: &[Run], findings: &mut Findings) {
        let bundled: HashMap<_, _> = runs.iter().map(|run| (&run.head.run_id, run)).collect();
        for (id, [first, last]) in &self.runs {
            let is_whole =
                |run: &Run| first.is_none_or(|hash| hash == run.first) && last.is_none_or(|hash| hash == run.last);
            match bundled.get(id) {
                Some(run) if is_whole(run) => {}
                None if last.is_none() => {
                    findings.add(Topic::OpenRuns, format_args!("run {id} began in the period, and is not here"))
                }
                _ => findings
                    .add(Topic::RunSet, format_args!("run {id} is in the registry, but its records are not all here")),
            }
        }
        if runs.iter().any(|run| Some(&run.tenant) != self.tenant.as_ref()) {
            findings.add(Topic::RunSet, "a run is not of the run-set's tenant");
        }
        // The format lets an export name one run besides those of the period.
        if runs.iter().filter(|run| !self.runs.contains_key(&run.head.run_id)).count() > 1 {
            findings.add(Topic::RunSet, "more than one run is outside the period");
        }
    }
}
