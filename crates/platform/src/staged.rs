//! A file that appears whole and durable, or not at all.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Access, canonicalize, files};

/// Dropped without [`StagedFile::commit`], it leaves nothing behind, and an older file as it was.
pub struct StagedFile {
    file: BufWriter<NamedTempFile>,
    target: PathBuf,
}

impl StagedFile {
    pub fn new(target: &Path, access: Access) -> io::Result<Self> {
        let target = match target.exists() {
            // The rename would replace a device or a pipe, not write to it.
            true if !target.is_file() => return Err(io::Error::other("it is not a regular file")),
            true => canonicalize(target)?,
            false => {
                let name = target.file_name().ok_or_else(|| io::Error::other("it has no file name"))?;
                canonicalize(std::path::absolute(target)?.with_file_name(""))?.join(name)
            }
        };
        let create = |path: &Path| match access {
            Access::Owner => files::open_private(File::options().write(true).create_new(true), path),
            Access::Anyone => File::create_new(path),
        };
        let file = tempfile::Builder::new().prefix(".sealtrail-").make_in(target.with_file_name(""), create)?;
        Ok(Self { file: BufWriter::new(file), target })
    }

    /// A private file with this content.
    pub fn holding(target: &Path, content: &[u8]) -> io::Result<Self> {
        let mut file = Self::new(target, Access::Owner)?;
        file.write_all(content).map(|()| file)
    }

    /// Where it will appear, with links resolved.
    pub fn target(&self) -> &Path {
        &self.target
    }

    /// Takes the owner and permissions of the file that it replaces, if there is one.
    pub fn keep_access(&self) -> io::Result<()> {
        if self.target.exists() { files::copy_access(&self.target, self.file.get_ref()) } else { Ok(()) }
    }

    pub fn commit(self) -> io::Result<()> {
        self.commit_if(|| Ok(()))
    }

    /// `check` runs at the last moment, when only the rename is left.
    pub fn commit_if(self, check: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        // Unlike `persist`, this also replaces a file that someone has open on Windows.
        self.finish(|file, target| check().and_then(|()| std::fs::rename(&file, target)))
    }

    /// Leaves a file that is already there as it is.
    pub fn commit_unless_present(self) -> io::Result<()> {
        self.finish(|file, target| match file.persist_noclobber(target) {
            Err(failed) if failed.error.kind() != io::ErrorKind::AlreadyExists => Err(failed.error),
            _ => Ok(()),
        })
    }

    fn finish(self, rename: impl FnOnce(NamedTempFile, &Path) -> io::Result<()>) -> io::Result<()> {
        let file = self.file.into_inner()?;
        file.as_file().sync_all()?;
        rename(file, &self.target)?;
        files::sync_folder_of(&self.target)
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
