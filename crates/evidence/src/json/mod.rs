//! Strict JSON and its canonical form (RFC 8785), the bytes that everything is hashed and signed as.

mod canonical;
mod document;
mod number;
mod scanner;
#[cfg(test)]
mod tests;

use serde::Serialize;

pub(crate) use canonical::write_string;
pub(crate) use document::{Document, Json, Kind};

/// How deep arrays and objects may nest.
pub const MAX_DEPTH: usize = 128;

/// What to do with JSON that RFC 8785 cannot represent. Both modes refuse duplicate keys and deep nesting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Refuse integers past 2^53-1, numbers that overflow and lone surrogates.
    Strict,
    /// Keep the spelling of each number that a double would change, and lone surrogates as escapes.
    Lossless,
}

/// Why a text is not strict JSON. Positions count bytes from 0.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JsonError {
    #[error("the text is not UTF-8 at byte {0}")]
    InvalidUtf8(usize),
    #[error("the text is not valid JSON at byte {0}")]
    Syntax(usize),
    #[error("the key `{0}` appears twice in one object")]
    DuplicateKey(String),
    #[error("the number at byte {0} is too large; send it as a string")]
    NonFinite(usize),
    #[error("the integer at byte {0} is past 2^53-1; send it as a string")]
    IntRange(usize),
    #[error("the escape at byte {0} is half of a surrogate pair")]
    LoneSurrogate(usize),
    #[error("arrays and objects nest more than {MAX_DEPTH} deep")]
    Depth,
    #[error("the text holds more than {} values", document::MAX_VALUES)]
    TooManyValues,
    #[error("the value cannot be written as JSON: {0}")]
    Unserializable(String),
}

impl JsonError {
    /// The format's name for this error.
    pub fn code(&self) -> &'static str {
        match self {
            Self::InvalidUtf8(_) => "invalid_utf8",
            Self::Syntax(_) | Self::TooManyValues | Self::Unserializable(_) => "syntax",
            Self::DuplicateKey(_) => "duplicate_key",
            Self::NonFinite(_) => "non_finite",
            Self::IntRange(_) => "int_range",
            Self::LoneSurrogate(_) => "lone_surrogate",
            Self::Depth => "depth",
        }
    }

    fn duplicate_key(key: &str) -> Self {
        Self::DuplicateKey(key.chars().take(64).collect())
    }
}

/// The canonical form of one JSON text.
pub fn canonicalize(text: &[u8], mode: Mode) -> Result<Vec<u8>, JsonError> {
    canonical::rewrite(scanner::Scanner::new(text, mode)?)
}

/// The strict canonical form of a value.
pub fn to_canonical(value: &impl Serialize) -> Result<Vec<u8>, JsonError> {
    let mut text = Vec::with_capacity(1024);
    serde_json::to_writer(&mut text, value).map_err(|error| JsonError::Unserializable(error.to_string()))?;
    canonicalize(&text, Mode::Strict)
}

/// For the files that people edit. Inside a bundle, a byte order mark is an error.
pub(crate) fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}
