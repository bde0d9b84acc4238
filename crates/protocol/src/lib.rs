//! The signer's RPC: its messages and its client.
//!
//! [`Run`] is the short way to gate calls. [`Client`] sends any [`Request`].

pub mod client;
mod error;
pub mod export;
pub mod frame;
mod home;
pub mod messages;
mod random;
mod run;

pub use client::Client;
pub use error::{ClientError, ErrorCode, RpcError};
pub use frame::{Request, Scope};
pub use home::{ConfigError, Home};
pub use random::{new_id, random};
pub use run::{Gated, Held, Permit, Refusal, Run, fail_open, undecided};

/// The version of Tracekit's RPC that we speak.
pub const RPC_VERSION: u32 = 19;
