//! The named keys that a trust file pins, spelled `name+id+key`.

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{NoteError, is_valid_name};
use crate::{Hash, PublicKey};

/// What a key signs. The number is its signature type in a note.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Log = 0x01,
    Witness = 0x04,
}

/// The signature type of Tracekit's SLH-DSA log keys.
const OTHER_ALGORITHM: u8 = 0xff;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifierKey {
    name: String,
    role: Role,
    key: PublicKey,
}

impl VerifierKey {
    /// `name` must pass [`is_valid_name`].
    pub fn new(name: &str, role: Role, key: PublicKey) -> Self {
        Self { name: name.to_owned(), role, key }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn role(&self) -> Role {
        self.role
    }

    pub fn public(&self) -> PublicKey {
        self.key
    }

    pub(super) fn id(&self) -> [u8; 4] {
        key_id(&self.name, &self.typed_key())
    }

    #[cfg(not(target_family = "wasm"))]
    pub(super) fn line(&self, signature: Vec<u8>) -> super::SignatureLine {
        super::SignatureLine { name: self.name.clone(), key_id: self.id(), signature }
    }

    pub(super) fn check(&self, role: Role, text: &str, signature: &[u8]) -> Result<(), NoteError> {
        let holds =
            self.role == role && signature.try_into().is_ok_and(|bytes| self.key.verify(text.as_bytes(), bytes));
        if holds { Ok(()) } else { Err(NoteError::BadSignature(self.name.clone())) }
    }

    fn typed_key(&self) -> Vec<u8> {
        [&[self.role as u8][..], self.key.as_bytes()].concat()
    }
}

impl fmt::Display for VerifierKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}+{}+{}", self.name, hex::encode(self.id()), BASE64_STANDARD.encode(self.typed_key()))
    }
}

impl FromStr for VerifierKey {
    type Err = NoteError;

    fn from_str(text: &str) -> Result<Self, NoteError> {
        use NoteError::BadKey;
        let [name, id, encoded] = text.splitn(3, '+').collect::<Vec<_>>()[..] else {
            return Err(BadKey("it needs all three parts"));
        };
        let typed_key = BASE64_STANDARD.decode(encoded).map_err(|_| BadKey("the key is not base64"))?;
        if !is_valid_name(name) || id != hex::encode(key_id(name, &typed_key)) {
            return Err(BadKey("the id does not match the name and the key"));
        }
        let role = match typed_key.first() {
            Some(0x01) => Role::Log,
            Some(0x04) => Role::Witness,
            Some(&OTHER_ALGORITHM) => return Err(NoteError::UnsupportedKey(name.to_owned())),
            _ => return Err(BadKey("it is neither a log's key nor a witness's")),
        };
        let key = PublicKey::from_bytes(&typed_key[1..]).map_err(|_| BadKey("the key is not Ed25519"))?;
        Ok(Self::new(name, role, key))
    }
}

impl Serialize for VerifierKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for VerifierKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

fn key_id(name: &str, typed_key: &[u8]) -> [u8; 4] {
    let [a, b, c, d, ..] = Hash::of_parts(&[name.as_bytes(), b"\n", typed_key]).0;
    [a, b, c, d]
}
