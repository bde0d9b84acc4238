//! Writes a bundle as its records arrive. Only one file is held at a time, and that one compressed.

use std::collections::BTreeMap;
use std::io::{self, Write};

use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::zip::{self, Entry};
use super::*;

/// The first version with `ext`, which our records carry, and with runs in parts.
const VERSION_NEEDED: &str = "1.4.0";

/// Records are mostly hex digits. Level 1 does not shorten those, and higher levels gain little.
const LEVEL: Compression = Compression::new(2);

pub struct BundleWriter<W> {
    out: W,
    entries: Vec<Entry>,
    digests: BTreeMap<String, String>,
    offset: u32,
    total: u64,
    run: Option<OpenRun>,
    part_bytes: usize,
}

/// A checkpoint and what it proves. Hashes are in base64.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Proofs {
    pub note: String,
    pub tree_size: u64,
    /// By `seq`: the first and last record of each run, each key record, and each record of a run-set.
    pub inclusion: BTreeMap<u64, Vec<String>>,
}

/// The leaves `from..to` of a tenant's registry, as `registry/run-set.json` holds them. Bytes are in base64.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunSet {
    pub tenant_salt: String,
    pub from: u64,
    pub to: u64,
    pub consistency: Vec<String>,
    pub leaves: Vec<RunSetLeaf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunSetLeaf {
    pub leaf: String,
    pub inclusion: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the bundle would pass the format's limit of {0}; export fewer runs or a shorter period")]
    TooLarge(&'static str),
}

struct OpenRun {
    stem: String,
    full_parts: usize,
    part: Packer,
}

impl<W: Write> BundleWriter<W> {
    pub fn new(out: W) -> Self {
        let (entries, digests) = Default::default();
        Self { out, entries, digests, offset: 0, total: 0, run: None, part_bytes: MAX_FILE_BYTES }
    }

    #[cfg(test)]
    pub(crate) fn with_parts_of(self, part_bytes: usize) -> Self {
        Self { part_bytes, ..self }
    }

    /// Adds whole lines from [`crate::record_line`]. A run's records come in order, and one run after another.
    pub fn records(&mut self, tenant: &str, run_id: &str, mut lines: &[u8]) -> Result<(), WriteError> {
        let stem = run_stem(tenant, run_id);
        if self.run.as_ref().is_some_and(|run| run.stem != stem) {
            self.end_run()?;
        }
        let mut run = self.run.take().unwrap_or_else(|| OpenRun { stem, full_parts: 0, part: Packer::new() });
        while let Some(room) = lines.get(..self.part_bytes - run.part.size()).filter(|room| room.len() < lines.len()) {
            let fitting = memchr::memrchr(b'\n', room).map_or(0, |last| last + 1);
            if fitting + run.part.size() == 0 {
                return Err(WriteError::TooLarge("1 MiB a record"));
            }
            run.part.write(&lines[..fitting])?;
            lines = &lines[fitting..];
            run.full_parts += 1;
            self.add(part_name(&run.stem, run.full_parts), std::mem::replace(&mut run.part, Packer::new()))?;
        }
        run.part.write(lines)?;
        self.run = Some(run);
        Ok(())
    }

    /// Adds a policy, as the bytes that its `policy_hash` is the digest of.
    pub fn policy(&mut self, snapshot: &[u8]) -> Result<(), WriteError> {
        self.file(&policy_name(&Hash::of(snapshot)), snapshot)
    }

    /// Adds a run-set, with the record that each leaf points at and the registry's notes by size.
    pub fn run_set(&mut self, set: &RunSet, lines: &[u8], notes: &BTreeMap<u64, String>) -> Result<(), WriteError> {
        self.json(RUN_SET, set)?;
        self.file(RUN_SET_RECORDS, lines)?;
        notes.iter().try_for_each(|(size, note)| self.file(&registry_note_name(*size), note.as_bytes()))
    }

    /// Adds the log's key records, the proofs and the manifest.
    pub fn finish(mut self, key_lines: &[u8], Proofs { note, tree_size, inclusion }: &Proofs) -> Result<W, WriteError> {
        self.end_run()?;
        let checkpoint = format!("checkpoints/{tree_size}.note");
        self.file(KEYS, key_lines)?;
        self.file(&checkpoint, note.as_bytes())?;
        self.json(PROOFS, &json!({ "checkpoint": checkpoint, "tree_size": tree_size, "inclusion": inclusion }))?;
        self.close()
    }

    /// Adds the manifest of every file so far.
    pub(super) fn close(mut self) -> Result<W, WriteError> {
        let manifest = json!({
            "format": FORMAT,
            "verifier_min_version": VERSION_NEEDED,
            "verifier_version": VERSION_NEEDED,
            "files": self.digests,
        });
        self.json(MANIFEST, &manifest)?;
        self.out.write_all(&zip::directory(&self.entries, self.offset))?;
        Ok(self.out)
    }

    fn end_run(&mut self) -> Result<(), WriteError> {
        match self.run.take() {
            None => Ok(()),
            Some(OpenRun { stem, full_parts: 0, part }) => self.add(format!("{stem}.jsonl"), part),
            Some(OpenRun { stem, full_parts, part }) => self.add(part_name(&stem, full_parts + 1), part),
        }
    }

    fn json(&mut self, name: &str, value: &impl Serialize) -> Result<(), WriteError> {
        self.file(name, &serde_json::to_vec(value).map_err(io::Error::from)?)
    }

    pub(super) fn file(&mut self, name: &str, content: &[u8]) -> Result<(), WriteError> {
        if content.len() > MAX_FILE_BYTES {
            return Err(WriteError::TooLarge("64 MiB a file"));
        }
        let mut packer = Packer::new();
        packer.write(content)?;
        self.add(name.to_owned(), packer)
    }

    fn add(&mut self, name: String, Packer { deflate, crc, digest }: Packer) -> Result<(), WriteError> {
        self.total += u64::from(crc.amount());
        if self.total > MAX_TOTAL_BYTES {
            return Err(WriteError::TooLarge("512 MiB"));
        }
        if self.entries.len() == MAX_FILES {
            return Err(WriteError::TooLarge("10,000 files"));
        }
        let packed = deflate.finish()?;
        self.digests.insert(name.clone(), hex::encode(digest.finalize()));
        let (packed_size, header_offset) = (packed.len() as u32, self.offset);
        let entry = Entry { name, deflated: true, crc: crc.sum(), packed_size, size: crc.amount(), header_offset };
        self.out.write_all(&entry.local_header())?;
        self.out.write_all(&packed)?;
        self.offset = entry.data_offset() as u32 + packed_size;
        self.entries.push(entry);
        Ok(())
    }
}

/// One file on its way into the zip.
struct Packer {
    deflate: DeflateEncoder<Vec<u8>>,
    crc: Crc,
    digest: Sha256,
}

impl Packer {
    fn new() -> Self {
        Self { deflate: DeflateEncoder::new(Vec::new(), LEVEL), crc: Crc::new(), digest: Sha256::new() }
    }

    fn size(&self) -> usize {
        self.crc.amount() as usize
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.crc.update(bytes);
        self.digest.update(bytes);
        self.deflate.write_all(bytes)
    }
}
