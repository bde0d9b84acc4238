//! Requests, notifications and responses, alone or in a batch.

use std::borrow::Cow;

use serde_json::value::RawValue;

use super::{Era, Fault, LARGEST_REQUEST, Object, codes, meta, string};

/// What one line or HTTP body holds.
#[derive(Debug)]
pub struct Frame<'a> {
    pub text: &'a str,
    /// Never empty.
    pub messages: Vec<Message<'a>>,
    pub is_batch: bool,
}

#[derive(Debug)]
pub struct Message<'a> {
    pub object: Object<'a>,
    /// As it was spelled, which is how an answer must spell it.
    pub id: Option<&'a RawValue>,
    pub method: Option<Cow<'a, str>>,
    /// Empty if there are none, as is `meta`.
    pub params: Object<'a>,
    pub meta: Object<'a>,
}

/// A request id or progress token, equal however it is spelled. It holds JSON.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Id(String);

impl<'a> Frame<'a> {
    /// Reads what a client sent. Whatever a server might read differently is an error: the response to send.
    pub fn from_client(bytes: &'a [u8]) -> Result<Self, String> {
        if bytes.len() > LARGEST_REQUEST {
            return Err(Fault::too_large().response(None));
        }
        let frame = str::from_utf8(bytes).ok().and_then(Self::parse).ok_or_else(|| unreadable(bytes).response(None))?;
        for message in &frame.messages {
            message.check().map_err(|fault| fault.response(message.id.filter(|_| !frame.is_batch)))?;
        }
        Ok(frame)
    }

    /// `None` unless the text is an object, or an array of them.
    pub fn parse(text: &'a str) -> Option<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let is_batch = text.trim_start().starts_with('[');
        let messages: Vec<_> = match is_batch {
            true => {
                let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
                items.into_iter().map(|item| Message::parse(item.get())).collect::<Option<_>>()?
            }
            false => vec![Message::parse(text)?],
        };
        (!messages.is_empty()).then_some(Self { text, messages, is_batch })
    }

    /// The message, unless this is a batch.
    pub fn single(&self) -> Option<&Message<'a>> {
        self.messages.first().filter(|_| !self.is_batch)
    }

    pub fn request_ids(&self) -> Vec<Id> {
        self.messages.iter().filter_map(Message::request_id).collect()
    }
}

impl<'a> Message<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let object = Object::parse(text)?;
        let params = object.object("params").unwrap_or_default();
        let meta = params.object("_meta").unwrap_or_default();
        Some(Self { id: object.get("id"), method: object.string("method"), object, params, meta })
    }

    pub fn text(&self) -> &'a str {
        self.object.text()
    }

    pub fn is(&self, method: &str) -> bool {
        self.method.as_deref() == Some(method)
    }

    /// In any spelling that a lax server might take for one.
    pub fn is_tool_call(&self) -> bool {
        self.method.as_ref().is_some_and(|method| method.trim().eq_ignore_ascii_case("tools/call"))
    }

    /// The id, if this is a request.
    pub fn request_id(&self) -> Option<Id> {
        self.id.filter(|_| self.method.is_some()).map(Id::of)
    }

    /// The id of the request that this answers, if it is a response.
    pub fn answers(&self) -> Option<Id> {
        self.id.filter(|_| self.method.is_none()).map(Id::of)
    }

    /// The id of the request that this cancels, if it is a cancellation.
    pub fn cancels(&self) -> Option<Id> {
        self.params.get("requestId").filter(|_| self.is("notifications/cancelled")).map(Id::of)
    }

    pub fn error_code(&self) -> Option<i64> {
        self.object.object("error")?.get("code")?.get().parse().ok()
    }

    /// The revision that a stateless request claims.
    pub fn version(&self) -> Option<Cow<'a, str>> {
        self.meta.string(meta::VERSION)
    }

    pub fn era(&self) -> Era {
        if self.meta.has(meta::VERSION) { Era::Stateless } else { Era::Handshake }
    }

    fn check(&self) -> Result<(), Fault> {
        let in_call = || self.params.ambiguous(&["name", "arguments", "_meta"]).filter(|_| self.is_tool_call());
        let problem = if let Some(name) = self.object.ambiguous(&["id", "method", "params"]).or_else(in_call) {
            format!("`{name}` must appear once, in lower case")
        } else if self.object.get("method").is_some() && self.method.as_ref().is_none_or(|name| name.contains('\0')) {
            "`method` must be a plain string".to_owned()
        } else {
            return Ok(());
        };
        Err(Fault::new(codes::INVALID_REQUEST, problem))
    }
}

impl Id {
    pub fn of(value: &RawValue) -> Self {
        let spelled = value.get();
        let number = || spelled.contains(['.', 'e', 'E']).then(|| spelled.parse::<f64>().ok()).flatten();
        match (string(value), number().filter(|number| number.is_finite())) {
            (Some(text), _) => Self::text(&text),
            (None, Some(number)) => Self(number.to_string()),
            (None, None) => Self(spelled.to_owned()),
        }
    }

    /// An id that no client uses.
    pub fn fresh() -> Self {
        Self::text(&sealtrail_protocol::new_id("sealtrail"))
    }

    pub fn json(&self) -> &str {
        &self.0
    }

    fn text(text: &str) -> Self {
        Self(serde_json::Value::from(text).to_string())
    }
}

fn unreadable(bytes: &[u8]) -> Fault {
    match serde_json::from_slice::<&RawValue>(bytes) {
        Ok(_) => Fault::new(codes::INVALID_REQUEST, "a message must be a JSON object, or an array of them"),
        Err(error) => Fault::new(codes::PARSE_ERROR, format!("the message is not JSON: {error}")),
    }
}
