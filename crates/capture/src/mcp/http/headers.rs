//! The headers that repeat parts of a message. Routers act on them, so they must not contradict it.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hyper::HeaderMap;
use hyper::header::{HeaderName, HeaderValue};
use serde_json::value::RawValue;

use crate::mcp::wire::{self, Era, Fault, Message, Object, STATELESS_VERSION, codes, meta};

pub const VERSION: &str = "mcp-protocol-version";
pub const SESSION: &str = "mcp-session-id";
pub const METHOD: &str = "mcp-method";
pub const NAME: &str = "mcp-name";
pub const PARAM_PREFIX: &str = "mcp-param-";
pub const LAST_EVENT: &str = "last-event-id";

/// An argument that a tool's schema marks with `x-mcp-header`.
#[derive(Clone, Debug)]
pub struct Param {
    header: HeaderName,
    path: Vec<String>,
}

/// Refuses headers that contradict a message, and a stateless request that lacks one.
pub fn check(headers: &HeaderMap, message: &Message) -> Result<(), Fault> {
    let Some(method) = message.method.as_deref() else { return Ok(()) };
    let claims_stateless = headers.get(VERSION).is_some_and(|version| version == STATELESS_VERSION);
    let is_request = message.id.is_some();
    let version = message.version();
    if is_request && method != "initialize" && claims_stateless {
        let required = [meta::VERSION, meta::CLIENT_CAPABILITIES];
        if let Some(name) = required.into_iter().find(|name| message.meta.get(name).is_none()) {
            return Err(Fault::new(codes::INVALID_PARAMS, format!("`_meta` lacks `{name}`")));
        }
    }
    // Which headers a later revision requires is for the server to say.
    let is_required = is_request && version.as_deref() == Some(STATELESS_VERSION);
    let expected = [(VERSION, version), (METHOD, Some(method.into())), (NAME, subject(message))];
    expected.into_iter().try_for_each(|(header, in_body)| match in_body {
        Some(in_body) => compare(headers, header, is_required, |value| value == in_body),
        None => Ok(()),
    })
}

/// Like [`check`], for the arguments of a tool call.
pub fn check_params(headers: &HeaderMap, call: &Message, params: &[Param]) -> Result<(), Fault> {
    params.iter().try_for_each(|param| {
        let in_body = param.value(call);
        let is_required = in_body.is_some() && call.era() == Era::Stateless;
        compare(headers, param.header.as_str(), is_required, |value| {
            in_body.is_some_and(|in_body| match wire::string(in_body) {
                Some(text) => text == value,
                None => {
                    in_body.get() == value
                        || value.parse::<f64>().is_ok_and(|number| in_body.get().parse() == Ok(number))
                }
            })
        })
    })
}

/// The headers that a stateless message needs.
pub fn mirror(message: &Message, params: &[Param]) -> HeaderMap {
    let standard = [(VERSION, message.version()), (METHOD, message.method.clone()), (NAME, subject(message))];
    let standard = standard.map(|(name, value)| (HeaderName::from_static(name), value));
    let text = |value| wire::string(value).unwrap_or(Cow::Borrowed(RawValue::get(value)));
    let params = params.iter().map(|param| (param.header.clone(), param.value(message).map(text)));
    standard.into_iter().chain(params).filter_map(|(name, value)| Some((name, encode(&value?)?))).collect()
}

impl Param {
    /// Those that a tool's input schema declares, in nested objects too.
    pub fn declared_in(schema: &Object) -> Vec<Self> {
        let mut params = Vec::new();
        if schema.text().contains("x-mcp-header") {
            Self::collect(schema, &mut Vec::new(), &mut params);
        }
        params
    }

    fn collect(schema: &Object, path: &mut Vec<String>, params: &mut Vec<Self>) {
        let header = schema.string("x-mcp-header").and_then(|name| format!("{PARAM_PREFIX}{name}").parse().ok());
        params.extend(header.map(|header| Self { header, path: path.clone() }));
        let Some(properties) = schema.object("properties").filter(|_| path.len() < 16) else { return };
        for (name, property) in properties.members() {
            path.push(name.to_owned());
            Self::collect(&Object::parse(property.get()).unwrap_or_default(), path, params);
            path.pop();
        }
    }

    fn value<'a>(&self, call: &Message<'a>) -> Option<&'a RawValue> {
        self.path.iter().try_fold(call.params.get("arguments")?, |value, name| Object::parse(value.get())?.get(name))
    }
}

/// What `Mcp-Name` repeats.
fn subject<'a>(message: &Message<'a>) -> Option<Cow<'a, str>> {
    message.params.string(match message.method.as_deref()? {
        "tools/call" | "prompts/get" => "name",
        "resources/read" => "uri",
        "tasks/get" | "tasks/update" | "tasks/cancel" => "taskId",
        _ => return None,
    })
}

fn compare(headers: &HeaderMap, name: &str, is_required: bool, agrees: impl Fn(&str) -> bool) -> Result<(), Fault> {
    let problem = if is_required && !headers.contains_key(name) {
        "is missing"
    } else if !headers.get_all(name).iter().all(|value| decode(value).is_some_and(|value| agrees(&value))) {
        "does not agree with the body"
    } else {
        return Ok(());
    };
    Err(Fault::new(codes::HEADER_MISMATCH, format!("the header `{name}` {problem}")))
}

fn encode(text: &str) -> Option<HeaderValue> {
    let is_plain =
        text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.trim() == text && base64_in(text).is_none();
    if is_plain { text.parse().ok() } else { format!("=?base64?{}?=", STANDARD.encode(text)).parse().ok() }
}

fn decode(value: &HeaderValue) -> Option<String> {
    let text = str::from_utf8(value.as_bytes()).ok()?;
    base64_in(text).map_or(Some(text.to_owned()), |encoded| String::from_utf8(STANDARD.decode(encoded).ok()?).ok())
}

fn base64_in(text: &str) -> Option<&str> {
    text.strip_prefix("=?base64?")?.strip_suffix("?=")
}
