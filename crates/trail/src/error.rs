//! What can go wrong.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The result of this crate's operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a log could not be read or written.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The caller's input is wrong, and nothing was written.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// A file or folder could not be used.
    #[error("cannot {doing} `{}`: {cause}", path.display())]
    Io {
        /// What was tried, such as `read`.
        doing: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// Shared, as one failed write fails every entry in it.
        cause: Arc<io::Error>,
    },
}

/// A refused field.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{field}` {problem}; for example `{example}`")]
pub struct Invalid {
    /// The field's name.
    pub field: &'static str,
    /// What is wrong with it.
    pub problem: String,
    /// A value that would be accepted, as close to the given one as we can make it.
    pub example: String,
}

impl Invalid {
    pub(crate) fn new(field: &'static str, problem: impl Into<String>, example: impl Into<String>) -> Self {
        Self { field, problem: problem.into(), example: example.into() }
    }
}

/// Names the file in an I/O error.
pub(crate) trait Doing<T> {
    fn doing(self, doing: &'static str, path: &Path) -> Result<T>;
}

impl<T> Doing<T> for io::Result<T> {
    fn doing(self, doing: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { doing, path: path.to_owned(), cause: Arc::new(cause) })
    }
}

/// Turns "not found" into `None`.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
