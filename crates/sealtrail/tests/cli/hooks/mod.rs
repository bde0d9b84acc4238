//! The hooks commands.
