//! One request on the wire: a JSON object on one line, whose envelope and body share its members.

use std::fmt;
use std::io::{self, BufRead, Read};

use schemars::JsonSchema;
use sealtrail_evidence::event::{RunId, is_id};
use serde::de::value::MapDeserializer;
use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use crate::{ErrorCode, RpcError};

pub const MAX_FRAME_BYTES: usize = 64 << 20;
const MAX_MEMBERS: usize = 64;

pub trait Request: Serialize + DeserializeOwned {
    const METHOD: &'static str;
    const SCOPE: Scope;
    type Reply: Serialize + DeserializeOwned;

    /// Limits that the types do not express.
    fn check(&self) -> Result<(), RpcError> {
        Ok(())
    }

    /// How long the signer may hold the answer on purpose.
    fn waits(&self) -> std::time::Duration {
        std::time::Duration::ZERO
    }
}

/// What a request's envelope must hold.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Scope {
    /// Nothing: the transport's identity decides.
    Signer,
    /// A run and its token.
    Run,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Envelope {
    /// The same id and body get the first answer again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    #[serde(flatten)]
    pub run: Option<RunKey>,
    #[serde(flatten)]
    pub counter: Option<Counter>,
}

/// The right to write to one run.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct RunKey {
    pub run_id: RunId,
    pub run_token: String,
}

/// A client's own count of its events, by which the signer notices lost ones.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Counter {
    pub stream: String,
    pub client_seq: u64,
}

/// The request as one line, with its newline.
pub fn encode<R: Request>(envelope: &Envelope, request: &R) -> Result<Vec<u8>, RpcError> {
    #[derive(Serialize)]
    struct Outgoing<'a, R> {
        method: &'static str,
        #[serde(flatten)]
        envelope: &'a Envelope,
        #[serde(flatten)]
        request: &'a R,
    }
    let line = to_line(&Outgoing { method: R::METHOD, envelope, request }).map_err(invalid)?;
    if line.len() > MAX_FRAME_BYTES {
        return Err(too_large());
    }
    Ok(line)
}

pub fn to_line(value: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    // Raw JSON may be indented. In valid JSON a newline can only be white space.
    if line.contains(&b'\n') {
        line.iter_mut().filter(|byte| **byte == b'\n').for_each(|byte| *byte = b' ');
    }
    line.push(b'\n');
    Ok(line)
}

/// Replaces `line` with the next one. A line over `limit` is `FileTooLarge`, and an unfinished one `UnexpectedEof`.
pub fn read_line(reader: &mut impl BufRead, line: &mut Vec<u8>, limit: usize) -> io::Result<()> {
    line.clear();
    reader.take(limit as u64).read_until(b'\n', line)?;
    match line.last() {
        Some(b'\n') => Ok(()),
        _ if line.len() >= limit => Err(io::ErrorKind::FileTooLarge.into()),
        _ => Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the connection was closed")),
    }
}

pub fn too_large() -> RpcError {
    ErrorCode::QuotaExceeded.because(format_args!("a request may hold at most {} MiB", MAX_FRAME_BYTES >> 20))
}

/// The reply, or the refusal that the line holds.
pub fn decode_reply<T: DeserializeOwned>(line: &[u8]) -> serde_json::Result<Result<T, RpcError>> {
    #[derive(Deserialize)]
    struct Refused {
        error: RpcError,
    }
    match line.starts_with(br#"{"error""#) {
        true => serde_json::from_slice(line).map(|Refused { error }| Err(error)),
        false => serde_json::from_slice(line).map(Ok),
    }
}

/// A request that has been split into members, whose values are not parsed yet.
pub struct Frame<'a> {
    members: Vec<(String, &'a RawValue)>,
}

impl<'a> Frame<'a> {
    /// The method and the rest.
    pub fn parse(line: &'a [u8]) -> Result<(String, Self), RpcError> {
        let mut frame: Self = serde_json::from_slice(line).map_err(invalid)?;
        Ok((frame.require("method")?, frame))
    }

    pub fn decode<R: Request>(mut self) -> Result<(Envelope, R), RpcError> {
        let mut envelope = Envelope { request_id: self.take("request_id")?, ..Envelope::default() };
        check_optional_id("request_id", envelope.request_id.as_deref())?;
        if R::SCOPE == Scope::Run {
            let run = RunKey { run_id: self.require("run_id")?, run_token: self.require("run_token")? };
            check_id("run_id", &run.run_id)?;
            envelope.run = Some(run);
            if let Some(stream) = self.take::<String>("stream")? {
                check_id("stream", &stream)?;
                let client_seq = self.require("client_seq")?;
                check_count("client_seq", client_seq)?;
                envelope.counter = Some(Counter { stream, client_seq });
            }
        }
        let request = R::deserialize(MapDeserializer::new(self.members.into_iter())).map_err(invalid)?;
        request.check()?;
        Ok((envelope, request))
    }

    fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>, RpcError> {
        let Some(at) = self.members.iter().position(|(key, _)| key == name) else { return Ok(None) };
        let (_, value) = self.members.swap_remove(at);
        serde_json::from_str(value.get()).map(Some).map_err(|error| invalid(format_args!("`{name}`: {error}")))
    }

    fn require<T: DeserializeOwned>(&mut self, name: &str) -> Result<T, RpcError> {
        self.take(name)?.ok_or_else(|| invalid(format_args!("missing field `{name}`")))
    }
}

impl<'a> Deserialize<'a> for Frame<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;

        impl<'a> Visitor<'a> for Members {
            type Value = Frame<'a>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a JSON object")
            }

            fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Frame<'a>, A::Error> {
                let mut members: Vec<(String, &RawValue)> = Vec::with_capacity(16);
                while let Some((name, value)) = map.next_entry::<String, _>()? {
                    if members.len() == MAX_MEMBERS || members.iter().any(|(seen, _)| *seen == name) {
                        return Err(serde::de::Error::custom(format_args!("duplicate or surplus field `{name}`")));
                    }
                    members.push((name, value));
                }
                Ok(Frame { members })
            }
        }

        deserializer.deserialize_map(Members)
    }
}

pub fn invalid(cause: impl fmt::Display) -> RpcError {
    ErrorCode::InvalidRequest.because(cause)
}

pub fn check_id(field: &str, id: &str) -> Result<(), RpcError> {
    match is_id(id) {
        true => Ok(()),
        false => Err(invalid(format_args!("`{field}` must be 1 to 128 letters, digits or `._:-`"))),
    }
}

pub fn check_optional_id(field: &str, id: Option<&str>) -> Result<(), RpcError> {
    id.map_or(Ok(()), |id| check_id(field, id))
}

/// Takes a `&str` or an `Option<&str>`.
pub fn check_length<'a>(field: &str, text: impl Into<Option<&'a str>>, most: usize) -> Result<(), RpcError> {
    match text.into().is_some_and(|text| text.chars().nth(most).is_some()) {
        true => Err(invalid(format_args!("`{field}` may hold at most {most} characters"))),
        false => Ok(()),
    }
}

pub fn check_items(field: &str, count: usize, most: usize) -> Result<(), RpcError> {
    match count > most {
        true => Err(invalid(format_args!("`{field}` may hold at most {most} items"))),
        false => Ok(()),
    }
}

/// Signed JSON holds no integer past 2^53 - 1.
pub fn check_count(field: &str, count: impl Into<Option<u64>>) -> Result<(), RpcError> {
    match count.into().is_some_and(|count| count >> 53 != 0) {
        true => Err(invalid(format_args!("`{field}` must be less than 2^53"))),
        false => Ok(()),
    }
}
