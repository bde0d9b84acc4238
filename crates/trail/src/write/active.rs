//! The file that is appended to. Processes take turns by locking it, and follow its name across rotations.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sealtrail_platform::Stamp;
use sealtrail_platform::files::{self, sync_folder_of};

use super::{Settings, rotate};
use crate::error::if_present;
use crate::logs::{self};

/// An open log file. Dropping it releases its lock.
pub struct Active {
    /// With links resolved, so that rotation renames the file and not a link to it.
    path: PathBuf,
    file: File,
    inode: (u64, u64),
    /// The length when it was locked.
    len: u64,
    /// The length after our last write, which is known to end a line.
    clean_len: u64,
}

impl Active {
    /// Locks the file that has the log's name now, after rotating a full one. `open` is reused if it is that file.
    pub fn lock(
        mut open: Option<Self>,
        path: &Path,
        settings: &Settings,
        warnings: &mut Vec<String>,
    ) -> io::Result<Self> {
        let mut has_rotated = false;
        loop {
            let mut active = open.take().map_or_else(|| Self::open(path), Ok)?;
            files::lock(&active.file)?;
            let named = if_present(Stamp::at(&active.path))?;
            let Some(named) = named.filter(|named| named.inode == active.inode) else { continue };
            if named.len >= settings.rotate_bytes.get() {
                // A crash from here on leaves every entry in a file that readers include.
                rotate::rename(&active.path, &named)?;
                has_rotated = true;
                continue;
            }
            if has_rotated && let Err(error) = rotate::tidy(&active.path, settings) {
                warnings.push(format!("cannot gzip or expire the rotated files of `{}`: {error}", path.display()));
            }
            active.len = named.len;
            return Ok(active);
        }
    }

    /// Appends whole lines, lets other processes in, and then syncs, so that their syncs overlap ours.
    pub fn append(&mut self, lines: &[u8]) -> io::Result<()> {
        let mut last = *b"\n";
        if self.len != self.clean_len && self.len > 0 {
            files::read_exact_at(&self.file, &mut last, self.len - 1)?;
        }
        // A torn line is ended first, or it would swallow ours.
        let bytes = if last == *b"\n" { lines } else { &[b"\n", lines].concat() };
        self.file.write_all(bytes)?;
        self.clean_len = self.len + bytes.len() as u64;
        files::unlock(&self.file)?;
        self.file.sync_data()
    }

    fn open(path: &Path) -> io::Result<Self> {
        path.parent().map(create_folder).transpose()?;
        let file = files::open_private(File::options().read(true).append(true).create(true), path)?;
        let (path, found) = (logs::resolve(path), file.metadata()?);
        if !found.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        if found.len() == 0 {
            sync_folder_of(&path)?;
        }
        let inode = Stamp::of(&file)?.inode;
        Ok(Self { path, file, inode, len: 0, clean_len: 0 })
    }
}

fn create_folder(folder: &Path) -> io::Result<()> {
    let missing: Vec<_> = folder.ancestors().take_while(|folder| !folder.exists()).collect();
    if !missing.is_empty() {
        files::create_private_dir(folder)?;
    }
    missing.into_iter().try_for_each(sync_folder_of)
}
