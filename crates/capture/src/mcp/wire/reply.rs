//! The responses that we write ourselves.

use std::borrow::Borrow;
use std::fmt::Display;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Era, Frame, LARGEST_REQUEST, Message};

pub mod codes {
    pub const PARSE_ERROR: i64 = -32700;
    pub const INVALID_REQUEST: i64 = -32600;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL_ERROR: i64 = -32603;
    pub const HEADER_MISMATCH: i64 = -32020;
    pub const UNSUPPORTED_VERSION: i64 = -32022;
}

/// A server that answers each request at once and keeps no session. It is not shown notifications.
pub trait Handler: Fn(&Message) -> Result<Value, Fault> + Send + Sync + 'static {}

impl<F: Fn(&Message) -> Result<Value, Fault> + Send + Sync + 'static> Handler for F {}

/// A JSON-RPC error.
#[derive(Clone, Debug, Serialize)]
pub struct Fault {
    pub code: i64,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<Value>>,
}

impl Fault {
    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub fn unknown_method(method: &str) -> Self {
        Self::new(codes::METHOD_NOT_FOUND, format!("there is no method `{method}`"))
    }

    pub fn too_large() -> Self {
        Self::new(codes::INVALID_REQUEST, format!("a message may hold at most {} MiB", LARGEST_REQUEST >> 20))
    }

    pub fn with_data(self, data: Value) -> Self {
        Self { data: Some(Box::new(data)), ..self }
    }

    pub fn response(&self, id: Option<&RawValue>) -> String {
        self.response_to(id.map_or("null", RawValue::get))
    }

    /// `id` is JSON.
    pub fn response_to(&self, id: &str) -> String {
        format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{}}}"#, json!(self))
    }
}

/// `id` and `result` are JSON.
pub fn success(id: &str, result: impl Display) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#)
}

/// A failed tool's result. It has no `structuredContent`, which clients would check against the tool's schema.
pub fn tool_error(text: impl Display) -> Value {
    json!({ "content": [{ "type": "text", "text": text.to_string() }], "isError": true })
}

/// The array of these JSON texts.
pub fn batch<S: Borrow<str>>(texts: &[S]) -> String {
    format!("[{}]", texts.join(","))
}

/// What the handler has to say to a frame, completed for each request's era. Notifications get no response.
pub fn respond(frame: &Frame, handler: &impl Handler) -> Option<String> {
    let respond_to = |request: &Message| {
        let (id, method) = (request.id?, request.method.as_ref()?);
        Some(match Era::check(request).and_then(|()| handler(request)) {
            Ok(result) => success(id.get(), request.era().complete(method, result)),
            Err(fault) => fault.response(Some(id)),
        })
    };
    let mut responses: Vec<_> = frame.messages.iter().filter_map(respond_to).collect();
    if frame.is_batch && !responses.is_empty() { Some(batch(&responses)) } else { responses.pop() }
}
