//! The C2SP witness protocol: a log's request to have a checkpoint cosigned, and when a witness may agree.

use std::fmt;

use super::{Checkpoint, Note, Role, VerifierKey};
use crate::{Hash, merkle};

/// Where a witness takes requests, under its URL.
pub const PATH: &str = "/add-checkpoint";

const MAX_PROOF_LINES: usize = 63;

/// Says that the log grew from `old_size` to the checkpoint in `note`.
pub struct AddCheckpoint {
    pub old_size: u64,
    pub proof: Vec<Hash>,
    pub note: String,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the request is malformed")]
    Malformed,
    #[error("this witness does not know the log")]
    UnknownLog,
    #[error("the log's key did not sign the checkpoint")]
    NotSigned,
    /// The witness last cosigned this size. The protocol makes the number the whole answer.
    #[error("{0}")]
    OtherSize(u64),
    #[error("the checkpoint does not continue the one that this witness cosigned last")]
    Inconsistent,
}

impl AddCheckpoint {
    pub fn parse(body: &[u8]) -> Option<Self> {
        let (head, note) = str::from_utf8(body).ok()?.split_once("\n\n")?;
        let mut lines = head.split('\n');
        let old_size = super::decimal(lines.next()?.strip_prefix("old ")?)?;
        let proof: Vec<_> = lines.map(Hash::from_base64).collect::<Option<_>>()?;
        (proof.len() <= MAX_PROOF_LINES).then(|| Self { old_size, proof, note: note.to_owned() })
    }

    /// The checkpoint, if one of `logs` signed it, for itself or for one of its tenants' registries.
    pub fn checkpoint(&self, logs: &[VerifierKey]) -> Result<Checkpoint, Refusal> {
        let note = Note::parse(self.note.as_bytes()).map_err(|_| Refusal::Malformed)?;
        let origin = &note.checkpoint.origin;
        let owns = |log: &&VerifierKey| crate::fleet::covers(log.name(), crate::registry::log_origin(origin));
        let mut keys = logs.iter().filter(owns).map(|log| VerifierKey::new(origin, Role::Log, log.public())).peekable();
        keys.peek().ok_or(Refusal::UnknownLog)?;
        if keys.any(|key| note.signed_by(&key) == Ok(true)) { Ok(note.checkpoint) } else { Err(Refusal::NotSigned) }
    }

    /// Refuses a rollback and a fork. `last` is what the witness last cosigned for this origin.
    pub fn extends(&self, last: Option<&Checkpoint>, next: &Checkpoint) -> Result<(), Refusal> {
        let last_size = last.map_or(0, |last| last.size);
        if self.old_size > next.size {
            return Err(Refusal::Malformed);
        }
        if self.old_size != last_size {
            return Err(Refusal::OtherSize(last_size));
        }
        let holds = match last.filter(|last| last.size > 0) {
            Some(last) => merkle::verify_consistency(last.size, next.size, &self.proof, &last.root, &next.root),
            None => self.proof.is_empty() && (next.size > 0 || next.root == merkle::Frontier::default().root()),
        };
        if holds { Ok(()) } else { Err(Refusal::Inconsistent) }
    }
}

impl Refusal {
    pub fn http_status(&self) -> u16 {
        match self {
            Self::Malformed => 400,
            Self::NotSigned => 403,
            Self::UnknownLog => 404,
            Self::OtherSize(_) => 409,
            Self::Inconsistent => 422,
        }
    }
}

impl fmt::Display for AddCheckpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "old {}", self.old_size)?;
        self.proof.iter().try_for_each(|hash| writeln!(formatter, "{}", hash.base64()))?;
        write!(formatter, "\n{}", self.note)
    }
}
