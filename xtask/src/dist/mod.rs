//! Builds what is shipped beside the binary.

pub mod page;
