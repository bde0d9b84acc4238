//! Joins signed runs and TRAIL logs into the story of any id.

pub mod audit;
pub mod compare;
pub mod context;
pub mod explain;
pub mod otel;
pub mod runs;
pub mod shipping;

/// One of a story's two sources could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Signer(#[from] sealtrail_protocol::ClientError),
    #[error(transparent)]
    Trail(#[from] sealtrail_trail::Error),
}
