//! A server that speaks streamable HTTP.

use std::str::FromStr;

use bytes::Bytes;
use hyper::header::{HeaderName, HeaderValue, LOCATION, RETRY_AFTER};
use hyper::{HeaderMap, Method, StatusCode, Uri};

use crate::http::{Response, Upstream, UpstreamError, full};
use crate::mcp::proxy::call::Loss;

/// The statuses with which a server turns a request away before any tool sees it.
const REJECTIONS: [u16; 8] = [400, 401, 403, 404, 405, 406, 413, 415];

pub struct Endpoint {
    upstream: Upstream,
    headers: HeaderMap,
}

/// `NAME: VALUE`, with `${VARIABLE}` read from the environment, so that a secret need not be on a command line.
pub struct Header(HeaderName, HeaderValue);

#[derive(Debug, thiserror::Error)]
pub enum HeaderError {
    #[error("write `--header` as `NAME: VALUE`, on one line")]
    Shape,
    #[error("`--header` names the variable `{0}`, which is not set")]
    Unset(String),
}

impl Endpoint {
    pub fn new(url: &str, headers: &[Header]) -> Result<Self, UpstreamError> {
        let headers = headers.iter().map(|Header(name, value)| (name.clone(), value.clone())).collect();
        Ok(Self { upstream: Upstream::new(url)?, headers })
    }

    /// Follows one redirect on the same host, as from `/mcp` to `/mcp/`. A client that followed it would bypass us.
    pub async fn send(&self, method: Method, mut headers: HeaderMap, body: Bytes) -> Result<Response, Loss> {
        headers.extend(self.headers.clone());
        let send_to = async |url| {
            let sent = self.upstream.send(method.clone(), url, headers.clone(), full(body.clone())).await;
            sent.map_err(|error| Loss {
                may_have_run: matches!(error, UpstreamError::Broken { .. }),
                ..Loss::unknown(error)
            })
        };
        let mut response = send_to(self.upstream.url().clone()).await?;
        if let Some(url) = self.redirect(&response) {
            response = send_to(url).await?;
        }
        match response.status().is_redirection() {
            true => Err(Loss::unknown("the server redirects elsewhere; give that address as `--url`")),
            false => Ok(response),
        }
    }

    fn redirect(&self, response: &Response) -> Option<Uri> {
        let keeps_request =
            matches!(response.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
        let location = Uri::try_from(response.headers().get(LOCATION).filter(|_| keeps_request)?.as_bytes()).ok()?;
        let mut url = self.upstream.url().clone().into_parts();
        url.path_and_query = location.path_and_query().cloned();
        let is_same_host = location.authority().is_none_or(|host| Some(host) == url.authority.as_ref());
        Uri::from_parts(url).ok().filter(|_| is_same_host)
    }
}

impl Loss {
    /// For an HTTP response that does not answer the request.
    pub(super) fn after(status: StatusCode, headers: &HeaderMap) -> Self {
        let cause = match status.is_success() {
            true => "the server's response ended without it".to_owned(),
            false => format!("the server answered HTTP {status}"),
        };
        let retry_after = headers.get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
        Self { cause, may_have_run: !REJECTIONS.contains(&status.as_u16()), retry_after }
    }
}

impl FromStr for Header {
    type Err = HeaderError;

    fn from_str(text: &str) -> Result<Self, HeaderError> {
        let (name, mut rest) = text.split_once(':').ok_or(HeaderError::Shape)?;
        let mut value = String::new();
        while let Some((before, after)) = rest.split_once("${")
            && let Some((variable, after)) = after.split_once('}')
        {
            value = value + before + &std::env::var(variable).map_err(|_| HeaderError::Unset(variable.to_owned()))?;
            rest = after;
        }
        let parsed = name.trim().parse().ok().zip((value + rest).trim().parse().ok());
        parsed.map(|(name, value)| Self(name, value)).ok_or(HeaderError::Shape)
    }
}
