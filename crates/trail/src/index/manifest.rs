//! A manifest: which segments index a file, and how to tell that it is still that file.

use std::fs;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use sealtrail_platform::Stamp;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::segment::COLUMNS;
use crate::Result;
use crate::logs::Part;
use crate::time::Nanos;

/// Seeds the checksum, so a manifest of any other format reads as none and is built again.
const FORMAT: u64 = 2;
pub const NAME: &str = "manifest";
const EDGE_BYTES: u64 = 4096;
/// The coarsest file systems keep times to two seconds.
const SETTLING_SECONDS: i64 = 3;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub path: PathBuf,
    pub pieces: Vec<Piece>,
    stamp: Stamp,
    /// The hash of the file's first bytes, and of those before `stamp.len`.
    edges: u64,
    /// Whether the file had been still for so long that any later change must give it another stamp.
    is_settled: bool,
}

/// What is known of a segment without opening it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Piece {
    pub name: String,
    /// Of the segment's own file, which nobody may have touched.
    pub stamp: Stamp,
    pub range: Range<u64>,
    pub rows: u64,
    /// The lines that are no entries.
    pub strays: u64,
    pub times: (Nanos, Nanos),
    /// Of the lines in `range`.
    pub digest: u64,
    pub columns: [(usize, usize); COLUMNS],
}

impl Manifest {
    /// Take this before reading the lines, so that a change during the build shows afterwards.
    pub fn new(part: &Part) -> Result<Self> {
        let is_settled = jiff::Timestamp::now().as_second() - part.stamp.changed.0 > SETTLING_SECONDS;
        Ok(Self {
            is_settled,
            path: part.path.clone(),
            pieces: Vec::new(),
            stamp: part.stamp,
            edges: edges(part, part.stamp.len)?,
        })
    }

    pub fn load(folder: &Path) -> Option<Self> {
        let bytes = fs::read(folder.join(NAME)).ok()?;
        let (checksum, body) = bytes.split_first_chunk()?;
        (u64::from_ne_bytes(*checksum) == xxh3_64_with_seed(body, FORMAT)).then(|| postcard::from_bytes(body).ok())?
    }

    pub fn save(&self, folder: &Path) -> io::Result<()> {
        let body = postcard::to_vec(self).map_err(io::Error::other)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&[&xxh3_64_with_seed(&body, FORMAT).to_ne_bytes()[..], &body].concat())?;
        file.persist(folder.join(NAME))?;
        Ok(())
    }

    /// Whether `part` is the indexed file, at most appended to.
    pub fn describes(&self, part: &Part) -> bool {
        let has_grown = part.stamp.inode == self.stamp.inode && part.stamp.len > self.stamp.len && !part.is_gzipped();
        let has_same_edges = || edges(part, self.stamp.len).is_ok_and(|edges| edges == self.edges);
        if part.stamp == self.stamp { self.is_settled || has_same_edges() } else { has_grown && has_same_edges() }
    }
}

fn edges(part: &Part, len: u64) -> Result<u64> {
    let head = part.stored(0..len.min(EDGE_BYTES))?;
    Ok(xxh3_64_with_seed(&part.stored(len.saturating_sub(EDGE_BYTES)..len)?, xxh3_64(&head)))
}
