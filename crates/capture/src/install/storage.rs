//! Reads and replaces a settings file, so that a crash leaves the old one or the new one.

use std::path::{Path, PathBuf};
use std::{fs, io};

use sealtrail_platform::files::sync_folder_of;
use sealtrail_platform::{StagedFile, canonicalize};

/// The file that the path leads to, whether or not it exists. A link into a folder of dotfiles must stay a link.
pub(super) fn resolve(path: &Path) -> PathBuf {
    canonicalize(path).unwrap_or_else(|_| match path.parent().zip(path.file_name()) {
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
    let check_unchanged = || match read(path)?.as_deref() == before {
        true => Ok(()),
        false => Err(io::Error::other("another program has just changed it")),
    };
    let Some(text) = after else {
        return check_unchanged().and_then(|()| fs::remove_file(path)).and_then(|()| sync_folder_of(path));
    };
    path.parent().map(fs::create_dir_all).transpose()?;
    let staged = StagedFile::holding(path, text.as_bytes())?;
    staged.keep_access()?;
    staged.commit_if(check_unchanged)
}
