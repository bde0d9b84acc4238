//! Copies of TRAIL logs in the signer's store, from which other machines read them.

use sealtrail_evidence::event::is_id;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::frame::invalid;

/// Adds lines to a copy, if it has exactly `at` bytes. Either way the reply says where the copy ends.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ShipEntries {
    pub log: String,
    pub server: String,
    pub at: u64,
    pub lines: String,
    /// Where the shipper is in its files after these lines.
    pub cursor: Value,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct ShippedLog {
    pub tenant: String,
    pub log: String,
    pub server: String,
    pub bytes: u64,
    pub cursor: Value,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ListShipped {}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ShippedLogs {
    pub logs: Vec<ShippedLog>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ReadShipped {
    pub tenant: String,
    pub log: String,
    pub at: u64,
}

/// Empty unless a shipment began at that byte.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct ShippedLines {
    pub lines: String,
}

/// Both name a folder on each machine that reads the copy.
pub fn is_shipped_name(name: &str) -> bool {
    is_id(name) && !name.starts_with('.')
}

crate::request!(ShipEntries => ShippedLog, "ship_entries", Signer, |request| {
    match is_shipped_name(&request.log) && is_shipped_name(&request.server) {
        true => Ok(()),
        false => Err(invalid("`log` and `server` are letters, digits and `._:-`, and do not begin with a dot")),
    }
});
crate::request!(ListShipped => ShippedLogs, "list_shipped", Signer);
crate::request!(ReadShipped => ShippedLines, "read_shipped", Signer);
