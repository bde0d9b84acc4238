//! Bodies, whole or streamed.

use std::io;

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::StatusCode;
use hyper::body::Frame;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use tokio::sync::mpsc;

pub type Body = UnsyncBoxBody<Bytes, io::Error>;
pub type Response = hyper::Response<Body>;
/// Dropping it ends the body, and sending an error breaks it off. It is closed once the reader has left.
pub type BodySender = mpsc::Sender<io::Result<Bytes>>;

pub fn full(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync()
}

/// A body that is relayed chunk by chunk. A slow reader slows the sender.
pub fn streamed() -> (BodySender, Body) {
    let (sender, mut receiver): (BodySender, _) = mpsc::channel(16);
    let frames = futures_util::stream::poll_fn(move |context| receiver.poll_recv(context).map_ok(Frame::data));
    (sender, StreamBody::new(frames).boxed_unsync())
}

pub fn with_body(status: StatusCode, content_type: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

/// The whole body. Past `largest` bytes, the error's kind is `FileTooLarge`.
pub async fn read_body(mut body: Body, largest: usize) -> io::Result<Bytes> {
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        bytes.extend_from_slice(&frame?.into_data().unwrap_or_default());
        if bytes.len() > largest {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
    }
    Ok(bytes.into())
}
