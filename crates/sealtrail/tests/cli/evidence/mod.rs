//! The evidence commands.
