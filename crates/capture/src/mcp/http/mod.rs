//! The listening side of MCP's streamable HTTP transport.

pub mod headers;

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use hyper::header::{ALLOW, CONTENT_TYPE, HeaderValue};
use hyper::{HeaderMap, Method, Request, StatusCode};

use super::wire::{self, Era, Fault, Frame, Handler, LARGEST_REQUEST, Message, codes};
use crate::http::{self, Body, Listener, Response, full, with_body};

pub const JSON: &str = "application/json";
const PATH: &str = "/mcp";

/// A request to the endpoint from a program on this machine. Only a POST has a body.
#[derive(Clone)]
pub struct Received {
    pub method: Method,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// What clients are to connect to.
pub fn url(listener: &Listener) -> String {
    listener.origin() + PATH
}

/// Serves a handler in both eras, without sessions, until the process ends.
pub fn serve(listener: Listener, handler: impl Handler) -> io::Result<()> {
    let handler = Arc::new(handler);
    http::runtime()?.block_on(listener.serve(move |request| {
        let handler = Arc::clone(&handler);
        async move {
            match Received::read(request).await {
                Ok(received) => tokio::task::block_in_place(|| respond(&received, &*handler)),
                Err(refusal) => *refusal,
            }
        }
    }))
}

impl Received {
    pub async fn read(request: Request<Body>) -> Result<Self, Box<Response>> {
        let (head, body) = request.into_parts();
        let refuse = |status, message: &str| Err(Box::new(refusal(status, message)));
        if !http::is_from_this_machine(&head.headers) {
            return refuse(StatusCode::FORBIDDEN, "`Host` and `Origin` must name this machine, such as `localhost`");
        }
        if !["", PATH].contains(&head.uri.path().trim_end_matches('/')) {
            return refuse(StatusCode::NOT_FOUND, "the MCP endpoint is at `/mcp`");
        }
        let body = match head.method {
            Method::POST if !is_json(&head.headers) => {
                return refuse(StatusCode::UNSUPPORTED_MEDIA_TYPE, "the body must be `application/json` in UTF-8");
            }
            Method::POST => match http::read_body(body, LARGEST_REQUEST).await {
                Ok(body) => body,
                Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                    return refuse(StatusCode::PAYLOAD_TOO_LARGE, &Fault::too_large().message);
                }
                Err(_) => return refuse(StatusCode::BAD_REQUEST, "the body broke off"),
            },
            _ => Bytes::new(),
        };
        Ok(Self { method: head.method, headers: head.headers, body })
    }

    /// The body's messages, provided that the headers agree with them.
    pub fn frame(&self) -> Result<Frame<'_>, Box<Response>> {
        let refuse = |response| Box::new(json(StatusCode::BAD_REQUEST, response));
        let frame = Frame::from_client(&self.body).map_err(refuse)?;
        for message in &frame.messages {
            headers::check(&self.headers, message).map_err(|fault| refuse(fault.response(message.id)))?;
        }
        Ok(frame)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

pub fn json(status: StatusCode, body: impl Into<Bytes>) -> Response {
    with_body(status, JSON, full(body))
}

/// For a POST that needs no response.
pub fn accepted() -> Response {
    let mut response = Response::new(full(""));
    *response.status_mut() = StatusCode::ACCEPTED;
    response
}

/// Refuses a request before any message in it was read.
pub fn refusal(status: StatusCode, message: &str) -> Response {
    json(status, Fault::new(codes::INVALID_REQUEST, message).response(None))
}

pub fn only_post() -> Response {
    let mut response = refusal(StatusCode::METHOD_NOT_ALLOWED, "send messages with POST");
    response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
    response
}

/// A response, under the status that the stateless era gives its error.
pub fn answer(era: Era, response: String) -> Response {
    let code = (era == Era::Stateless).then(|| Message::parse(&response)?.error_code()).flatten();
    let status = match code {
        Some(codes::METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Some(codes::PARSE_ERROR | codes::INVALID_REQUEST | codes::UNSUPPORTED_VERSION..=codes::HEADER_MISMATCH) => {
            StatusCode::BAD_REQUEST
        }
        _ => StatusCode::OK,
    };
    json(status, response)
}

fn respond(received: &Received, handler: &impl Handler) -> Response {
    if received.method != Method::POST {
        return only_post();
    }
    match received.frame() {
        Ok(frame) => {
            let era = frame.single().map_or(Era::Handshake, Message::era);
            wire::respond(&frame, handler).map_or_else(accepted, |response| answer(era, response))
        }
        Err(refusal) => *refusal,
    }
}

/// In another character set, a server would read other messages than we do.
fn is_json(headers: &HeaderMap) -> bool {
    let mut values = headers.get_all(CONTENT_TYPE).iter();
    let (Some(value), None) = (values.next(), values.next()) else { return false };
    let value = value.to_str().unwrap_or_default().to_ascii_lowercase().replace([' ', '\t', '"'], "");
    let mut parts = value.split(';');
    parts.next() == Some(JSON) && parts.all(|part| !part.starts_with("charset") || part == "charset=utf-8")
}
