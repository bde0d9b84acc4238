//! The OTLP trace messages that we use, with their protobuf tags and their JSON spelling.

use std::collections::BTreeMap;

use prost::{Message, Oneof};
use serde::{Serialize, Serializer};
use serde_json::Value;

#[derive(Clone, PartialEq, Message, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Span {
    #[prost(bytes, tag = "1")]
    #[serde(serialize_with = "as_hex")]
    pub trace_id: Vec<u8>,
    #[prost(bytes, tag = "2")]
    #[serde(serialize_with = "as_hex")]
    pub span_id: Vec<u8>,
    /// Empty for a root.
    #[prost(bytes, tag = "4")]
    #[serde(serialize_with = "as_hex", skip_serializing_if = "Vec::is_empty")]
    pub parent_span_id: Vec<u8>,
    #[prost(string, tag = "5")]
    pub name: String,
    /// A [`Kind`].
    #[prost(int32, tag = "6")]
    pub kind: i32,
    #[prost(fixed64, tag = "7")]
    #[serde(serialize_with = "as_text")]
    pub start_time_unix_nano: u64,
    #[prost(fixed64, tag = "8")]
    #[serde(serialize_with = "as_text")]
    pub end_time_unix_nano: u64,
    #[prost(message, repeated, tag = "9")]
    pub attributes: Vec<Attribute>,
    #[prost(message, required, tag = "15")]
    pub status: Status,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Internal = 1,
    Client = 3,
    Producer = 4,
    Consumer = 5,
}

#[derive(Clone, PartialEq, Message, Serialize)]
pub struct Status {
    #[prost(string, tag = "2")]
    #[serde(skip_serializing_if = "String::is_empty")]
    message: String,
    #[prost(int32, tag = "3")]
    code: i32,
}

#[derive(Clone, PartialEq, Message, Serialize)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(message, required, tag = "2")]
    value: AnyValue,
}

/// `ExportTraceServiceRequest`
#[derive(Clone, PartialEq, Message, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    #[prost(message, repeated, tag = "1")]
    resource_spans: Vec<ResourceSpans>,
}

/// `ExportTraceServiceResponse`
#[derive(Clone, PartialEq, Message)]
pub struct Response {
    #[prost(message, optional, tag = "1")]
    pub partial_success: Option<PartialSuccess>,
}

#[derive(Clone, PartialEq, Message)]
pub struct PartialSuccess {
    #[prost(int64, tag = "1")]
    pub rejected_spans: i64,
    #[prost(string, tag = "2")]
    pub error_message: String,
}

/// `google.rpc.Status`, the body of a refusal.
#[derive(Clone, PartialEq, Message)]
pub struct Failure {
    #[prost(string, tag = "2")]
    pub message: String,
}

impl Status {
    pub fn ok() -> Self {
        Self { message: String::new(), code: 1 }
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self { message: message.into(), code: 2 }
    }
}

impl Attribute {
    pub fn new(key: impl Into<String>, value: impl Into<Value>) -> Self {
        Self { key: key.into(), value: value.into().into() }
    }

    /// Adds one for each member of `value` that holds something, at any depth, named by its path.
    pub fn flatten(path: &str, value: Value, attributes: &mut Vec<Self>) {
        match value {
            Value::Null => {}
            Value::Array(items) if items.is_empty() => {}
            Value::Object(members) => {
                members
                    .into_iter()
                    .for_each(|(name, value)| Self::flatten(&format!("{path}.{name}"), value, attributes));
            }
            value => attributes.push(Self::new(path, value)),
        }
    }
}

impl Request {
    /// Takes each span with the name of its service.
    pub fn new(spans: impl Iterator<Item = (String, Span)>) -> Self {
        let mut by_service = BTreeMap::<_, Vec<_>>::new();
        spans.for_each(|(service, span)| by_service.entry(service).or_default().push(span));
        let scope = || Scope { name: "sealtrail".into(), version: env!("CARGO_PKG_VERSION").into() };
        let group = |(service, spans)| ResourceSpans {
            resource: Resource { attributes: vec![Attribute::new("service.name", service)] },
            scope_spans: vec![ScopeSpans { scope: scope(), spans }],
        };
        Self { resource_spans: by_service.into_iter().map(group).collect() }
    }
}

#[derive(Clone, PartialEq, Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct ResourceSpans {
    #[prost(message, required, tag = "1")]
    resource: Resource,
    #[prost(message, repeated, tag = "2")]
    scope_spans: Vec<ScopeSpans>,
}

#[derive(Clone, PartialEq, Message, Serialize)]
struct Resource {
    #[prost(message, repeated, tag = "1")]
    attributes: Vec<Attribute>,
}

#[derive(Clone, PartialEq, Message, Serialize)]
struct ScopeSpans {
    #[prost(message, required, tag = "1")]
    scope: Scope,
    #[prost(message, repeated, tag = "2")]
    spans: Vec<Span>,
}

#[derive(Clone, PartialEq, Message, Serialize)]
struct Scope {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    version: String,
}

#[derive(Clone, PartialEq, Message, Serialize)]
#[serde(transparent)]
struct AnyValue {
    #[prost(oneof = "Typed", tags = "1, 2, 3, 4, 5")]
    value: Option<Typed>,
}

#[derive(Clone, PartialEq, Oneof, Serialize)]
enum Typed {
    #[prost(string, tag = "1")]
    #[serde(rename = "stringValue")]
    Text(String),
    #[prost(bool, tag = "2")]
    #[serde(rename = "boolValue")]
    Bool(bool),
    #[prost(int64, tag = "3")]
    #[serde(rename = "intValue", serialize_with = "as_text")]
    Int(i64),
    #[prost(double, tag = "4")]
    #[serde(rename = "doubleValue")]
    Double(f64),
    #[prost(message, tag = "5")]
    #[serde(rename = "arrayValue")]
    Array(Array),
}

#[derive(Clone, PartialEq, Message, Serialize)]
struct Array {
    #[prost(message, repeated, tag = "1")]
    values: Vec<AnyValue>,
}

/// Backends take scalars, and arrays of one kind of scalar. Anything else goes as JSON text.
impl From<Value> for AnyValue {
    fn from(value: Value) -> Self {
        let is_uniform = |items: &[Value]| {
            [Value::is_string, Value::is_boolean, Value::is_i64, Value::is_f64].iter().any(|is| items.iter().all(is))
        };
        let typed = match value {
            Value::String(text) => Typed::Text(text),
            Value::Bool(flag) => Typed::Bool(flag),
            Value::Array(items) if is_uniform(&items) => {
                Typed::Array(Array { values: items.into_iter().map(Self::from).collect() })
            }
            other => match (other.as_i64(), other.as_f64().filter(|_| other.is_f64())) {
                (Some(whole), _) => Typed::Int(whole),
                (_, Some(number)) => Typed::Double(number),
                _ => Typed::Text(other.to_string()),
            },
        };
        Self { value: Some(typed) }
    }
}

fn as_hex<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&hex::encode(bytes))
}

fn as_text<S: Serializer>(number: &impl std::fmt::Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(number)
}
