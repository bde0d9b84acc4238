//! A file that appears whole and durable, or not at all.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Dropped without [`StagedFile::commit`], it leaves nothing behind, and an older file as it was.
pub struct StagedFile {
    file: BufWriter<NamedTempFile>,
    target: PathBuf,
}

impl StagedFile {
    pub fn new(target: &Path) -> io::Result<Self> {
        Self::with_mode(target, 0o666)
    }

    /// Only its owner can read it.
    pub fn private(target: &Path) -> io::Result<Self> {
        Self::with_mode(target, 0o600)
    }

    /// Where it will appear, with links resolved.
    pub fn target(&self) -> &Path {
        &self.target
    }

    pub fn commit(self) -> io::Result<()> {
        let file = self.file.into_inner()?;
        file.as_file().sync_all()?;
        file.persist(&self.target)?;
        File::open(self.target.with_file_name(""))?.sync_all()
    }

    fn with_mode(target: &Path, mode: u32) -> io::Result<Self> {
        let target = match target.exists() {
            // The rename would replace a device or a pipe, not write to it.
            true if !target.is_file() => return Err(io::Error::other("it is not a regular file")),
            true => target.canonicalize()?,
            false => {
                let name = target.file_name().ok_or_else(|| io::Error::other("it has no file name"))?;
                std::path::absolute(target)?.with_file_name("").canonicalize()?.join(name)
            }
        };
        let mut staging = tempfile::Builder::new();
        let file = staging.permissions(Permissions::from_mode(mode)).tempfile_in(target.with_file_name(""))?;
        Ok(Self { file: BufWriter::new(file), target })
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
