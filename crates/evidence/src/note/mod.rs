//! Checkpoints as C2SP signed notes, with the cosignatures of witnesses.

mod key;
pub mod witness;

use base64::prelude::{BASE64_STANDARD, Engine};

pub use key::{Role, VerifierKey};

use crate::Hash;
#[cfg(not(target_family = "wasm"))]
use crate::SigningKey;

const MAX_NOTE_BYTES: usize = 1 << 20;
const MAX_SIGNATURES: usize = 64;

/// A tree's name, size and root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    pub origin: String,
    pub size: u64,
    pub root: Hash,
}

/// A well-formed note. Nothing in it is to be believed before [`Note::signed_by`] says so.
#[derive(Clone, Debug)]
pub struct Note {
    pub checkpoint: Checkpoint,
    signatures: Vec<SignatureLine>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoteError {
    #[error("the note is malformed: {0}")]
    Malformed(&'static str),
    #[error("not a verifier key (`name+id+key`): {0}")]
    BadKey(&'static str),
    #[error("the key `{0}` is of a kind that this verifier does not check")]
    UnsupportedKey(String),
    #[error("the signature of `{0}` does not match")]
    BadSignature(String),
}

#[derive(Clone, Debug)]
struct SignatureLine {
    name: String,
    key_id: [u8; 4],
    signature: Vec<u8>,
}

impl Checkpoint {
    /// The note, signed under the origin's name.
    #[cfg(not(target_family = "wasm"))]
    pub fn sign(&self, key: &SigningKey) -> String {
        let text = self.text();
        let line = VerifierKey::new(&self.origin, Role::Log, key.public()).line(key.sign(text.as_bytes()).to_vec());
        format!("{text}\n{line}")
    }

    /// The line that a witness called `name` adds to the note at `unix_time`.
    #[cfg(not(target_family = "wasm"))]
    pub fn cosign(&self, name: &str, key: &SigningKey, unix_time: u64) -> String {
        let signature = [&unix_time.to_be_bytes()[..], &key.sign(self.cosigned_text(unix_time).as_bytes())].concat();
        VerifierKey::new(name, Role::Witness, key.public()).line(signature).to_string()
    }

    fn text(&self) -> String {
        format!("{}\n{}\n{}\n", self.origin, self.size, self.root.base64())
    }

    fn cosigned_text(&self, unix_time: u64) -> String {
        format!("cosignature/v1\ntime {unix_time}\n{}", self.text())
    }

    fn parse(text: &str) -> Option<Self> {
        let mut lines = text.splitn(3, '\n');
        let origin = lines.next().filter(|origin| is_valid_name(origin))?.to_owned();
        let size = decimal(lines.next()?)?;
        Some(Self { origin, size, root: Hash::from_base64(lines.next()?)? })
    }
}

impl Note {
    pub fn parse(note: &[u8]) -> Result<Self, NoteError> {
        use NoteError::Malformed;
        if note.len() > MAX_NOTE_BYTES {
            return Err(Malformed("it is over 1 MiB"));
        }
        let note = str::from_utf8(note).map_err(|_| Malformed("it is not UTF-8"))?;
        let halves = note.strip_suffix('\n').and_then(|note| note.split_once("\n\n"));
        let (text, lines) = halves.ok_or(Malformed("it needs a text, a blank line, and signature lines"))?;
        let checkpoint = Checkpoint::parse(text).ok_or(Malformed("its text is not an origin, a size and a root"))?;
        let mut signatures: Vec<SignatureLine> = Vec::new();
        for line in lines.split('\n') {
            let line = SignatureLine::parse(line).ok_or(Malformed("a signature line cannot be read"))?;
            if signatures.iter().any(|earlier| earlier.name == line.name && earlier.key_id == line.key_id) {
                return Err(Malformed("one key signs twice"));
            }
            if signatures.len() == MAX_SIGNATURES {
                return Err(Malformed("it has over 64 signatures"));
            }
            signatures.push(line);
        }
        Ok(Self { checkpoint, signatures })
    }

    /// Whether this log key signed under the checkpoint's origin. A line of its that does not match is an error.
    pub fn signed_by(&self, log: &VerifierKey) -> Result<bool, NoteError> {
        let Some(line) = self.line_of(log) else { return Ok(false) };
        log.check(Role::Log, &self.checkpoint.text(), &line.signature)?;
        Ok(log.name() == self.checkpoint.origin)
    }

    /// When this witness cosigned, in Unix time. A line of its that does not match is an error.
    pub fn cosigned_by(&self, witness: &VerifierKey) -> Result<Option<u64>, NoteError> {
        let Some(line) = self.line_of(witness) else { return Ok(None) };
        let (time, signature) = line.signature.split_first_chunk().unwrap_or((&[0; 8], &[]));
        let time = u64::from_be_bytes(*time);
        witness.check(Role::Witness, &self.checkpoint.cosigned_text(time), signature)?;
        Ok(Some(time))
    }

    /// This key's signature line, with its newline. Unchecked.
    pub fn signature_line(&self, key: &VerifierKey) -> Option<String> {
        self.line_of(key).map(SignatureLine::to_string)
    }

    fn line_of(&self, key: &VerifierKey) -> Option<&SignatureLine> {
        self.signatures.iter().find(|line| line.name == key.name() && line.key_id == key.id())
    }
}

/// Whether a log or a witness may go by this name.
pub fn is_valid_name(name: &str) -> bool {
    (1..=255).contains(&name.len()) && !name.contains(|c: char| c == '+' || c.is_whitespace() || c.is_control())
}

/// A number in its one spelling: no sign and no leading zero.
pub(crate) fn decimal(digits: &str) -> Option<u64> {
    digits.parse().ok().filter(|number: &u64| number.to_string() == digits)
}

impl SignatureLine {
    fn parse(line: &str) -> Option<Self> {
        let (name, encoded) = line.strip_prefix("— ")?.split_once(' ')?;
        let bytes = BASE64_STANDARD.decode(encoded).ok()?;
        let (key_id, signature) = bytes.split_first_chunk()?;
        let is_valid = is_valid_name(name) && !signature.is_empty();
        is_valid.then(|| Self { name: name.to_owned(), key_id: *key_id, signature: signature.to_vec() })
    }
}

impl std::fmt::Display for SignatureLine {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(formatter, "— {} {}", self.name, BASE64_STANDARD.encode([&self.key_id[..], &self.signature].concat()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_holds_only_for_its_text_and_its_keys() {
        let (log_key, witness_key) = (SigningKey::from_seed([1; 32]), SigningKey::from_seed([2; 32]));
        let log: VerifierKey = VerifierKey::new("log", Role::Log, log_key.public()).to_string().parse().unwrap();
        let witness = VerifierKey::new("w", Role::Witness, witness_key.public());
        let checkpoint = Checkpoint { origin: "log".into(), size: 13, root: Hash::of(b"root") };
        let text = checkpoint.sign(&log_key) + &checkpoint.cosign("w", &witness_key, 99);

        let note = Note::parse(text.as_bytes()).unwrap();
        assert_eq!(note.checkpoint, checkpoint);
        assert_eq!((note.signed_by(&log), note.cosigned_by(&witness)), (Ok(true), Ok(Some(99))));
        assert_eq!(note.signed_by(&VerifierKey::new("log", Role::Log, witness_key.public())), Ok(false));

        let changed = Note::parse(text.replace("\n13\n", "\n14\n").as_bytes()).unwrap();
        assert!(changed.signed_by(&log).is_err() && changed.cosigned_by(&witness).is_err());
        assert!(Note::parse(text.replace("\n13\n", "\n013\n").as_bytes()).is_err());
    }
}
