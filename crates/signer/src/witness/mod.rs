//! Gathers witnesses' cosignatures: in the background, and once more for an export. No call waits for this.

mod client;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use sealtrail_evidence::note::Checkpoint;
use sealtrail_evidence::{merkle, registry};
use serde::{Deserialize, Serialize};

pub use self::client::WitnessConfig;
use crate::log::{Log, SINGLETON};
use crate::notify::complain;
use crate::store::{Fact, LogNumber, OneLog, StoreError, Tree};
use crate::{Result, Signer};

/// Public witnesses limit how often a log may call.
const PAUSE: Duration = Duration::from_secs(5);

/// Held from choosing a checkpoint until the witnesses have answered: one that has seen a later size refuses it.
static TURN: Mutex<()> = Mutex::new(());

/// A note with the cosignatures that it got. The last of the log is stored, and each of a registry.
#[derive(Clone, Deserialize, Serialize)]
pub struct Cosigned {
    pub size: u64,
    pub note: String,
    cosignatures: usize,
    /// Why witnesses did not cosign.
    #[serde(skip)]
    pub problems: Vec<String>,
}

impl Fact for Cosigned {
    const SPACE: &'static str = "cosigned";
}

pub fn start(signer: &Arc<Signer>) {
    if !signer.config.witnesses.is_empty() {
        let signer = Arc::clone(signer);
        thread::spawn(move || keep_cosigned(&signer));
    }
}

/// The best-cosigned checkpoint that covers record `seq`: a new one or, while witnesses fail, the last that they took.
pub fn cover(signer: &Signer, number: LogNumber, seq: u64) -> Result<Cosigned> {
    let earlier = signer.log.store.log(number).fact::<Cosigned>(SINGLETON)?;
    let fresh = cosign(&signer.log, number, Tree::Records)?;
    Ok(match earlier.filter(|earlier| earlier.size > seq && earlier.cosignatures > fresh.cosignatures) {
        Some(earlier) => Cosigned { problems: fresh.problems, ..earlier },
        None => fresh,
    })
}

/// Two checkpoints of a registry with the leaves `wanted` between them. The first is `None` at size 0.
///
/// A witness cosigns only the newest size, so with witnesses the ends are the nearest sizes that they saw.
pub fn registry_around(
    signer: &Signer,
    number: LogNumber,
    tenant: &str,
    wanted: Range<u64>,
) -> Result<(Option<Cosigned>, Cosigned)> {
    let log = &signer.log;
    if log.config.witnesses.is_empty() {
        let first = (wanted.start > 0).then(|| sign_registry(log, number, tenant, wanted.start)).transpose()?;
        return Ok((first, sign_registry(log, number, tenant, wanted.end)?));
    }
    let seen: Vec<Cosigned> =
        log.store.facts_starting_with(&log.store.log(number).key(&format!("{tenant} ")), usize::MAX)?;
    let first = seen.iter().rfind(|seen| seen.size <= wanted.start).cloned();
    let last = seen.into_iter().find(|seen| seen.size >= wanted.end);
    Ok((first, last.map_or_else(|| cosign(log, number, Tree::Registry { tenant }), Ok)?))
}

fn keep_cosigned(signer: &Signer) {
    let (mut offered, mut last_problems) = (HashMap::new(), Vec::new());
    while signer.activity.rest(PAUSE) {
        let offer =
            |number| offer_what_grew(&signer.log, number, &mut offered).unwrap_or_else(|error| vec![error.message]);
        let mut problems: Vec<_> = signer.log.store.log_numbers().flat_map(offer).collect();
        problems.dedup();
        problems.iter().filter(|problem| !last_problems.contains(*problem)).for_each(complain);
        last_problems = problems;
    }
}

/// `offered` has the size at which each tenant's registry was last offered.
fn offer_what_grew(
    log: &Log,
    number: LogNumber,
    offered: &mut HashMap<(LogNumber, String), u64>,
) -> Result<Vec<String>> {
    let Cosigned { mut problems, cosignatures, .. } = cosign(log, number, Tree::Records)?;
    if cosignatures > 0 {
        for tenant in log.store.log(number).tenants()? {
            let size = log.store.log(number).registry_size(&tenant)?;
            if offered.insert((number, tenant.clone()), size) != Some(size) {
                problems.extend(cosign(log, number, Tree::Registry { tenant: &tenant })?.problems);
            }
        }
    }
    Ok(problems)
}

/// Signs the tree as it stands and offers that to every witness, unless all have cosigned it.
fn cosign(log: &Log, number: LogNumber, tree: Tree<'_>) -> Result<Cosigned> {
    let (_turn, witnesses) = (TURN.lock(), &log.config.witnesses);
    let store = log.store.log(number);
    let _fleet_turn = (!witnesses.is_empty()).then(|| log.store.lock_witnesses(number)).transpose()?;
    let (key, signed) = match tree {
        Tree::Records => {
            let checkpoint = log.write_to(number, None, |txn| txn.checkpoint())?;
            (store.key(SINGLETON), Cosigned::by_the_log(checkpoint.size, checkpoint.note))
        }
        Tree::Registry { tenant } => {
            let size = store.registry_size(tenant)?;
            (store.key(&format!("{tenant} {size:020}")), sign_registry(log, number, tenant, size)?)
        }
    };
    let stored = log.store.fact::<Cosigned>(&key)?.filter(|stored| stored.size == signed.size);
    let mut cosigned = stored.unwrap_or_else(|| signed.clone());
    let before = cosigned.cosignatures;
    cosigned.gather(log, store, tree, &signed);
    if cosigned.cosignatures > before.max(witnesses.len() / 2) {
        let kept = cosigned.clone();
        log.write_to(number, None, move |txn| txn.put(&key, &kept))?;
    }
    Ok(cosigned)
}

/// Only what the store holds is signed, so no checkpoint is ahead of what would survive a power cut.
fn sign_registry(log: &Log, number: LogNumber, tenant: &str, size: u64) -> Result<Cosigned, StoreError> {
    let store = log.store.log(number);
    let root = merkle::root_at(size, |level, index| store.node(Tree::Registry { tenant }, level, index))?;
    let origin = registry::origin(&store.origin(), &log.keys.tenant_salt(tenant));
    Ok(Cosigned::by_the_log(size, Checkpoint { origin, size, root }.sign(&log.keys.log)))
}

impl Cosigned {
    fn by_the_log(size: u64, note: String) -> Self {
        Self { size, note, cosignatures: 0, problems: Vec::new() }
    }

    /// Asks the witnesses whose line the note lacks, all at once.
    fn gather(&mut self, log: &Log, store: OneLog<'_>, tree: Tree<'_>, signed: &Self) {
        let lacking: Vec<_> = log.config.witnesses.iter().filter(|witness| !witness.has_cosigned(&self.note)).collect();
        self.cosignatures = log.config.witnesses.len() - lacking.len();
        let prove = |old| merkle::consistency_proof(old, signed.size, |level, index| store.node(tree, level, index));
        thread::scope(|scope| {
            let asked: Vec<_> =
                lacking.iter().map(|witness| scope.spawn(|| witness.ask(&signed.note, signed.size, prove))).collect();
            for answer in asked.into_iter().flat_map(|asked| asked.join()) {
                self.cosignatures += usize::from(answer.is_ok());
                answer.map_or_else(|problem| self.problems.push(problem), |line| self.note.push_str(&line));
            }
        });
    }
}
