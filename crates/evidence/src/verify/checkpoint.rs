//! The checkpoint, on which all trust in a bundle hangs, and the proofs that tie records to it.

use std::collections::HashMap;
use std::fmt;
use std::io::{Read, Seek};

use jiff::Timestamp;

use super::findings::{Stop, counted};
use super::record::Record;
use super::{Topic, Verifier};
use crate::bundle::PROOFS;
use crate::json::{Json, Kind};
use crate::note::{Checkpoint, Note, NoteError, Role, VerifierKey, decimal};
use crate::trust::{Trust, WitnessClass};
use crate::{Hash, merkle};

/// The log as the checkpoint has it.
pub(super) struct Tree {
    pub checkpoint: Checkpoint,
    proofs: HashMap<u64, Vec<Hash>>,
}

pub(super) struct Cosignature {
    name: String,
    pub class: WitnessClass,
    time: Timestamp,
}

impl Tree {
    pub fn includes(&self, record: &Record<'_>) -> bool {
        self.includes_hash(record.position.seq, &record.hash)
    }

    pub fn includes_hash(&self, seq: u64, hash: &Hash) -> bool {
        let Checkpoint { size, root, .. } = &self.checkpoint;
        let holds = |proof: &Vec<_>| merkle::verify_inclusion(&merkle::leaf_hash(&hash.0), seq, *size, proof, root);
        self.proofs.get(&seq).is_some_and(holds)
    }
}

impl<R: Read + Seek> Verifier<'_, R> {
    pub(super) fn check_checkpoint(&mut self) -> Result<Tree, Stop> {
        let (name, size, proofs) = self.read_json(PROOFS, read_proofs)?;
        let note = Note::parse(&self.bundle.read(&name)?);
        let note = note.map_err(|error| self.findings.stop(Topic::Checkpoint, error))?;
        if note.checkpoint.size != size {
            return Err(self.findings.stop(Topic::Checkpoint, "the proofs are for a tree of another size"));
        }
        match self.options.trust {
            Some(trust) => self.check_pins(&note, trust)?,
            None => self.findings.add(Topic::NotChecked, "no trust file says whose keys to believe"),
        }
        Ok(Tree { checkpoint: note.checkpoint, proofs })
    }

    fn check_pins(&mut self, note: &Note, trust: &Trust) -> Result<(), Stop> {
        let Checkpoint { origin, size, .. } = &note.checkpoint;
        let cosignatures = vouchers(note, &renamed(trust, origin, origin), trust)
            .map_err(|why| self.findings.stop(Topic::Checkpoint, why))?;
        self.findings.pass(Topic::Checkpoint, format_args!("{origin} at size {size}, signed by its pinned key"));
        match quorum(&cosignatures, trust) {
            Ok(tally) if !trust.witnesses.is_empty() => self.findings.pass(Topic::Quorum, tally),
            Ok(_) => {}
            Err(tally) => self.findings.add(Topic::Quorum, tally),
        }
        if trust.beyond.refuses_ed25519 {
            self.findings.add(Topic::Keys, "the trust file's `algs` does not allow `ed25519`");
        }
        if trust.beyond.slh_dsa_origins.contains(origin) {
            self.findings.add(Topic::NotChecked, "this verifier does not check SLH-DSA signatures");
        }
        if trust.beyond.pins_rekor && self.bundle.has(&format!("rekor/{size}.json")) {
            self.findings.add(Topic::NotChecked, "this verifier does not check Rekor anchors");
        }
        self.grounds.origin.clone_from(origin);
        self.grounds.witnesses_required = trust.witnesses_required;
        self.grounds.cosignatures = cosignatures;
        Ok(())
    }
}

/// The pinned witnesses that cosigned a note, which one of `logs` must have signed.
pub(super) fn vouchers(note: &Note, logs: &[VerifierKey], trust: &Trust) -> Result<Vec<Cosignature>, String> {
    let signed = logs.iter().try_fold(false, |signed, log| Ok::<_, NoteError>(note.signed_by(log)? || signed));
    if !signed.map_err(|error| error.to_string())? {
        return Err(format!("the trust file pins no key that signed for `{}`", note.checkpoint.origin));
    }
    let mut cosignatures = Vec::new();
    for witness in &trust.witnesses {
        let Some(seconds) = note.cosigned_by(&witness.vkey).map_err(|error| error.to_string())? else { continue };
        let name = witness.vkey.name().to_owned();
        let time = i64::try_from(seconds).ok().and_then(|seconds| Timestamp::from_second(seconds).ok());
        let time = time.ok_or_else(|| format!("the cosignature of `{name}` has an impossible time"))?;
        cosignatures.push(Cosignature { name, class: witness.class, time });
    }
    Ok(cosignatures)
}

/// The tally, as an error if it falls short.
pub(super) fn quorum(cosignatures: &[Cosignature], trust: &Trust) -> Result<String, String> {
    let tally = format!("{}, {} required", counted(cosignatures.len(), "pinned cosignature"), trust.witnesses_required);
    if cosignatures.len() >= trust.witnesses_required { Ok(tally) } else { Err(tally) }
}

/// The keys of the log called `origin`, under its own name or that of one of its registries.
pub(super) fn renamed(trust: &Trust, origin: &str, registry: &str) -> Vec<VerifierKey> {
    let keys = trust.logs.iter().filter(|log| crate::fleet::covers(log.name(), origin));
    keys.map(|log| VerifierKey::new(registry, Role::Log, log.public())).collect()
}

pub(super) fn hashes(list: Json<'_>) -> Option<Vec<Hash>> {
    (list.kind() == Kind::Array).then(|| list.elements().map(|hash| Hash::from_base64(hash.as_str()?)).collect())?
}

/// The name of the note, the size of its tree, and the proofs by `seq`.
type Proofs = (String, u64, HashMap<u64, Vec<Hash>>);

fn read_proofs(file: Json<'_>) -> Option<Proofs> {
    let name =
        file.get("checkpoint").as_str().filter(|name| name.starts_with("checkpoints/") && name.ends_with(".note"));
    let proofs = file.get("inclusion").members().map(|(seq, path)| Some((decimal(seq)?, hashes(path)?)));
    Some((name?.to_owned(), file.get("tree_size").as_integer()?, proofs.collect::<Option<_>>()?))
}

impl fmt::Display for Cosignature {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({}) at {}", self.name, format!("{:?}", self.class).to_lowercase(), self.time)
    }
}
