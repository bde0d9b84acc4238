//! Rules: how they are written, merged with the built-in packs, and matched.

mod condition;
mod document;
mod error;
mod limit;
mod packs;
mod rule;
mod spec;
mod targets;
mod variables;

pub(crate) use condition::Conditions;
pub(crate) use document::Document;
pub use error::PolicyError;
pub(crate) use rule::Rule;
pub use spec::Case;
pub(crate) use variables::Subject;
