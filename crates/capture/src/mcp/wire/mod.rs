//! JSON-RPC as MCP uses it. Messages are read in place and edited by splicing, so other bytes stay as they came.

mod era;
#[cfg(test)]
mod fuzz;
mod lines;
mod message;
mod object;
mod reply;

pub use era::{Era, HANDSHAKE_VERSIONS, STATELESS_VERSION, meta};
pub use lines::{Lines, as_line, serve_lines};
pub use message::{Frame, Id, Message};
pub use object::{Object, items, lenient, place, splice, string};
pub use reply::{Fault, Handler, batch, codes, respond, success, tool_error};

/// The most that a client may send in one message. A server's messages have no limit.
pub const LARGEST_REQUEST: usize = 128 << 20;
