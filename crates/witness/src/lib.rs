//! A C2SP witness: it cosigns a log's checkpoints, and refuses a fork or a rollback.

mod server;
mod state;

use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use sealtrail_evidence::SigningKey;
use sealtrail_evidence::note::witness::{AddCheckpoint, Refusal};
use sealtrail_evidence::note::{Role, VerifierKey, is_valid_name};

pub use self::server::serve;
use self::state::State;

pub struct Witness {
    name: String,
    key: SigningKey,
    logs: Vec<VerifierKey>,
    state: Mutex<State>,
}

#[derive(Debug, thiserror::Error)]
pub enum WitnessError {
    #[error("`{0}` cannot name a witness; use a name like `witness.example.org`, with no space and no `+`")]
    Name(String),
    #[error("another witness is using `{}`; stop it, or give this one its own SEALTRAIL_HOME", .0.display())]
    Busy(PathBuf),
    #[error("cannot use `{}`: {cause}", path.display())]
    State { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Refused(#[from] Refusal),
}

impl Witness {
    /// A witness of `logs` that keeps its key and its memory in `folder`. With no `name`, its key gives it one.
    pub fn open(folder: &Path, name: Option<&str>, logs: Vec<VerifierKey>) -> Result<Self, WitnessError> {
        if let Some(name) = name.filter(|name| !is_valid_name(name)) {
            return Err(WitnessError::Name(name.to_owned()));
        }
        let state = State::open(folder)?;
        let key = state.key()?;
        let name = name.map_or_else(|| format!("witness.sealtrail.local/{}", &key.kid().hex()[..16]), str::to_owned);
        Ok(Self { name, key, logs, state: Mutex::new(state) })
    }

    /// What signers and trust files pin.
    pub fn vkey(&self) -> VerifierKey {
        VerifierKey::new(&self.name, Role::Witness, self.key.public())
    }

    /// Answers one request with a cosignature line.
    pub fn add_checkpoint(&self, body: &[u8]) -> Result<String, WitnessError> {
        let request = AddCheckpoint::parse(body).ok_or(Refusal::Malformed)?;
        let next = request.checkpoint(&self.logs)?;
        // Held from the check to the save, or two forks could both pass against the same checkpoint.
        let state = self.state.lock();
        request.extends(state.last(&next.origin)?.as_ref(), &next)?;
        // Saved before it is cosigned: after a crash the witness must not know less than it has vouched for.
        state.save(&next.origin, &request.note)?;
        Ok(next.cosign(&self.name, &self.key, jiff::Timestamp::now().as_second().unsigned_abs()))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use sealtrail_evidence::merkle::{Frontier, consistency_proof, leaf_hash};
    use sealtrail_evidence::note::{Checkpoint, Note};

    use super::*;

    fn log_key() -> SigningKey {
        SigningKey::from_seed([1; 32])
    }

    fn witness(folder: &Path) -> Result<Witness, WitnessError> {
        Witness::open(folder, None, vec![VerifierKey::new("log", Role::Log, log_key().public())])
    }

    /// A request for the log whose leaves are the bytes of `history`.
    fn request(origin: &str, old_size: u64, history: &str, key: &SigningKey) -> AddCheckpoint {
        let (mut tree, mut nodes) = (Frontier::default(), HashMap::new());
        for leaf in history.bytes() {
            tree.push(leaf_hash(&[leaf]), |level, index, hash| _ = nodes.insert((level, index), hash));
        }
        let proof =
            consistency_proof(old_size, tree.size(), |level, index| nodes.get(&(level, index)).copied().ok_or(()));
        let note = Checkpoint { origin: origin.to_owned(), size: tree.size(), root: tree.root() }.sign(key);
        AddCheckpoint { old_size, proof: proof.unwrap(), note }
    }

    fn answer(witness: &Witness, request: &AddCheckpoint) -> Result<(), Refusal> {
        match witness.add_checkpoint(request.to_string().as_bytes()) {
            Ok(line) => {
                let note = Note::parse([request.note.as_str(), &line].concat().as_bytes()).unwrap();
                assert!(note.cosigned_by(&witness.vkey()).unwrap().is_some());
                Ok(())
            }
            Err(WitnessError::Refused(refusal)) => Err(refusal),
            Err(error) => panic!("{error}"),
        }
    }

    #[test]
    fn a_restarted_witness_refuses_a_fork_and_a_rollback() {
        let folder = tempfile::tempdir().unwrap();
        let first = witness(folder.path()).unwrap();
        assert_eq!(answer(&first, &request("log", 0, "abcde", &log_key())), Ok(()));
        assert!(matches!(witness(folder.path()), Err(WitnessError::Busy(_))));
        let vkey = first.vkey();
        drop(first);

        let again = witness(folder.path()).unwrap();
        assert_eq!(again.vkey(), vkey);
        for (old_size, history, expected) in [
            (0, "abc", Err(Refusal::OtherSize(5))),
            (5, "abc", Err(Refusal::Malformed)),
            (5, "abcdX", Err(Refusal::Inconsistent)),
            (5, "abXdefg", Err(Refusal::Inconsistent)),
            (5, "abcde", Ok(())),
            (5, "abcdefg", Ok(())),
        ] {
            assert_eq!(answer(&again, &request("log", old_size, history, &log_key())), expected, "{history}");
        }
    }

    #[test]
    fn only_a_known_log_and_its_registries_are_cosigned() {
        let folder = tempfile::tempdir().unwrap();
        let witness = witness(folder.path()).unwrap();
        let registry = sealtrail_evidence::registry::origin("log", &[0; 32]);
        assert_eq!(answer(&witness, &request(&registry, 0, "a", &log_key())), Ok(()));
        assert_eq!(answer(&witness, &request("other", 0, "a", &log_key())), Err(Refusal::UnknownLog));
        assert_eq!(answer(&witness, &request("log", 0, "a", &SigningKey::from_seed([2; 32]))), Err(Refusal::NotSigned));
    }

    #[test]
    fn a_damaged_memory_is_not_taken_for_an_empty_one() {
        let folder = tempfile::tempdir().unwrap();
        let witness = witness(folder.path()).unwrap();
        assert_eq!(answer(&witness, &request("log", 0, "abcde", &log_key())), Ok(()));
        let files = std::fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
        files
            .filter(|file| file.extension().is_some_and(|end| end == "json"))
            .for_each(|file| std::fs::write(file, "").unwrap());
        let rollback = request("log", 0, "a", &log_key()).to_string();
        assert!(matches!(witness.add_checkpoint(rollback.as_bytes()), Err(WitnessError::State { .. })));
    }
}
