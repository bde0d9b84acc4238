//! Decides a tool call from rules over what the call would do.
