//! The response to one HTTP request, which may have to begin before the server has seen the request.

use bytes::Bytes;
use hyper::header::{CACHE_CONTROL, HeaderValue};
use hyper::{HeaderMap, StatusCode};
use tokio::sync::oneshot;

use crate::http::sse::{self, Event};
use crate::http::{BodySender, Response, full, streamed, with_body};

pub enum Reply {
    Unstarted(oneshot::Sender<Response>),
    Streaming(BodySender),
    /// It is sent, or was never wanted.
    Over,
}

impl Reply {
    /// Sends a complete response. On a stream that has begun, only a message in it can still go out.
    pub async fn whole(&mut self, response: hyper::Response<Bytes>) {
        match std::mem::replace(self, Self::Over) {
            Self::Unstarted(sender) => _ = sender.send(response.map(full)),
            Self::Streaming(body) if !response.body().is_empty() => {
                _ = body.send(Ok(Event::of(response.body()).0)).await
            }
            Self::Streaming(_) | Self::Over => {}
        }
    }

    /// Begins a stream of events, unless one has begun.
    pub fn begin(&mut self, status: StatusCode, headers: HeaderMap) {
        *self = match std::mem::replace(self, Self::Over) {
            Self::Unstarted(sender) => {
                let (events, mut response) = event_stream();
                *response.status_mut() = status;
                response.headers_mut().extend(headers);
                let _ = sender.send(response);
                Self::Streaming(events)
            }
            begun => begun,
        };
    }

    pub async fn event(&mut self, event: Event) {
        self.begin(StatusCode::OK, HeaderMap::new());
        if let Self::Streaming(body) = self {
            let _ = body.send(Ok(event.0)).await;
        }
    }

    pub fn is_streaming(&self) -> bool {
        matches!(self, Self::Streaming(_))
    }

    /// Returns when the client has left.
    pub async fn abandoned(&mut self) {
        match self {
            Self::Unstarted(sender) => sender.closed().await,
            Self::Streaming(body) => body.closed().await,
            Self::Over => std::future::pending().await,
        }
    }
}

pub fn event_stream() -> (BodySender, Response) {
    let (events, body) = streamed();
    let mut response = with_body(StatusCode::OK, sse::MEDIA_TYPE, body);
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    (events, response)
}
