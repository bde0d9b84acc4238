//! Finds logs: the files that were named, and those under the folders that were.

pub(crate) mod names;
mod part;
mod source;

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use sealtrail_platform::canonicalize;

pub(crate) use self::part::{Line, Part};
use crate::error::{Doing, if_present};
use crate::{Error, Result};

/// Where to look for logs. They are looked for again at each query, so new ones are seen.
#[derive(Clone, Debug, Default)]
pub struct Logs {
    roots: Vec<PathBuf>,
    /// Searched whenever they exist.
    folders: Vec<PathBuf>,
}

impl Logs {
    /// One log, with its rotated files. It need not exist yet.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { roots: vec![path.into()], ..Self::default() }
    }

    /// The logs in a folder, or none while there is no such folder.
    pub fn under(folder: PathBuf) -> Self {
        Self { folders: vec![folder], ..Self::default() }
    }

    /// Log files, and folders to search. A path that leads nowhere is an error, lest a typo read as "never posted".
    pub fn at(paths: &[PathBuf]) -> Result<Self> {
        for path in paths {
            if let Err(cause) = fs::metadata(path)
                && names::rotated(&resolve(path)).unwrap_or_default().is_empty()
            {
                return Err(cause).doing("read", path);
            }
        }
        Ok(Self { roots: paths.to_vec(), ..Self::default() })
    }

    /// `$TRAIL_PATH` if it is set, else every log under `home` and `./data`.
    pub fn usual(home: &Path) -> Self {
        Self::path_from_environment().map_or_else(|| Self::all(home), Self::file)
    }

    /// Every log under `home` and `./data`.
    pub fn all(home: &Path) -> Self {
        Self { roots: vec![home.to_owned(), "data".into()], ..Self::default() }
    }

    /// [`Logs::at`] these paths or, if there are none, [`Logs::usual`].
    pub fn at_or_usual(paths: &[PathBuf], home: &Path) -> Result<Self> {
        if paths.is_empty() { Ok(Self::usual(home)) } else { Self::at(paths) }
    }

    /// `$TRAIL_PATH`, the specification's way to move a server's log.
    pub fn path_from_environment() -> Option<PathBuf> {
        std::env::var_os("TRAIL_PATH").filter(|path| !path.is_empty()).map(PathBuf::from)
    }

    /// These logs and `others`. A log that both hold is read once.
    pub fn and(mut self, others: Self) -> Self {
        self.roots.extend(others.roots);
        self.folders.extend(others.folders);
        self
    }

    /// The path of each log's active file, in order.
    pub fn find(&self) -> Result<Vec<PathBuf>> {
        self.find_outside(None)
    }

    /// As [`Logs::find`], without a walk through the index, which may lie under a searched folder.
    pub(crate) fn find_outside(&self, index: Option<&Path>) -> Result<Vec<PathBuf>> {
        let mut search = Search { index, logs: BTreeSet::new(), seen: HashSet::new() };
        for root in self.roots.iter().chain(self.folders.iter().filter(|folder| folder.is_dir())) {
            let path = resolve(root);
            match if_present(fs::metadata(&path)).doing("read", root)? {
                Some(found) if found.is_dir() => search.folder(path)?,
                Some(found) if !found.is_file() => return Err(not_a_file(root)),
                _ => drop(search.logs.insert(path)),
            }
        }
        // `data/*` names the rotated files too, which their log already includes.
        let is_included = |path: &Path| names::active(path).is_some_and(|active| search.logs.contains(&active));
        Ok(search.logs.iter().filter(|path| !is_included(path)).cloned().collect())
    }
}

impl fmt::Display for Logs {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let roots: Vec<_> = self.roots.iter().map(|root| format!("`{}`", root.display())).collect();
        formatter.write_str(&roots.join(" or "))
    }
}

/// The one name of a file, whether or not it exists yet.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    let in_real_folder = |absolute: &Path| Some(canonicalize(absolute.parent()?).ok()?.join(absolute.file_name()?));
    canonicalize(path).unwrap_or_else(|_| {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        in_real_folder(&absolute).unwrap_or(absolute)
    })
}

fn not_a_file(path: &Path) -> Error {
    let cause = io::Error::other("it is not a regular file or a folder; save the log to a file first");
    Error::Io { doing: "read", path: path.to_owned(), cause: cause.into() }
}

struct Search<'a> {
    index: Option<&'a Path>,
    logs: BTreeSet<PathBuf>,
    seen: HashSet<PathBuf>,
}

impl Search<'_> {
    fn folder(&mut self, folder: PathBuf) -> Result<()> {
        if self.index == Some(&folder) || !self.seen.insert(folder.clone()) {
            return Ok(());
        }
        let children = match fs::read_dir(&folder) {
            // `./data` often holds a database's private folder as well.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && self.seen.len() > 1 => return Ok(()),
            children => if_present(children).doing("search", &folder)?,
        };
        for child in children.into_iter().flatten() {
            let child = child.doing("search", &folder)?;
            let name = child.file_name();
            if name.as_encoded_bytes().starts_with(b".") || name == "node_modules" {
                continue;
            }
            let (path, kind) = match child.file_type() {
                Ok(kind) if kind.is_symlink() => {
                    (resolve(&child.path()), child.path().metadata().map(|to| to.file_type()))
                }
                kind => (child.path(), kind),
            };
            match kind {
                Ok(kind) if kind.is_dir() => self.folder(path)?,
                Ok(kind) if kind.is_file() => self.file(path),
                _ => {}
            }
        }
        Ok(())
    }

    /// `trail.jsonl` is a log by its name, and any other `.jsonl` file by its first lines.
    fn file(&mut self, path: PathBuf) {
        let active = names::active(&path).unwrap_or_else(|| path.clone());
        if active.extension().is_some_and(|extension| extension == "jsonl")
            && !self.logs.contains(&active)
            && (active.ends_with("trail.jsonl") || Part::opens_with_entry(&path))
        {
            self.logs.insert(active);
        }
    }
}
