//! How a forwarded call ended, and what that proves about its effect.

use std::fmt;

use sealtrail_protocol::messages::Outcome;

use crate::mcp::proxy::settings::Settings;
use crate::mcp::wire::{self, Object, codes};

pub enum Ending<'a> {
    Result(Object<'a>),
    /// A JSON-RPC error.
    Error(Object<'a>),
    Lost(&'a Loss),
}

/// Why a request got no response.
#[derive(Clone, Debug)]
pub struct Loss {
    pub cause: String,
    /// False only where it is certain that no tool saw the request.
    pub may_have_run: bool,
    pub retry_after: Option<u64>,
}

impl<'a> Ending<'a> {
    /// Of a response, or of a finished task, which has the same two members.
    pub fn of(response: &Object<'a>) -> Option<Self> {
        response.object("error").map(Self::Error).or_else(|| response.object("result").map(Self::Result))
    }

    /// `is_first_answer` is false once the tool has shown that it runs, by asking for input or starting a task.
    pub fn outcome(&self, settings: &Settings, is_first_answer: bool) -> Outcome {
        match self {
            Self::Result(result) if !result.is_true("isError") => Outcome::Ok,
            Self::Lost(loss) if is_first_answer && !loss.may_have_run => Outcome::NotDone,
            Self::Error(error) if is_first_answer && is_rejection(error) => Outcome::NotDone,
            _ if settings.proves_not_done(&self.words()) => Outcome::NotDone,
            Self::Lost(_) => Outcome::Unknown,
            Self::Result(_) | Self::Error(_) => Outcome::Error,
        }
    }

    /// What it says in text.
    pub fn words(&self) -> String {
        match self {
            Self::Result(result) => {
                let texts: Vec<_> = blocks(result).filter_map(|block| block.string("text")).collect();
                if texts.is_empty() {
                    result.get("structuredContent").map(ToString::to_string).unwrap_or_default()
                } else {
                    texts.join("\n")
                }
            }
            Self::Error(error) => error.string("message").unwrap_or_default().into_owned(),
            Self::Lost(loss) => loss.cause.clone(),
        }
    }
}

impl Loss {
    pub fn unknown(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), may_have_run: true, retry_after: None }
    }

    pub fn not_sent(cause: impl ToString) -> Self {
        Self { may_have_run: false, ..Self::unknown(cause) }
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let effect = if self.may_have_run { "The outcome is unknown: it may have run" } else { "It did not run" };
        write!(formatter, "Sealtrail got no result for this request: {}. {effect}.", self.cause)
    }
}

/// A result's blocks of content.
pub fn blocks<'a>(result: &Object<'a>) -> impl Iterator<Item = Object<'a>> + use<'a> {
    result.get("content").and_then(wire::items).into_iter().flatten().filter_map(|block| Object::parse(block.get()))
}

/// Whether the protocol layer turned the request away.
fn is_rejection(error: &Object) -> bool {
    match error.get("code").and_then(|code| code.get().parse().ok()) {
        Some(codes::PARSE_ERROR | codes::INVALID_REQUEST | codes::METHOD_NOT_FOUND) => true,
        Some(codes::HEADER_MISMATCH | codes::UNSUPPORTED_VERSION) => true,
        // The official SDKs also use this code for a tool that ran and then returned something invalid.
        Some(codes::INVALID_PARAMS) => {
            let message = error.string("message").unwrap_or_default().to_lowercase();
            !["output", "result", "structured content"].iter().any(|words| message.contains(words))
        }
        _ => false,
    }
}
