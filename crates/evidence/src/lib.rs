//! Signed records, Merkle trees, checkpoints, bundles and their verifier, with no I/O and no clock.

pub mod batch;
pub mod bundle;
pub mod disclosure;
pub mod event;
pub mod fleet;
mod hash;
pub mod json;
mod keys;
pub mod merkle;
pub mod note;
mod record;
pub mod registry;
mod shape;
pub mod trust;
pub mod verify;

pub use hash::{Commitment, Hash, ParseHashError, args_digest, hmac};
#[cfg(not(target_family = "wasm"))]
pub use keys::SigningKey;
pub use keys::{KeyError, PublicKey};
pub use record::{Position, record_line};
