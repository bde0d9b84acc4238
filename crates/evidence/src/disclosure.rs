//! A disclosure: chosen content with its salts, kept apart from the bundle that commits to it.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::json::{self, Mode};
use crate::{Commitment, Hash, args_digest};

const FORMAT: &str = "sealtrail.disclosure.v1";

#[derive(Debug, Deserialize)]
pub struct Disclosure {
    pub items: Vec<Item>,
}

/// The content behind one commitment of one record.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Item {
    pub seq: u64,
    pub field: Field,
    /// In hex. It opens this record and no other.
    pub salt: String,
    pub content: Box<RawValue>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Field {
    /// A call's arguments, exactly as they were decided on.
    Args,
    /// A call's arguments with their secrets taken out.
    RedactedArgs,
    /// A result, an observed input or what was kept of a model exchange, after redaction.
    Output,
}

#[derive(Debug, thiserror::Error)]
pub enum DisclosureError {
    #[error("not a disclosure file: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("the disclosure's format is `{0}`, and this version reads `{FORMAT}`; upgrade Sealtrail")]
    Format(String),
}

impl Disclosure {
    pub fn parse(text: &[u8]) -> Result<Self, DisclosureError> {
        #[derive(Deserialize)]
        struct Head {
            format: String,
        }
        let text = json::without_bom(text);
        match serde_json::from_slice(text)? {
            Head { format } if format == FORMAT => Ok(serde_json::from_slice(text)?),
            Head { format } => Err(DisclosureError::Format(format)),
        }
    }
}

/// The salt of a call's redacted arguments. It does not give away `call_salt`, which hides the unredacted ones.
pub fn redacted_args_salt(call_salt: &[u8; 32]) -> [u8; 32] {
    crate::hmac(call_salt, b"redacted")
}

impl Item {
    /// What a record must hold for this to be its content. `tool` is the record's, for arguments.
    pub fn commitment(&self, tool: &str) -> Option<Commitment> {
        let canonical = json::canonicalize(self.content.get().as_bytes(), Mode::Lossless).ok()?;
        let digest = if self.field == Field::Output { Hash::of(&canonical) } else { args_digest(tool, &canonical) };
        Some(Commitment::new(&hex::decode(&self.salt).ok()?.try_into().ok()?, &digest))
    }
}

/// Writes a disclosure as its items arrive, one a line.
pub struct DisclosureWriter<W> {
    out: W,
    items: usize,
}

impl<W: Write> DisclosureWriter<W> {
    pub fn new(mut out: W) -> io::Result<Self> {
        write!(out, r#"{{"format":"{FORMAT}","items":["#)?;
        Ok(Self { out, items: 0 })
    }

    pub fn item(&mut self, item: &Item) -> io::Result<()> {
        writeln!(self.out, "{}", if self.items == 0 { "" } else { "," })?;
        self.items += 1;
        Ok(serde_json::to_writer(&mut self.out, item)?)
    }

    pub fn items(&self) -> usize {
        self.items
    }

    pub fn finish(mut self) -> io::Result<W> {
        writeln!(self.out, "\n]}}").map(|()| self.out)
    }
}
