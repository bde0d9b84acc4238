//! Sealed batches: a scope that is fixed before any work, and the outcomes that must cover it exactly.
//!
//! A batch is a run whose records hold [`Step`]s. The signer writes a step only if [`Coverage`] takes it,
//! and the verifier and `explain` replay the same steps with [`coverage`].

mod plan;
mod replay;
mod report;
mod scope;
mod step;
#[cfg(test)]
mod tests;

pub use self::replay::{Coverage, ItemState};
pub use self::report::{FailedItem, Report, WaivedItem};
pub use self::scope::input_digest;
pub use self::step::*;
use crate::event::{Event, RunId};

/// Recomputes a batch from one run's events, in their order. `None` if the run holds no batch.
///
/// An error means that the records do not add up. [`Coverage::shortfall`] says why a sound batch is not complete.
pub fn coverage<'a>(events: impl IntoIterator<Item = &'a Event>) -> Result<Option<Coverage>, BatchError> {
    let mut coverage = Coverage::default();
    events.into_iter().try_for_each(|event| coverage.observe(event))?;
    Ok(coverage.is_begun().then_some(coverage))
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BatchError {
    #[error("the batch is sealed, so its scope cannot change")]
    Sealed,
    #[error("the batch is not sealed yet; seal it before any work")]
    NotSealed,
    #[error("the batch is closed, so it takes no new outcome; resume it in a new batch")]
    Closed,
    #[error("`{0}` is in the scope twice")]
    Repeated(String),
    #[error("`{0}` is not in the batch's scope")]
    UnknownItem(String),
    #[error("`{item}` is already {outcome}, and an outcome never changes")]
    Conflict { item: String, outcome: Outcome },
    #[error("`{0}` cannot be reported as reused; only the manifest of a resumed batch confirms an item")]
    Unconfirmed(String),
    #[error("a scope holds at most {MOST_ITEMS} items and {} MiB; split it into several batches", MOST_SCOPE_BYTES >> 20)]
    TooLarge,
    #[error("an item or a fingerprint holds at most {LONGEST_ITEM} bytes, and an item at least one")]
    ItemLength,
    #[error("`fingerprints` must be empty, or as long as `items`")]
    Fingerprints,
    #[error("the seal counts {sealed} items, but the scope holds {registered}")]
    WrongSeal { sealed: u32, registered: u32 },
    #[error("the manifest says {claimed}, but the records give {derived}")]
    WrongManifest { claimed: Tally, derived: Tally },
    #[error("batch `{0}` is still open; once nothing works on it, close it with `sealtrail batch close {0}`")]
    ParentOpen(RunId),
    #[error("cannot resume `{parent}`: {changes}; restore that, or start a new batch")]
    BindingsChanged { parent: RunId, changes: String },
    #[error("a batch record cannot be read")]
    Malformed,
}
