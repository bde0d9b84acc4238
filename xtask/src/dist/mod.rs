//! Builds what is shipped beside the binary.

pub mod page;
pub mod types;
