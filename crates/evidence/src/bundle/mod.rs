//! The `.tkb` container: its file names and limits, and reading and writing it as a stream.

mod forgery;
mod reader;
mod writer;
mod zip;

pub use forgery::forge;
pub(crate) use reader::{BundleReader, ReadError};
pub use writer::{BundleWriter, Proofs, RunSet, RunSetLeaf, WriteError};

use crate::Hash;

pub const MAX_LINE_BYTES: usize = 1 << 20;
pub const MAX_FILE_BYTES: usize = 64 << 20;
pub const MAX_TOTAL_BYTES: u64 = 512 << 20;
pub const MAX_FILES: usize = 10_000;

const FORMAT: &str = "tracekit.bundle.v2";
const MANIFEST: &str = "manifest.json";
pub(crate) const KEYS: &str = "keys/records.jsonl";
pub(crate) const PROOFS: &str = "proofs/records.json";
pub(crate) const RUN_SET: &str = "registry/run-set.json";
pub(crate) const RUN_SET_RECORDS: &str = "registry/records.jsonl";

/// The name of a run's file without `.jsonl`, or of its parts without `.part-0001.jsonl`.
pub(crate) fn run_stem(tenant: &str, run_id: &str) -> String {
    format!("runs/{}", &Hash::of(format!("{tenant}/{run_id}").as_bytes()).hex()[..32])
}

pub(crate) fn part_name(stem: &str, number: usize) -> String {
    format!("{stem}.part-{number:04}.jsonl")
}

pub(crate) fn policy_name(hash: &Hash) -> String {
    format!("policies/{}.json", hash.hex())
}

pub(crate) fn registry_note_name(size: u64) -> String {
    format!("checkpoints/registry-{size}.note")
}
