//! Serves the records, proofs and keys that a bundle is made of.

mod entries;
mod pages;
mod plan;
mod run_set;

use sealtrail_evidence::note::{Role as KeyRole, VerifierKey};
use sealtrail_evidence::record_line;
use sealtrail_protocol::export::{ExportEntries, ExportKeys, ExportRecords, PlanExport, PublicKeys};
use serde_json::value::RawValue;

pub use self::pages::disclosed_item;
use crate::Result;
use crate::access::Role;
use crate::log::KeyEpochs;
use crate::methods::{Context, EVERYONE, Method, Serve, method};
use crate::store::{OneLog, Record, StoreError};
use crate::witness::WitnessConfig;

pub const METHODS: &[Method] =
    &[method::<PlanExport>(), method::<ExportRecords>(), method::<ExportKeys>(), method::<ExportEntries>()];

impl Serve for ExportKeys {
    const ROLES: &[Role] = EVERYONE;

    fn serve(self, context: &Context<'_>) -> Result<PublicKeys> {
        let log = &context.signer.log;
        let key = |stored: OneLog<'_>| VerifierKey::new(&stored.origin(), KeyRole::Log, log.keys.log.public());
        Ok(PublicKeys {
            log: key(log.store.log(0)),
            other_logs: log.store.logs().skip(1).map(key).collect(),
            witnesses: log.config.witnesses.iter().map(WitnessConfig::pinned).collect(),
        })
    }
}

impl KeyEpochs {
    /// Every `signer.epoch`, and the `key.retire` that follows each but the first.
    fn record_seqs(&self) -> impl Iterator<Item = u64> {
        self.0.iter().enumerate().flat_map(|(index, epoch)| epoch.first_seq..=epoch.first_seq + u64::from(index > 0))
    }

    /// The record as a bundle holds it.
    fn line(&self, record: &Record) -> Result<Box<RawValue>, StoreError> {
        let damaged = || StoreError::damaged(format_args!("record {} cannot be exported", record.seq));
        let epoch = self.0.iter().rfind(|epoch| epoch.first_seq <= record.seq).ok_or_else(damaged)?;
        let mut line = Vec::with_capacity(record.event.len() + 320);
        record_line(&record.event, &record.hash(), &epoch.kid, &record.signature, &mut line);
        serde_json::from_slice(&line).map_err(|_| damaged())
    }
}
