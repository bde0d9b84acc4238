//! Identifiers, each of a type of its own so that one cannot stand in for another.

use std::fmt;
use std::ops::Deref;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Hash;

macro_rules! id_types {
    ($($name:ident),*) => {$(
        #[derive(Clone, Debug, Default, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
        #[serde(transparent)]
        pub struct $name(pub String);

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl From<&str> for $name {
            fn from(id: &str) -> Self {
                Self(id.to_owned())
            }
        }
    )*};
}

id_types!(RunId, CallId, DecisionId, ApprovalId, HaltId);

impl CallId {
    /// A host's or a model's own call id, or a stable stand-in where the format cannot hold it.
    pub fn from_foreign(id: &str) -> Self {
        match is_id(id) {
            true => id.into(),
            false => Self(format!("call-{}", hex::encode(&Hash::of(id.as_bytes()).0[..16]))),
        }
    }
}

/// Whether the format allows this text as an id.
pub fn is_id(text: &str) -> bool {
    (1..=128).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._:-".contains(&byte))
}
