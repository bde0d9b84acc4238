//! SHA-256 digests and salted commitments, and how they are spelled.

use std::fmt;
use std::str::FromStr;

use ::hmac::{Hmac, KeyInit, Mac};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest, Sha256};

use crate::json::write_string;

/// A SHA-256 digest, spelled `sha256:` and 64 lower-case hex digits.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, schemars::JsonSchema)]
#[schemars(with = "String")]
pub struct Hash(pub [u8; 32]);

/// A digest hidden under a salt, spelled `hmac-sha256:` and 64 lower-case hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Commitment(pub [u8; 32]);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected `{0}` and 64 lower-case hex digits")]
pub struct ParseHashError(&'static str);

impl Hash {
    /// What the first record of a chain follows.
    pub const ZERO: Self = Self([0; 32]);

    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The digest of the parts, joined.
    pub fn of_parts(parts: &[&[u8]]) -> Self {
        Self(parts.iter().fold(Sha256::new(), Digest::chain_update).finalize().into())
    }

    /// The 64 digits alone.
    pub fn hex(&self) -> String {
        hex::encode(self.0)
    }

    /// The spelling that notes and proofs use.
    pub fn base64(&self) -> String {
        BASE64_STANDARD.encode(self.0)
    }

    pub fn from_base64(text: &str) -> Option<Self> {
        BASE64_STANDARD.decode(text).ok()?.try_into().ok().map(Self)
    }
}

impl Commitment {
    pub fn new(salt: &[u8; 32], digest: &Hash) -> Self {
        Self(hmac(salt, &digest.spelled()))
    }
}

/// The digest of a tool call, from the canonical JSON of its arguments.
pub fn args_digest(tool: &str, canonical_args: &[u8]) -> Hash {
    let mut name = Vec::with_capacity(tool.len() + 2);
    write_string(tool, &mut name);
    Hash::of_parts(&[br#"{"args":"#, canonical_args, br#","tool":"#, &name, b"}"])
}

/// HMAC-SHA256.
#[expect(clippy::expect_used, reason = "HMAC takes a key of any length")]
pub fn hmac(key: &[u8], message: &[u8]) -> [u8; 32] {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("any key length is valid");
    mac.chain_update(message).finalize().into_bytes().into()
}

const DIGITS: &[u8; 16] = b"0123456789abcdef";

/// Each lower-case digit's value, and 0xff for other bytes. Hashes are random, so a table beats branches.
const VALUES: [u8; 256] = {
    let (mut values, mut value) = ([0xff; 256], 0);
    while value < 16 {
        values[DIGITS[value] as usize] = value as u8;
        value += 1;
    }
    values
};

fn from_lower_hex(digits: &str) -> Option<[u8; 32]> {
    let digits: &[u8; 64] = digits.as_bytes().try_into().ok()?;
    let values = digits.map(|digit| VALUES[usize::from(digit)]);
    let all_digits = values.iter().fold(0, |seen, value| seen | value) < 16;
    all_digits.then(|| std::array::from_fn(|index| values[2 * index] << 4 | values[2 * index + 1]))
}

macro_rules! spelled_with_prefix {
    ($name:ident, $prefix:literal) => {
        impl $name {
            pub(crate) fn spelled(&self) -> [u8; $prefix.len() + 64] {
                let mut text = [0; $prefix.len() + 64];
                let (prefix, digits) = text.split_at_mut($prefix.len());
                prefix.copy_from_slice($prefix.as_bytes());
                for (pair, byte) in digits.as_chunks_mut().0.iter_mut().zip(self.0) {
                    *pair = [DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]];
                }
                text
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(str::from_utf8(&self.spelled()).map_err(|_| fmt::Error)?)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, formatter)
            }
        }

        impl FromStr for $name {
            type Err = ParseHashError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.strip_prefix($prefix).and_then(from_lower_hex).map(Self).ok_or(ParseHashError($prefix))
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
            }
        }
    };
}

spelled_with_prefix!(Hash, "sha256:");
spelled_with_prefix!(Commitment, "hmac-sha256:");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_commits_as_the_format_says() {
        let digest = args_digest("Bash", br#"{"command":"ls -la"}"#);
        assert_eq!(Ok(digest), "sha256:b7c38435fe712f5634b07e925ba451b8281b9c1480a7df201a2855d9ab409f64".parse());
        assert_eq!(
            Commitment::new(&std::array::from_fn(|index| index as u8), &digest).to_string(),
            "hmac-sha256:b0793fcab9cccb7a6ae4a79f07a4b2d324f04e9fe51df1bd38fdeb0ff4e98d99"
        );
    }

    #[test]
    fn a_hash_has_one_spelling() {
        assert!(format!("sha256:{}", "A".repeat(64)).parse::<Hash>().is_err());
        assert!(format!("sha256:{}", "a".repeat(63)).parse::<Hash>().is_err());
    }
}
