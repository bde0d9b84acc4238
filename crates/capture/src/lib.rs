//! Where calls enter: the MCP proxy and server, and the hooks of coding agents.

pub mod gateway;
pub mod hooks;
pub mod http;
pub mod install;
pub mod mcp;
