//! The requests that take evidence out of the signer. A plan fixes what a bundle holds; pages then fetch it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use jiff::Timestamp;
use sealtrail_evidence::Hash;
use sealtrail_evidence::bundle::{Proofs, RunSet};
use sealtrail_evidence::disclosure::Item;
use sealtrail_evidence::event::{EntryLink, RunId};
use sealtrail_evidence::note::VerifierKey;
use sealtrail_evidence::trust::Witness;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::request;

/// Ends the grace of runs that are closing, signs a checkpoint, and has the witnesses cosign it.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct PlanExport {
    pub select: Selection,
    /// Needed only where the caller sees several tenants and the selection does not settle it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    /// A run id or the start of one. The runs that hold its evals and rollouts come with it.
    Run(String),
    /// Every run that began or ended in the period, as a run-set.
    Period {
        since: Option<Timestamp>,
        until: Option<Timestamp>,
        /// Which of [`Plan::logs`].
        #[serde(default)]
        log: u8,
    },
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Plan {
    /// How many logs the store has. A whole run-set has a bundle from each.
    pub logs: u8,
    pub tenant: String,
    pub runs: Vec<PlannedRun>,
    pub key_records: Vec<Box<RawValue>>,
    pub proofs: Proofs,
    pub run_set: Option<PlannedRunSet>,
    /// Such as a witness that did not cosign.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct PlannedRun {
    pub run_id: RunId,
    /// How many of its records the checkpoint covers.
    pub records: u64,
    pub is_final: bool,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct PlannedRunSet {
    pub set: RunSet,
    pub records: Vec<Box<RawValue>>,
    /// The registry's checkpoints, by size.
    pub notes: BTreeMap<u64, String>,
}

request!(PlanExport => Plan, "export_plan", Signer);

/// The first page of these records of a run.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ExportRecords {
    pub tenant: String,
    pub run_id: RunId,
    pub run_seqs: Range<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disclose: Option<Disclose>,
}

/// Whose content to give out with its salts.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Disclose {
    /// Call ids and decision ids. None at all means all content.
    pub calls: Vec<String>,
}

#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Page {
    pub records: Vec<Box<RawValue>>,
    /// The policies that decided in these records.
    pub policies: BTreeSet<Hash>,
    pub disclosed: Vec<Item>,
    /// Chosen content that the content store no longer has, or has only the start of.
    pub undisclosed: u64,
    /// Which of [`Disclose::calls`] these records hold.
    pub calls_found: BTreeSet<String>,
}

request!(ExportRecords => Page, "export_records", Signer);

/// The TRAIL entries that a stretch of the log signs.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ExportEntries {
    pub from_seq: u64,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Entries {
    pub entries: Vec<SignedEntry>,
    pub next_seq: Option<u64>,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct SignedEntry {
    pub link: EntryLink,
    pub run_id: RunId,
}

request!(ExportEntries => Entries, "export_entries", Signer);

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ExportKeys {}

#[derive(Debug, Deserialize, Serialize)]
pub struct PublicKeys {
    pub log: VerifierKey,
    /// A fleet's.
    pub other_logs: Vec<VerifierKey>,
    pub witnesses: Vec<Witness>,
}

request!(ExportKeys => PublicKeys, "export_keys", Signer);
