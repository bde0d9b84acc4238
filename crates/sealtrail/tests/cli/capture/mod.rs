//! The capture commands.
