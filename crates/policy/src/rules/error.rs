//! Why a policy file cannot be used, and where in it the fault lies.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{}: {cause}", .file.display(), .line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct PolicyError {
    pub file: PathBuf,
    pub line: Option<usize>,
    pub cause: String,
}

/// A fault at a byte offset of the text being read.
pub(crate) struct Fault {
    pub offset: usize,
    pub cause: String,
}

impl PolicyError {
    pub(crate) fn unreadable(file: &Path, error: &io::Error) -> Self {
        let advice = if error.kind() == io::ErrorKind::InvalidData { "; save it as UTF-8" } else { "" };
        Self { file: file.to_owned(), line: None, cause: format!("cannot read the policy: {error}{advice}") }
    }
}

impl Fault {
    pub fn at<T>(item: &toml::Spanned<T>, cause: impl Into<String>) -> Self {
        Self { offset: item.span().start, cause: cause.into() }
    }

    pub fn locate(self, file: &Path, text: &str) -> PolicyError {
        PolicyError { file: file.to_owned(), line: Some(line_at(text, self.offset)), cause: self.cause }
    }
}

impl From<toml::de::Error> for Fault {
    fn from(error: toml::de::Error) -> Self {
        Self { offset: error.span().map_or(0, |span| span.start), cause: error.message().to_owned() }
    }
}

pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}
