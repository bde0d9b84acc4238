//! Lays a [`Telling`](crate::Telling) out. Recorded text stays text in each layout.

mod markdown;
mod terminal;

pub use markdown::markdown;
pub use terminal::Terminal;

/// The date and the time of day, in UTC.
fn day_and_time(at: jiff::Timestamp) -> (String, String) {
    (at.strftime("%F").to_string(), at.strftime("%T%.3f").to_string())
}
