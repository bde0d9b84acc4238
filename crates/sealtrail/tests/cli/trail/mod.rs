//! The trail commands.
