//! Makes untrusted text safe to parse, store and show.

mod surrogates;
mod terminal;

pub use surrogates::mend_surrogates;
pub use terminal::printable;
