//! The protocol's revisions, which fall into two eras.

use serde_json::{Value, json};

use super::{Fault, Message, codes};

/// Oldest first.
pub const HANDSHAKE_VERSIONS: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
pub const STATELESS_VERSION: &str = "2026-07-28";

/// The names in `_meta` that the stateless era reserves.
pub mod meta {
    pub const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Era {
    /// A session opens with `initialize`.
    Handshake,
    /// Each request names its revision in `_meta`.
    Stateless,
}

impl Era {
    /// The revision with which a server of our own answers `initialize`.
    pub fn negotiate(asked: Option<&str>) -> &'static str {
        let [.., newest] = HANDSHAKE_VERSIONS;
        HANDSHAKE_VERSIONS.into_iter().find(|version| Some(*version) == asked).unwrap_or(newest)
    }

    /// Refuses a stateless request that a server of our own cannot serve.
    pub fn check(request: &Message) -> Result<(), Fault> {
        let Some(version) = request.version() else { return Ok(()) };
        if version != STATELESS_VERSION {
            let fault = Fault::new(codes::UNSUPPORTED_VERSION, format!("the revision `{version}` is not supported"));
            return Err(fault.with_data(json!({ "supported": [STATELESS_VERSION], "requested": version })));
        }
        match request.meta.get(meta::CLIENT_CAPABILITIES) {
            Some(_) => Ok(()),
            None => Err(Fault::new(codes::INVALID_PARAMS, format!("`_meta` lacks `{}`", meta::CLIENT_CAPABILITIES))),
        }
    }

    /// Adds what this era requires of every result of `method`, unless the result has it.
    pub fn complete(self, method: &str, mut result: Value) -> Value {
        if let (Self::Stateless, Some(members)) = (self, result.as_object_mut()) {
            members.entry("resultType").or_insert(json!("complete"));
            if method.ends_with("/list") || matches!(method, "server/discover" | "resources/read") {
                members.entry("ttlMs").or_insert(json!(0));
                members.entry("cacheScope").or_insert(json!("private"));
            }
        }
        result
    }
}
