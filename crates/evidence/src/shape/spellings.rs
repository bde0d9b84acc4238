//! The plain values that shapes are built from.

use super::Shape::{self, Integer, Spelled, Text};
use crate::{Commitment, Hash};

pub(crate) const INTEGER: Shape = Integer(i64::MIN, i64::MAX);
pub(crate) const COUNT: Shape = Integer(0, i64::MAX);
pub(crate) const POSITIVE: Shape = Integer(1, i64::MAX);
pub(crate) const TRUE: Shape = Shape::Literal("true");
pub(crate) const FALSE: Shape = Shape::Literal("false");

pub(crate) const TEXT: Shape = text(4096);
pub(crate) const REASON: Shape = text(1024);
pub(crate) const NAME: Shape = text(256);
pub(crate) const LABEL: Shape = text(64);
pub(crate) const RUN_ID: Shape = Text(1, 200);

pub(crate) const HASH: Shape = Spelled("a `sha256:` digest", |text| text.parse::<Hash>().is_ok());
pub(crate) const COMMITMENT: Shape = Spelled("an `hmac-sha256:` commitment", |text| text.parse::<Commitment>().is_ok());
pub(crate) const HEX_16: Shape = Spelled("16 hex digits", |text| is_hex(text, 16));
pub(crate) const HEX_32: Shape = Spelled("32 hex digits", |text| is_hex(text, 32));
pub(crate) const HEX_64: Shape = Spelled("64 hex digits", |text| is_hex(text, 64));
pub(crate) const V1_KID: Shape =
    Spelled("an `ed25519:` key id", |text| text.strip_prefix("ed25519:").is_some_and(|digits| is_hex(digits, 16)));
pub(crate) const ID: Shape = Spelled("an id of up to 128 letters, digits and `._:-`", crate::event::is_id);

pub(crate) const ENGINE: Shape = Spelled("`name@version`", |text| {
    text.len() <= 128
        && text.split_once('@').is_some_and(|(name, version)| is_word(name, b"._-") && is_word(version, b"._+-"))
});

pub(crate) const TIME: Shape = Spelled("a UTC time with microseconds", |text| {
    const FORM: &[u8] = b"0000-00-00T00:00:00.000000Z";
    text.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }).eq(FORM.iter().copied())
});

pub(crate) const EXT_NAME: Shape = Spelled("a lower-case name", is_ext_name);

pub(crate) const fn text(max: usize) -> Shape {
    Text(0, max)
}

/// Whether `text` is not empty and holds only ASCII letters, digits and `punctuation`.
pub(crate) fn is_word(text: &str, punctuation: &[u8]) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(&byte))
}

pub(super) fn is_ext_name(name: &str) -> bool {
    let starts_with_letter = name.starts_with(|first: char| first.is_ascii_lowercase());
    starts_with_letter
        && name.len() <= 64
        && is_word(name, b"_.-")
        && !name.bytes().any(|byte| byte.is_ascii_uppercase())
}

pub(crate) fn is_hex(text: &str, len: usize) -> bool {
    text.len() == len && text.bytes().fold(true, |all, byte| all & matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}
