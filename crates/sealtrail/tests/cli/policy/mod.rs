//! The policy commands.
