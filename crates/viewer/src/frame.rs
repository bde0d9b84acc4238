//! What surrounds every page, and the page that says why there is none.

use std::sync::Arc;

use askama::Template;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use sealtrail_protocol::export::ExportError;
use sealtrail_protocol::{ClientError, ErrorCode};

use crate::text;
use crate::visit::Visit;

const SECTIONS: [(&str, &str); 5] = [
    ("Approvals", "/approvals"),
    ("Runs", "/runs"),
    ("Content", "/content"),
    ("Charts", "/charts"),
    ("Artifacts", "/artifacts"),
];

pub type Served = Result<Response, Problem>;

/// A page's own part. Each of its outermost elements has an id, by which the script updates it.
#[derive(Clone)]
struct Body {
    title: String,
    html: String,
}

#[derive(Template)]
#[template(path = "frame.html")]
struct Frame<'a> {
    body: &'a Body,
    path: &'a str,
    /// `None` when a bundle is shown.
    visit: Option<&'a Visit>,
}

#[derive(Debug, Template)]
#[template(path = "problem.html")]
pub struct Problem {
    status: StatusCode,
    message: String,
}

pub fn page(title: &str, body: &impl Template) -> Served {
    let mut response = Response::default();
    response.extensions_mut().insert(Body { title: text::short(title).into_owned(), html: body.render()? });
    Ok(response)
}

pub async fn wrap(request: Request, next: Next) -> Response {
    let (path, visit) = (request.uri().path().to_owned(), request.extensions().get::<Arc<Visit>>().cloned());
    let mut response = next.run(request).await;
    let Some(body) = response.extensions_mut().remove::<Body>() else { return response };
    match (Frame { body: &body, path: &path, visit: visit.as_deref() }).render() {
        Ok(html) => (response.status(), Html(html)).into_response(),
        Err(_) => crate::access::broke_down(),
    }
}

impl Frame<'_> {
    fn sections(&self) -> impl Iterator<Item = (&str, &str, bool)> {
        SECTIONS.into_iter().map(|(name, path)| (name, path, self.path.starts_with(path)))
    }
}

impl Problem {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string() }
    }

    pub fn not_found(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub fn message(&self) -> String {
        text::sentence(&self.message)
    }

    fn heading(&self) -> &'static str {
        match self.status {
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::FORBIDDEN => "Not allowed",
            StatusCode::CONFLICT | StatusCode::BAD_REQUEST => "That did not work",
            StatusCode::SERVICE_UNAVAILABLE => "The signer did not answer",
            _ => "This page cannot be shown",
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, page(self.heading(), &self).unwrap_or_default()).into_response()
    }
}

impl From<ClientError> for Problem {
    fn from(error: ClientError) -> Self {
        use ErrorCode::*;
        let status = match error.code() {
            Some(UnknownRun | UnknownToolCall | UnknownDecision | UnknownApproval) => StatusCode::NOT_FOUND,
            Some(Forbidden | Unauthenticated) => StatusCode::FORBIDDEN,
            Some(InvalidRequest) => StatusCode::BAD_REQUEST,
            Some(Unavailable | QuotaExceeded) | None => StatusCode::SERVICE_UNAVAILABLE,
            Some(_) => StatusCode::CONFLICT,
        };
        Self::new(status, error)
    }
}

impl From<sealtrail_story::Error> for Problem {
    fn from(error: sealtrail_story::Error) -> Self {
        match error {
            sealtrail_story::Error::Signer(error) => error.into(),
            sealtrail_story::Error::Trail(error) => error.into(),
        }
    }
}

impl From<ExportError> for Problem {
    fn from(error: ExportError) -> Self {
        match error {
            ExportError::Signer(error) => error.into(),
            error => Self::new(StatusCode::INTERNAL_SERVER_ERROR, error),
        }
    }
}

macro_rules! internal_errors {
    ($($error:ty),*) => {$(
        impl From<$error> for Problem {
            fn from(error: $error) -> Self {
                Self::new(StatusCode::INTERNAL_SERVER_ERROR, error)
            }
        }
    )*};
}

internal_errors!(askama::Error, sealtrail_trail::Error, std::io::Error);
