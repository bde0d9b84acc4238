//! Brings the index of some files up to date. One process does so at a time.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use sealtrail_platform::files::create_private_dir;

use super::build::{SEGMENT_BYTES, build};
use super::manifest::{self, Manifest, Piece};
use super::{Index, is_behind};
use crate::error::Doing;
use crate::logs::Part;
use crate::{Result, parallel};

pub struct Update<'a> {
    pub part: &'a Part,
    pub folder: PathBuf,
}

/// Whether to wait for another process that is building.
#[derive(PartialEq)]
pub enum Wait {
    Yes,
    No,
}

/// Records that a file has been met, so that the next query indexes it.
pub fn note(part: &Part, folder: &Path) -> Result<()> {
    create_private_dir(folder).doing("create", folder)?;
    Manifest::new(part)?.save(folder).doing("write in", folder)
}

impl Index {
    pub(super) fn update<'a>(&self, updates: impl Iterator<Item = &'a Update<'a>>, wait: Wait) -> Result<()> {
        let lock = create_private_dir(&self.folder)
            .and_then(|()| File::create(self.folder.join("lock")))
            .doing("create", &self.folder)?;
        match wait {
            Wait::Yes => lock.lock(),
            Wait::No => lock.try_lock().map_err(io::Error::from),
        }
        .doing("lock", &self.folder)?;

        let (mut manifests, mut tasks) = (Vec::new(), Vec::new());
        for update in updates {
            let Update { part, folder } = update;
            let mut manifest = Manifest::new(part)?;
            manifest.pieces = self.current(part).iter().map(|segment| segment.piece.clone()).collect();
            let ranges = plan(part, &mut manifest.pieces)?;
            if !ranges.is_empty() {
                create_private_dir(folder).doing("create", folder)?;
                tasks.extend(ranges.into_iter().map(|range| (manifests.len(), update, range)));
                manifests.push((manifest, folder));
            }
        }
        let bytes = tasks.iter().fold(0, |sum: u64, (.., range)| sum.saturating_add(range.end - range.start));
        let built = parallel::fold(&tasks, bytes > 1 << 20, Vec::new, |built, (place, update, range)| {
            built.extend(build(update.part, range.clone(), &update.folder)?.into_iter().map(|piece| (*place, piece)));
            Ok(())
        });
        // Even a failed build is tidied, or each one on a full disk would leave more behind.
        for (place, piece) in built.iter().flatten().flatten() {
            manifests[*place].0.pieces.push(piece.clone());
        }
        for (mut manifest, folder) in manifests {
            manifest.pieces.sort_by_key(|piece| piece.range.start);
            let saved = manifest.save(folder).doing("write in", folder);
            remove_unnamed(folder, &manifest);
            saved?;
        }
        if wait == Wait::Yes || tasks.iter().any(|(.., range)| range.start == 0) {
            self.remove_orphans();
        }
        built.map(drop)
    }

    /// Removes the index of each file that is gone.
    fn remove_orphans(&self) {
        for folder in fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|child| child.path()) {
            if Manifest::load(&folder).is_some_and(|manifest| !manifest.path.exists()) {
                let _ = fs::remove_dir_all(folder);
            }
        }
    }
}

/// The stretches to index. Small last segments are built again with them, so that a file has few.
fn plan(part: &Part, pieces: &mut Vec<Piece>) -> Result<Vec<Range<u64>>> {
    let (mut start, end) = (pieces.last().map_or(0, |last| last.range.end), part.end_of_whole_lines()?);
    if start >= end || !is_behind(part, start) {
        return Ok(Vec::new());
    }
    if part.is_gzipped() {
        return Ok(std::iter::once(start..end).collect());
    }
    let is_small =
        |range: &Range<u64>| range.end - range.start <= 2 * (end - range.end) && end - range.start <= SEGMENT_BYTES;
    while let Some(last) = pieces.pop_if(|last| is_small(&last.range)) {
        start = last.range.start;
    }
    let step = (end - start).div_ceil((end - start).div_ceil(SEGMENT_BYTES));
    Ok((start..end).step_by(step as usize).map(|from| from..(from + step).min(end)).collect())
}

fn remove_unnamed(folder: &Path, manifest: &Manifest) {
    for child in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = child.file_name();
        if name != manifest::NAME && !manifest.pieces.iter().any(|piece| name == *piece.name) {
            let _ = fs::remove_file(child.path());
        }
    }
}
