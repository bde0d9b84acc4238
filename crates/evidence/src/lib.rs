//! Signed records, Merkle trees, checkpoints, bundles and their verifier, with no I/O and no clock.

pub mod batch;
pub mod event;
mod hash;
pub mod json;
mod keys;
pub mod merkle;
pub mod note;
mod record;
pub mod registry;

pub use hash::{Commitment, Hash, ParseHashError, args_digest, hmac};
pub use keys::{KeyError, PublicKey, SigningKey};
pub use record::{Position, record_line};
