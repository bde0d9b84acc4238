//! The Model Context Protocol: a proxy in front of any server, and a server of our own for TRAIL logs.

pub mod explain_tool;
pub mod http;
pub mod proxy;
pub mod server;
pub mod wire;
