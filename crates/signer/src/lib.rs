//! The signer: decides each call and records it durably before it answers.
//!
//! A request comes in through [`transport`], is checked and prepared in [`methods`] on its connection's
//! thread, and changes state only inside [`log::Log::write`], which commits to the [`store`].

mod access;
mod clock;
mod config;
mod content;
mod export;
mod fsck;
mod index;
mod keys;
mod log;
mod methods;
mod migrate;
mod monitor;
mod notify;
mod policies;
mod service;
mod storage;
mod store;
mod transport;
mod upkeep;
mod witness;

pub use config::Config;
pub use fsck::{FsckReport, fsck};
pub use migrate::migrate;
pub use notify::log_as_json;
pub use service::{Service, ServiceError, is_stopped};

use std::sync::Arc;

use sealtrail_protocol::{Home, RpcError};

/// What every connection's thread shares.
struct Signer {
    home: Home,
    config: Arc<Config>,
    log: log::Log,
    policies: policies::Policies,
    index: index::Index,
    activity: upkeep::Activity,
    monitor: monitor::Monitor,
}

type Result<T, E = RpcError> = std::result::Result<T, E>;
