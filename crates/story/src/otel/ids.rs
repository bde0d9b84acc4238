//! Our ids as OpenTelemetry's. The same id always maps to the same bytes, so separate exports join up.

use sealtrail_evidence::Hash;
use sealtrail_trail::plain_trace_id;

pub type TraceId = [u8; 16];

/// A W3C trace id or a UUID is itself. Any other id is the start of its SHA-256.
pub fn trace(id: &str) -> TraceId {
    as_bytes(&plain_trace_id(id))
}

/// Sixteen hex digits are themselves. Any other id is the start of its SHA-256.
pub fn span(id: &str) -> [u8; 8] {
    as_bytes(id)
}

fn as_bytes<const N: usize>(id: &str) -> [u8; N] {
    let mut bytes = [0; N];
    // All zeros means "no id".
    if hex::decode_to_slice(id, &mut bytes).is_err() || bytes == [0; N] {
        bytes.copy_from_slice(&Hash::of(id.as_bytes()).0[..N]);
    }
    bytes
}
