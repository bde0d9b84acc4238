//! Ed25519 keys, their ids, and the strict rules under which a signature holds.

mod bulk;
#[cfg(not(target_family = "wasm"))]
mod signing;

use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::{Signature, VerifyingKey};

pub(crate) use bulk::{BulkKey, Signed};
#[cfg(not(target_family = "wasm"))]
pub use signing::SigningKey;

use crate::Hash;

/// What comes before the 32 key bytes in an Ed25519 SubjectPublicKeyInfo (RFC 8410).
const SPKI_PREFIX: [u8; 12] = [0x30, 0x2a, 0x30, 0x05, 0x06, 0x03, 0x2b, 0x65, 0x70, 0x03, 0x21, 0x00];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicKey {
    key: VerifyingKey,
    kid: Hash,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a valid Ed25519 public key")]
pub struct KeyError;

impl PublicKey {
    pub fn from_spki_base64(text: &str) -> Result<Self, KeyError> {
        let spki = BASE64_STANDARD.decode(text).map_err(|_| KeyError)?;
        Self::from_bytes(spki.strip_prefix(&SPKI_PREFIX).ok_or(KeyError)?)
    }

    /// The SHA-256 of the key's SubjectPublicKeyInfo.
    pub fn kid(&self) -> Hash {
        self.kid
    }

    /// Refuses a second spelling of a point, and the few points under which anything verifies.
    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self, KeyError> {
        let key = VerifyingKey::try_from(bytes).map_err(|_| KeyError)?;
        let is_canonical = key.to_edwards().compress().as_bytes() == bytes;
        if is_canonical && !key.is_weak() { Ok(Self::new(key)) } else { Err(KeyError) }
    }

    pub(crate) fn as_bytes(&self) -> &[u8; 32] {
        self.key.as_bytes()
    }

    pub(crate) fn verify(&self, message: &[u8], signature: &[u8; 64]) -> bool {
        self.key.verify_strict(message, &Signature::from_bytes(signature)).is_ok()
    }

    fn new(key: VerifyingKey) -> Self {
        Self { key, kid: Hash::of_parts(&[&SPKI_PREFIX, key.as_bytes()]) }
    }
}
