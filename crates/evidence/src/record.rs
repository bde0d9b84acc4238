//! A record's signature, which binds its hash to its place in the log and in its run.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::json::write_string;
use crate::{Hash, PublicKey};

/// Where a record stands in its two chains.
#[derive(Clone, Copy, Debug)]
pub struct Position<'a> {
    pub log_id: &'a str,
    pub seq: u64,
    pub prev_hash: Hash,
    pub tenant: &'a str,
    pub run_id: &'a str,
    pub run_seq: u64,
    pub run_prev_hash: Hash,
}

#[cfg(not(target_family = "wasm"))]
impl crate::SigningKey {
    /// Signs the record whose canonical event has this hash.
    pub fn sign_record(&self, position: &Position<'_>, hash: &Hash) -> [u8; 64] {
        self.sign(&position.message(&self.kid(), hash))
    }
}

impl PublicKey {
    pub fn verify_record(&self, position: &Position<'_>, hash: &Hash, signature: &[u8; 64]) -> bool {
        self.verify(&position.message(&self.kid(), hash), signature)
    }
}

/// Appends a record as a bundle holds it: one line of canonical JSON, with its newline.
pub fn record_line(canonical_event: &[u8], hash: &Hash, kid: &Hash, signature: &[u8; 64], out: &mut Vec<u8>) {
    let parts: [&[u8]; _] = [
        br#"{"alg":"ed25519","event":"#,
        canonical_event,
        br#","hash":""#,
        &hash.spelled(),
        br#"","kid":""#,
        &kid.spelled(),
        br#"","sig":""#,
        &BASE64_STANDARD.encode(signature).into_bytes(),
        b"\",\"v\":2}\n",
    ];
    parts.iter().for_each(|part| out.extend_from_slice(part));
}

impl Position<'_> {
    /// The bytes that are signed. The members are written in canonical order, which saves a sort on every call.
    pub(crate) fn message(&self, kid: &Hash, hash: &Hash) -> Vec<u8> {
        let mut message = Vec::with_capacity(640);
        let mut member = |name: &str, write: &dyn Fn(&mut Vec<u8>)| {
            message.push(if message.is_empty() { b'{' } else { b',' });
            write_string(name, &mut message);
            message.push(b':');
            write(&mut message);
        };
        let digest = |hash: &Hash, out: &mut Vec<u8>| {
            out.push(b'"');
            out.extend_from_slice(&hash.spelled());
            out.push(b'"');
        };
        member("alg", &|out| write_string("ed25519", out));
        member("hash", &|out| digest(hash, out));
        member("kid", &|out| digest(kid, out));
        member("log_id", &|out| write_string(self.log_id, out));
        member("prev_hash", &|out| digest(&self.prev_hash, out));
        member("run_id", &|out| write_string(self.run_id, out));
        member("run_prev_hash", &|out| digest(&self.run_prev_hash, out));
        member("run_seq", &|out| out.extend_from_slice(self.run_seq.to_string().as_bytes()));
        member("seq", &|out| out.extend_from_slice(self.seq.to_string().as_bytes()));
        member("t", &|out| write_string("tracekit.record.v2", out));
        member("tenant", &|out| write_string(self.tenant, out));
        message.push(b'}');
        message
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::{Mode, canonicalize};

    #[test]
    fn a_signature_holds_only_at_its_position() {
        let (key, hash) = (crate::SigningKey::from_seed([7; 32]), Hash::of(b"{}"));
        let (prev_hash, run_prev_hash) = (Hash::ZERO, Hash::ZERO);
        let here = Position { log_id: "l", seq: 4, prev_hash, tenant: "é\"", run_id: "r", run_seq: 0, run_prev_hash };
        let message = here.message(&key.kid(), &hash);
        assert_eq!(canonicalize(&message, Mode::Strict).unwrap(), message);

        let (public, signature) =
            (PublicKey::from_spki_base64(&key.spki_base64()).unwrap(), key.sign_record(&here, &hash));
        assert!(public.verify_record(&here, &hash, &signature));
        assert!(!public.verify_record(&Position { seq: 5, ..here }, &hash, &signature));
    }
}
