//! The story commands.
