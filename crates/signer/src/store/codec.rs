//! Compresses each event against a dictionary of what all events share, which cuts it to a third.

use std::cell::RefCell;

use zstd::dict::{DecoderDictionary, EncoderDictionary};
use zstd::zstd_safe::{CCtx, DCtx, compress_bound, get_error_name, get_frame_content_size};

use super::StoreError;

/// A bundle's limit for one line.
const LARGEST_EVENT: u64 = 1 << 20;

pub struct Codec {
    encoder: EncoderDictionary<'static>,
    decoder: DecoderDictionary<'static>,
    compressor: parking_lot::Mutex<CCtx<'static>>,
}

thread_local! {
    static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

impl Codec {
    pub fn new(dictionary: &[u8]) -> Self {
        Self {
            encoder: EncoderDictionary::copy(dictionary, 1),
            decoder: DecoderDictionary::copy(dictionary),
            compressor: CCtx::create().into(),
        }
    }

    /// Each store keeps its own copy, so this text may change without a migration.
    pub fn new_dictionary(log_ids: &[String]) -> Vec<u8> {
        let (log_id, id) = (&log_ids[0], &log_ids[0][..16]);
        let common = format!(
            r#""id":"{id}00000000","log_id":"{log_id}","parent_id":null,"prev_hash":"sha256:","request_id":"","run_id":"run-","run_prev_hash":"sha256:","run_seq":1,"schema_version":"tracekit.event.v2","seq":1,"source":"sdk","stream":"","tenant":"default","tool_call_id":"call-","ts":"2027-"#
        );
        [
            &log_ids[1..].concat(),
            r#""ext":{"sealtrail":{"content_id":"","effect":{"key":"hmac-sha256:","state":"unknown"},"entries":[{"digest":"sha256:","entry_id":"","server":""}],"trace_id":""}},"source":"hook","tenant":"source":"proxy","tenant":"#,
            r#"{"agent_id":"","attempt":0,"client_seq":1,"data":{"decision_id":"dec-","duration_ms":1,"ok":true,"output":{"hash":"hmac-sha256:","redacted":false,"size":1},"tool_use_id":"call-"},Z","type":"tool.result"}"#,
            r#"","args_commitment":"hmac-sha256:","args_source":"parsed","attempt":0,"client_seq":1,"data":{"decision":"allow","decision_id":"dec-","policy_hash":"sha256:","rule_ids":[],"tool":"mcp:","tool_use_id":"call-"},"#,
            &common,
            r#"Z","type":"policy.decision"}"#,
        ]
        .concat()
        .into_bytes()
    }

    pub fn compress(&self, event: &[u8]) -> Result<Vec<u8>, StoreError> {
        let mut packed = Vec::with_capacity(compress_bound(event.len()));
        let done = self.compressor.lock().compress_using_cdict(&mut packed, event, self.encoder.as_cdict());
        done.map(|_| packed).map_err(|code| StoreError(format!("cannot compress a record: {}", get_error_name(code))))
    }

    pub fn decompress(&self, packed: &[u8]) -> Option<Vec<u8>> {
        let size = get_frame_content_size(packed).ok()?.filter(|size| *size <= LARGEST_EVENT)?;
        let mut event = Vec::with_capacity(size as usize);
        DECOMPRESSOR
            .with_borrow_mut(|context| context.decompress_using_ddict(&mut event, packed, self.decoder.as_ddict()))
            .ok()?;
        Some(event)
    }
}
