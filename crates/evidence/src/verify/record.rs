//! One line of a bundle, read as a record of the right shape.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::Place;
use crate::bundle::MAX_LINE_BYTES;
use crate::json::{self, Document, Json, Mode};
use crate::keys::Signed;
use crate::shape::{self, HASH, Shape, TEXT, object};
use crate::{Hash, Position};

static SHAPE: LazyLock<Shape> = LazyLock::new(|| {
    object! { v: Shape::Literal("2"), event: Shape::Any, hash: HASH, alg: Shape::OneOf("ed25519"), kid: HASH, sig: TEXT }
});

/// Nothing in a record is to be believed until its hash and signature have been checked.
pub(super) struct Record<'a> {
    pub event: Json<'a>,
    pub kind: &'a str,
    pub data: Json<'a>,
    pub position: Position<'a>,
    pub hash: Hash,
    pub kid: Hash,
    signature: [u8; 64],
}

pub(super) fn parse_line(line: &[u8]) -> Result<Document<'_>, String> {
    if line.len() > MAX_LINE_BYTES + 1 {
        return Err("the line is over the limit of 1 MiB".to_owned());
    }
    Document::parse(line.strip_suffix(b"\n").ok_or("the line is cut short")?).map_err(|error| error.to_string())
}

impl<'a> Record<'a> {
    pub fn read(line: &'a Document<'a>) -> Result<Self, String> {
        let (record, event) = (line.root(), line.root().get("event"));
        let named = |problem: String| match event.get("seq").as_integer::<u64>() {
            Some(seq) => format!("record seq {seq}: {problem}"),
            None => problem,
        };
        SHAPE.check(record).and_then(|()| shape::check_event(event)).map_err(|misfit| named(misfit.to_string()))?;
        let signature = BASE64_STANDARD.decode(record.get("sig").text()).ok().and_then(|bytes| bytes.try_into().ok());
        Ok(Self {
            event,
            kind: event.get("type").text(),
            data: event.get("data"),
            position: Position {
                log_id: event.get("log_id").text(),
                seq: count(event.get("seq")),
                prev_hash: hash(event.get("prev_hash")),
                tenant: event.get("tenant").text(),
                run_id: event.get("run_id").text(),
                run_seq: count(event.get("run_seq")),
                run_prev_hash: hash(event.get("run_prev_hash")),
            },
            hash: hash(record.get("hash")),
            kid: hash(record.get("kid")),
            signature: signature.ok_or_else(|| named("`sig` must be 64 bytes in base64".to_owned()))?,
        })
    }

    pub fn matches_its_hash(&self) -> bool {
        digest(self.event) == Some(self.hash)
    }

    pub fn signed(&self) -> Signed {
        Signed { message: self.position.message(&self.kid, &self.hash), signature: self.signature }
    }

    /// A string member of `data`. Empty if there is none.
    pub fn field(&self, name: &str) -> &'a str {
        self.data.get(name).as_str().unwrap_or_default()
    }

    /// What Sealtrail's signer added to the record.
    pub fn facts(&self) -> Json<'a> {
        self.event.get("ext").get(crate::event::EXT_NAME)
    }

    pub fn place(&self) -> Place {
        let Position { seq, run_id, run_seq, .. } = self.position;
        Place { seq, run_id: run_id.to_owned(), run_seq, event_type: self.kind.to_owned() }
    }
}

/// The digest of an object's canonical form.
pub(super) fn digest(object: Json<'_>) -> Option<Hash> {
    json::canonicalize(object.text().as_bytes(), Mode::Strict).ok().map(|canonical| Hash::of(&canonical))
}

/// A member that its shape makes a count. Zero if it is optional and absent.
pub(super) fn count(member: Json<'_>) -> u64 {
    member.as_integer().unwrap_or_default()
}

/// A member that its shape makes a hash.
pub(super) fn hash(member: Json<'_>) -> Hash {
    member.text().parse().unwrap_or_default()
}
