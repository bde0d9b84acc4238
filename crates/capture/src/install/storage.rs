//! Reads and replaces a settings file, so that a crash leaves the old one or the new one.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

/// The file that the path leads to, whether or not it exists. A link into a folder of dotfiles must stay a link.
pub(super) fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match path.parent().zip(path.file_name()) {
        Some((folder, name)) => resolve(folder).join(fs::read_link(path).unwrap_or_else(|_| name.into())),
        None => path.to_owned(),
    })
}

/// `None` if there is no file.
pub(super) fn read(path: &Path) -> io::Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            Err(io::Error::other("it is not UTF-8; save it as UTF-8"))
        }
        text => text.map(Some),
    }
}

/// Refuses unless the file still holds `before`: hosts write their settings while they run.
pub(super) fn replace(path: &Path, before: Option<&str>, after: Option<&str>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let staged = after.map(|text| stage(folder, path, text)).transpose()?;
    if read(path)?.as_deref() != before {
        return Err(io::Error::other("another program has just changed it"));
    }
    match staged {
        Some(staged) => drop(staged.persist(path)?),
        None => fs::remove_file(path)?,
    }
    File::open(folder)?.sync_all()
}

/// A new file is for this user alone. Otherwise it gets the old one's owner and mode.
fn stage(folder: &Path, path: &Path, text: &str) -> io::Result<tempfile::NamedTempFile> {
    fs::create_dir_all(folder)?;
    let mut staged = tempfile::Builder::new().prefix(".sealtrail-").tempfile_in(folder)?;
    staged.write_all(text.as_bytes())?;
    if let Ok(old) = path.metadata() {
        // Only root can give a file away, and only root needs to.
        let _ = fchown(staged.as_file(), Some(old.uid()), Some(old.gid()));
        staged.as_file().set_permissions(old.permissions())?;
    }
    staged.as_file().sync_all().map(|()| staged)
}
