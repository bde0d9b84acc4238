//! Arguments and results on their way into the content store: redacted, bounded and enciphered.
//!
//! A run's content and salts all derive from its one secret. Overwriting that erases them, even from
//! the stale pages and free blocks that deleting a row leaves behind.

use std::borrow::Cow;

use chacha20::ChaCha20;
use chacha20::cipher::{KeyIvInit, StreamCipher};
use sealtrail_evidence::event::{Body, CallId, Committed, Event};
use sealtrail_evidence::json::{Mode, canonicalize};
use sealtrail_evidence::{Commitment, Hash, hmac};
use sealtrail_protocol::messages::{Content, Place};
use sealtrail_protocol::random;
use sealtrail_text::{redact, redact_json};
use serde_json::value::{RawValue, to_raw_value};

use crate::config::ContentLimits;

pub type Nonce = [u8; 12];

#[derive(Clone, Copy)]
pub struct RunSecret(pub [u8; 32]);

/// Canonical JSON with no secret in it.
pub struct Cleaned {
    pub json: String,
    pub kinds: Vec<&'static str>,
    pub secrets_removed: usize,
    /// It means just what the original did.
    pub is_faithful: bool,
}

/// What a record needs of its content. It is made before the writer's turn.
pub struct Prepared {
    pub digest: Hash,
    pub size: u64,
    pub redacted: bool,
    pub sealed: Option<Vec<u8>>,
}

impl RunSecret {
    /// The salt that opens this record's commitments.
    pub fn salt_of(&self, event: &Event) -> [u8; 32] {
        match (&event.body, &event.tool_call_id) {
            (Body::Decision(_) | Body::ApprovalRequest(_) | Body::ApprovalMismatch(_), Some(call)) => {
                self.call_salt(call, event.attempt.unwrap_or_default())
            }
            _ => self.record_salt(event.run_seq),
        }
    }

    /// A call's decisions and approval share a salt, so that a verifier can compare their commitments.
    pub fn commit_args(&self, call: &CallId, attempt: u32, digest: &Hash) -> Commitment {
        Commitment::new(&self.call_salt(call, attempt), digest)
    }

    pub fn commit(&self, run_seq: u64, digest: &Hash) -> Commitment {
        Commitment::new(&self.record_salt(run_seq), digest)
    }

    pub fn seal(&self, content: &Content) -> Option<Vec<u8>> {
        let nonce: Nonce = random();
        let mut sealed = nonce.to_vec();
        serde_json::to_writer(&mut sealed, content).ok()?;
        self.cipher(&nonce, &mut sealed[nonce.len()..]);
        Some(sealed)
    }

    pub fn open(&self, mut sealed: Vec<u8>) -> Option<Content> {
        let (nonce, json) = sealed.split_first_chunk_mut()?;
        self.cipher(nonce, json);
        serde_json::from_slice(json).ok()
    }

    /// Enciphers or deciphers in place. The signed commitments, not this, show tampering.
    pub fn cipher(&self, nonce: &Nonce, bytes: &mut [u8]) {
        ChaCha20::new(&hmac(&self.0, b"content").into(), nonce.into()).apply_keystream(bytes);
    }

    fn call_salt(&self, call: &CallId, attempt: u32) -> [u8; 32] {
        hmac(&self.0, format!("call {call} {attempt}").as_bytes())
    }

    fn record_salt(&self, run_seq: u64) -> [u8; 32] {
        hmac(&self.0, format!("record {run_seq}").as_bytes())
    }
}

impl Cleaned {
    /// Any JSON. What has no canonical form, such as an object with a key twice, is kept as a string.
    pub fn of(json: &str) -> Self {
        match canonicalize(json.as_bytes(), Mode::Lossless) {
            Ok(canonical) => Self::of_canonical(&String::from_utf8_lossy(&canonical)),
            Err(_) => Self { is_faithful: false, ..Self::of_text(&redact_json(json).text) },
        }
    }

    pub fn of_text(text: &str) -> Self {
        Self::of_canonical(&serde_json::Value::from(text).to_string())
    }

    pub fn of_canonical(json: &str) -> Self {
        let redacted = redact_json(json);
        let json = match redacted.text {
            // A redacted member name may sort elsewhere.
            Cow::Owned(changed) => match canonicalize(changed.as_bytes(), Mode::Lossless) {
                Ok(canonical) => String::from_utf8_lossy(&canonical).into_owned(),
                Err(_) => changed,
            },
            Cow::Borrowed(same) => same.to_owned(),
        };
        Self { json, kinds: redacted.kinds, secrets_removed: redacted.count, is_faithful: redacted.count == 0 }
    }

    pub fn digest(&self) -> Hash {
        Hash::of(self.json.as_bytes())
    }

    pub fn prepare(self, secret: &RunSecret, limits: &ContentLimits) -> Prepared {
        self.prepare_within(secret, limits.keep.then_some(limits.max_item_bytes), None)
    }

    /// With no `most_bytes`, nothing is kept.
    pub fn prepare_within(self, secret: &RunSecret, most_bytes: Option<usize>, place: Option<Place>) -> Prepared {
        let (digest, size) = (self.digest(), self.json.len());
        let sealed = most_bytes.and_then(|most| {
            let cut = size > most;
            let json = match cut {
                true => to_raw_value(&self.json[..self.json.floor_char_boundary(most)]),
                false => RawValue::from_string(self.json),
            };
            secret.seal(&Content { json: json.ok()?, cut, place })
        });
        Prepared { digest, size: size as u64, redacted: self.secrets_removed > 0, sealed }
    }
}

impl Prepared {
    pub fn committed(&self, secret: &RunSecret, run_seq: u64) -> Committed {
        Committed { hash: secret.commit(run_seq, &self.digest), size: self.size, redacted: self.redacted }
    }
}

/// Text that goes into a record in clear: redacted, and within the format's limit for its field.
pub fn in_clear(text: &str, most_characters: usize) -> String {
    redact(text).text.chars().take(most_characters).collect()
}
