//! Linux and macOS.

pub mod files;
pub mod process;
pub mod socket;
pub mod system;
