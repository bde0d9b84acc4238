//! A private key. It signs with AWS-LC, which is faster than dalek and does not build for the verifier's page.

use std::fmt;
use std::sync::Arc;

use aws_lc_rs::signature::Ed25519KeyPair;
use base64::prelude::{BASE64_STANDARD, Engine};

use super::{PublicKey, SPKI_PREFIX};
use crate::Hash;

#[derive(Clone)]
pub struct SigningKey {
    secret: Arc<Ed25519KeyPair>,
    public: PublicKey,
}

impl SigningKey {
    #[expect(clippy::expect_used, reason = "any 32 bytes are a seed")]
    pub fn from_seed(seed: [u8; 32]) -> Self {
        let public = PublicKey::new(ed25519_dalek::SigningKey::from_bytes(&seed).verifying_key());
        Self { public, secret: Ed25519KeyPair::from_seed_unchecked(&seed).expect("a seed").into() }
    }

    pub fn kid(&self) -> Hash {
        self.public.kid
    }

    pub fn spki_base64(&self) -> String {
        BASE64_STANDARD.encode([&SPKI_PREFIX[..], self.public.as_bytes()].concat())
    }

    pub fn public(&self) -> PublicKey {
        self.public
    }

    pub(crate) fn sign(&self, message: &[u8]) -> [u8; 64] {
        let signature = self.secret.sign(message);
        std::array::from_fn(|at| signature.as_ref()[at])
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "SigningKey({})", self.kid())
    }
}
