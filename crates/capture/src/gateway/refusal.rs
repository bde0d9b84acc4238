//! The gateway's own errors, in the shape that each provider's SDK reads.

use std::time::Duration;

use hyper::StatusCode;
use sealtrail_protocol::{ClientError, ErrorCode};
use serde_json::json;

use super::provider::Provider;
use super::relay::LARGEST_REQUEST;
use crate::http::{Response, full, with_body};

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the request names another host or comes from a web page; to serve those, give clients tokens")]
    Foreign,
    #[error("this gateway admits clients by token; set the API key to your token")]
    UnknownToken,
    #[error("this request is for {0}, which is not configured; start the gateway with `--{0} URL`")]
    NotConfigured(&'static str),
    #[error("the path must start with `/` and hold no `..`")]
    Path,
    #[error("a request may hold at most {} MiB", LARGEST_REQUEST >> 20)]
    TooLarge,
    #[error("the request's body broke off")]
    Torn,
    #[error("the run header must be `RUN_ID.RUN_TOKEN`, or a name of up to 128 letters, digits, `_`, `:` and `-`")]
    RunHeader,
    #[error("the run header names a run that another client began; send `RUN_ID.RUN_TOKEN`, or another name")]
    RunNeedsToken,
    #[error("the request was not sent, because it could not be recorded: {0}")]
    Unrecorded(#[from] ClientError),
    #[error("the request was not sent: {0}")]
    Halted(String),
    #[error(transparent)]
    Broken(#[from] Break),
}

/// Why an exchange did not reach its end.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Break {
    #[error("the client left before the answer was complete")]
    ClientLeft,
    #[error("the gateway stopped before the answer was complete")]
    Stopped,
    #[error("the provider sent nothing for {} s", .0.as_secs())]
    Stalled(Duration),
    #[error("{0}")]
    Connection(String),
}

impl Refusal {
    /// SDKs try again after a 5xx, so only what may pass has one.
    pub fn status(&self) -> StatusCode {
        use ErrorCode::{Forbidden, RunTokenInvalid, UnknownRun};
        match self {
            Self::Path | Self::Torn | Self::RunHeader => StatusCode::BAD_REQUEST,
            Self::UnknownToken => StatusCode::UNAUTHORIZED,
            Self::Foreign | Self::RunNeedsToken | Self::Halted(_) => StatusCode::FORBIDDEN,
            Self::Unrecorded(error) if matches!(error.code(), Some(Forbidden | RunTokenInvalid | UnknownRun)) => {
                StatusCode::FORBIDDEN
            }
            Self::NotConfigured(_) => StatusCode::NOT_FOUND,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Broken(Break::Connection(_)) => StatusCode::BAD_GATEWAY,
            Self::Broken(Break::Stalled(_)) => StatusCode::GATEWAY_TIMEOUT,
            Self::Unrecorded(_) | Self::Broken(_) => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    pub fn in_shape_of(&self, provider: Provider) -> Response {
        let (status, message) = (self.status(), format!("sealtrail gateway: {self}"));
        let kind = match status.as_u16() {
            400 => "invalid_request_error",
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            504 => "timeout_error",
            _ => "api_error",
        };
        let body = match provider {
            Provider::OpenAi => json!({ "error": { "message": message, "type": kind, "param": null, "code": null } }),
            Provider::Anthropic => json!({ "type": "error", "error": { "type": kind, "message": message } }),
        };
        with_body(status, "application/json", full(body.to_string()))
    }
}
