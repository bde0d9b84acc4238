//! A tenant's registry: a second tree, with a leaf for each record that a run-set must not be able to omit.

use crate::{Hash, hmac};

/// The records that get a leaf. The last four get one in every tenant's registry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeafKind {
    RunRegistered = 1,
    RunFinal,
    LogClosed,
    KeyRetire,
    CaptureGap,
    TraceTamper,
}

/// Points at one record, and names its run only to whoever holds the tenant's salt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub kind: LeafKind,
    pub run_hash: Hash,
    pub log_id: [u8; 16],
    pub seq: u64,
    pub record_hash: Hash,
}

pub fn tenant_salt(registry_salt: &[u8], tenant: &str) -> [u8; 32] {
    hmac(registry_salt, tenant.as_bytes())
}

pub fn run_hash(tenant_salt: &[u8; 32], run_id: &str) -> Hash {
    Hash::of_parts(&[tenant_salt, run_id.as_bytes()])
}

/// The name that the registry's checkpoints go by.
pub fn origin(log_origin: &str, tenant_salt: &[u8; 32]) -> String {
    format!("{log_origin}/registry/{}", &Hash::of_parts(&[b"registry ", tenant_salt]).hex()[..32])
}

/// The name of the log that has the registry `origin`. Any other name stays as it is.
pub fn log_origin(origin: &str) -> &str {
    origin.rsplit_once("/registry/").filter(|(_, id)| crate::shape::is_hex(id, 32)).map_or(origin, |(log, _)| log)
}

impl LeafKind {
    pub(crate) const ALL: [Self; 6] =
        [Self::RunRegistered, Self::RunFinal, Self::LogClosed, Self::KeyRetire, Self::CaptureGap, Self::TraceTamper];

    /// The `type` of the event that the leaf points at.
    pub fn event_type(self) -> &'static str {
        match self {
            Self::RunRegistered => "run.registered",
            Self::RunFinal => "run.final",
            Self::LogClosed => "log.closed",
            Self::KeyRetire => "key.retire",
            Self::CaptureGap => "capture.gap",
            Self::TraceTamper => "trace.tamper",
        }
    }
}

impl Leaf {
    pub const LEN: usize = 89;

    /// The data that [`crate::merkle::leaf_hash`] takes.
    pub fn to_bytes(&self) -> [u8; Self::LEN] {
        let mut bytes = [self.kind as u8; Self::LEN];
        bytes[1..33].copy_from_slice(&self.run_hash.0);
        bytes[33..49].copy_from_slice(&self.log_id);
        bytes[49..57].copy_from_slice(&self.seq.to_be_bytes());
        bytes[57..].copy_from_slice(&self.record_hash.0);
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (kind, rest) = bytes.split_first()?;
        let (run_hash, rest) = rest.split_first_chunk()?;
        let (log_id, rest) = rest.split_first_chunk()?;
        let (seq, record_hash) = rest.split_first_chunk()?;
        Some(Self {
            kind: LeafKind::ALL.into_iter().find(|known| *known as u8 == *kind)?,
            run_hash: Hash(*run_hash),
            log_id: *log_id,
            seq: u64::from_be_bytes(*seq),
            record_hash: Hash(record_hash.try_into().ok()?),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_derive_as_the_format_says() {
        let salt = tenant_salt(&[0; 32], "acme");
        assert_eq!(run_hash(&salt, "run-1").hex(), "34bc0067fd0081b5c0324ba1e799cd769f8542cd42b0b2c699751ce63fb9d00f");
        assert_eq!(origin("log", &salt), "log/registry/62d28187e34b4d26bb63c6d6f490e8b3");
    }
}
