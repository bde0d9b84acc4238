//! Gates the tool calls of coding agents through their hooks.
