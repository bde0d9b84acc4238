//! Makes untrusted text safe to parse, store and show.

mod redact;
mod surrogates;
mod terminal;

pub use redact::{Redacted, redact, redact_json};
pub use surrogates::mend_surrogates;
pub use terminal::{is_hidden, printable};
