//! What any HTTP relay needs: a loopback listener, a client for the upstream, and server-sent events.

mod body;
mod listener;
pub mod sse;
mod upstream;

pub use body::{Body, BodySender, Response, full, read_body, streamed, with_body};
pub use listener::{ListenError, Listener, is_from_this_machine, runtime};
pub use upstream::{Upstream, UpstreamError, end_to_end};
