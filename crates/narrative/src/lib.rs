//! Builds and tells a story from signed events and TRAIL entries, with no I/O and no clock.
//!
//! [`Material`] is what was fetched. [`Story`] is what it says, and the JSON of `explain`. [`Telling`] is that
//! in words, which [`render`] lays out. Whoever has events can use all three: a command, a web page or wasm.

mod entry;
mod material;
pub mod render;
mod story;
mod telling;
pub mod words;

pub use entry::{Basis, Entry};
pub use material::{Material, Record, Subject};
pub use story::*;
pub use telling::{About, Fact, Line, Moment, Telling, Tone};
