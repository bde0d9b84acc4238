//! Time as records spell it.

use std::time::Duration;

use jiff::Timestamp;

/// UTC with microseconds. The width is fixed, so two of these compare as text.
pub fn spell(time: Timestamp) -> String {
    format!("{time:.6}")
}

pub fn after(time: Timestamp, wait: Duration) -> Timestamp {
    time.checked_add(wait).unwrap_or(Timestamp::MAX)
}
