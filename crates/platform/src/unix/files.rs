//! Private, durable and shared files.

use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::Stamp;

/// Creates a folder and its missing parents for this user alone.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// If this creates the file, it is for this user alone.
pub fn open_private(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    options.mode(0o600).open(path)
}

/// `None` if that cannot be told.
pub fn is_private(path: &Path) -> Option<bool> {
    Some(path.metadata().ok()?.mode() & 0o077 == 0)
}

/// Through the open file: by now its name could lead elsewhere.
pub(crate) fn copy_access(from: &Path, to: &NamedTempFile) -> io::Result<()> {
    let old = from.metadata()?;
    // Only root can give a file away, and only root needs to.
    let _ = fchown(to, Some(old.uid()), Some(old.gid()));
    to.as_file().set_permissions(old.permissions())
}

/// Makes a new or changed name survive a power cut.
pub fn sync_folder_of(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}

/// Waits for other writers, and keeps no reader out.
pub fn lock(file: &File) -> io::Result<()> {
    file.lock()
}

pub fn unlock(file: &File) -> io::Result<()> {
    file.unlock()
}

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

pub fn free_bytes(folder: &Path) -> io::Result<u64> {
    let disk = rustix::fs::statvfs(folder)?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}

impl Stamp {
    pub fn of(file: &File) -> io::Result<Self> {
        file.metadata().map(Self::from_metadata)
    }

    pub fn at(path: &Path) -> io::Result<Self> {
        path.metadata().map(Self::from_metadata)
    }

    fn from_metadata(file: Metadata) -> Self {
        Self {
            inode: (file.dev(), file.ino()),
            len: file.len(),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
        }
    }
}
