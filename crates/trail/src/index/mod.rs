//! The index: a cache with one folder for each large file, which holds a manifest and the segments that it names.
//!
//! A query uses the segments that still describe the beginning of a file, and scans the rest. Whatever goes wrong
//! here, it only has more to scan.

mod build;
mod manifest;
mod segment;
mod update;
mod view;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use sealtrail_platform::Stamp;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use self::manifest::{Manifest, Piece};
pub(crate) use self::segment::{Segment, content_hash};
use self::update::{Update, Wait};
pub(crate) use self::view::View;
use crate::Result;
use crate::logs::{self, Part};

/// Scanning less than this takes about as long as opening a segment.
const LEAST_BYTES: u64 = if cfg!(test) { 512 } else { 128 << 10 };

/// What the index holds for a reader's logs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Indexed {
    /// The log files, of which the small ones need no index.
    pub files: usize,
    /// The entries in the index.
    pub entries: u64,
    /// The size of the log files.
    pub log_bytes: u64,
    /// The size of their index.
    pub index_bytes: u64,
}

pub(crate) struct Index {
    folder: PathBuf,
    /// The last query's segments by name, which a reader that lives on need not map again.
    mapped: Mutex<HashMap<String, Arc<Segment>>>,
}

impl Index {
    pub fn new(cache: &Path) -> Self {
        Self { folder: logs::resolve(&cache.join("trail")), mapped: Mutex::default() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// For each part, the segments that index its beginning.
    ///
    /// A file met for the first time is only noted: one scan is quicker than a build, and there may be no second.
    pub fn segments(&self, parts: &[Part]) -> Vec<Vec<Arc<Segment>>> {
        let (mut all, mut updates) = (Vec::new(), Vec::new());
        for (place, part) in parts.iter().enumerate() {
            all.push(Vec::new());
            if !is_behind(part, 0) {
                continue;
            }
            let folder = self.folder_of(part);
            let Some(manifest) = Manifest::load(&folder) else {
                let _ = update::note(part, &folder);
                continue;
            };
            all[place] = self.open(part, &folder, manifest);
            if is_behind(part, all[place].last().map_or(0, |last| last.range().end)) {
                updates.push((place, Update { part, folder }));
            }
        }
        if !updates.is_empty() {
            let _ = self.update(updates.iter().map(|(_, update)| update), Wait::No);
            updates.iter().for_each(|(place, update)| all[*place] = self.current(update.part));
        }
        *self.mapped.lock() =
            all.iter().flatten().map(|segment| (segment.piece.name.clone(), segment.clone())).collect();
        all
    }

    pub fn build(&self, parts: &[Part]) -> Result<Indexed> {
        let large = parts.iter().filter(|part| is_behind(part, 0));
        let updates: Vec<_> = large.map(|part| Update { part, folder: self.folder_of(part) }).collect();
        self.update(updates.iter(), Wait::Yes)?;
        let segments: Vec<_> = parts.iter().flat_map(|part| self.current(part)).collect();
        Ok(Indexed {
            files: parts.len(),
            entries: segments.iter().map(|segment| segment.piece.rows).sum(),
            log_bytes: parts.iter().map(|part| part.stamp.len).sum(),
            index_bytes: segments.iter().map(|segment| segment.piece.stamp.len).sum(),
        })
    }

    /// Compares every indexed line with what was indexed, and drops the file's index if one differs.
    pub fn is_faithful(&self, part: &Part) -> Result<bool> {
        for segment in self.current(part) {
            let mut digest = 0;
            part.lines(segment.range(), |line| -> Result<()> {
                digest = build::digest(digest, line);
                Ok(())
            })?;
            if digest != segment.piece.digest {
                let _ = fs::remove_dir_all(self.folder_of(part));
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn current(&self, part: &Part) -> Vec<Arc<Segment>> {
        let folder = self.folder_of(part);
        Manifest::load(&folder).map(|manifest| self.open(part, &folder, manifest)).unwrap_or_default()
    }

    fn open(&self, part: &Part, folder: &Path, manifest: Manifest) -> Vec<Arc<Segment>> {
        match manifest.describes(part) {
            true => manifest.pieces.into_iter().map_while(|piece| self.segment(folder, piece)).collect(),
            false => Vec::new(),
        }
    }

    fn segment(&self, folder: &Path, piece: Piece) -> Option<Arc<Segment>> {
        let path = folder.join(&piece.name);
        let is_untouched = |stamp: Stamp| stamp == piece.stamp;
        let known = self.mapped.lock().get(&piece.name).cloned();
        if let Some(known) = known {
            return Stamp::at(&path).is_ok_and(is_untouched).then_some(known);
        }
        let file = File::open(path).ok()?;
        Stamp::of(&file).is_ok_and(is_untouched).then_some(())?;
        Segment::map(&file, piece).ok().map(Arc::new)
    }

    fn folder_of(&self, part: &Part) -> PathBuf {
        self.folder.join(format!("{:032x}", xxh3_128(part.path.as_os_str().as_encoded_bytes())))
    }
}

/// Whether enough follows `indexed` to be worth a segment. Unpacking is slow, so it is for any gzipped file.
fn is_behind(part: &Part, indexed: u64) -> bool {
    part.end().saturating_sub(indexed) >= LEAST_BYTES
}
