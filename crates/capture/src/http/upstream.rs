//! The client for the server behind a relay.

use std::error::Error;
use std::io;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::header::{self, HeaderName};
use hyper::{HeaderMap, Method, Request, Uri};
use hyper_rustls::builderstates::WantsSchemes;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};

use super::{Body, Response};

/// Under the five seconds after which Node and uvicorn close a kept connection. A request that met
/// the close would have an unknown outcome.
const IDLE_TIME: Duration = Duration::from_secs(4);

/// Keeps connections, follows no redirect, and never sends again what may have arrived.
#[derive(Clone)]
pub struct Upstream {
    client: Client<HttpsConnector<HttpConnector>, Body>,
    url: Uri,
}

/// Names the host alone, since the rest of a URL may hold a key.
#[derive(Debug, thiserror::Error)]
pub enum UpstreamError {
    #[error("the upstream's URL must look like `https://HOST/PATH`, with no user name or password in it")]
    Url,
    #[error("cannot load this system's certificates: {0}")]
    Certificates(io::Error),
    /// Nothing was sent.
    #[error("cannot connect to `{host}`: {cause}")]
    Unreachable { host: String, cause: String },
    #[error("the connection to `{host}` broke: {cause}")]
    Broken { host: String, cause: String },
}

impl Upstream {
    pub fn new(url: &str) -> Result<Self, UpstreamError> {
        let url: Uri = url.parse().map_err(|_| UpstreamError::Url)?;
        let has_host = url.authority().is_some_and(|authority| !authority.as_str().contains('@'));
        let tls = match url.scheme_str() {
            Some(scheme @ ("http" | "https")) if has_host => {
                tls(scheme == "https").map_err(UpstreamError::Certificates)
            }
            _ => Err(UpstreamError::Url),
        }?;
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(Duration::from_secs(15)));
        tcp.set_keepalive(Some(Duration::from_secs(30)));
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIME)
            .build(tls.https_or_http().enable_http1().wrap_connector(tcp));
        Ok(Self { client, url })
    }

    pub fn url(&self) -> &Uri {
        &self.url
    }

    /// Sends the end-to-end headers, and asks for a body that is not compressed, so that a relay can read it.
    pub async fn send(
        &self,
        method: Method,
        url: Uri,
        headers: HeaderMap,
        body: Body,
    ) -> Result<Response, UpstreamError> {
        self.send_accepting(header::HeaderValue::from_static("identity"), method, url, headers, body).await
    }

    /// For a relay that can read these `encodings`.
    pub async fn send_accepting(
        &self,
        encodings: header::HeaderValue,
        method: Method,
        url: Uri,
        headers: HeaderMap,
        body: Body,
    ) -> Result<Response, UpstreamError> {
        let mut request = Request::new(body);
        (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) = (method, url, end_to_end(headers));
        request.headers_mut().insert(header::ACCEPT_ENCODING, encodings);
        let (mut head, body) = self.client.request(request).await.map_err(|error| self.failure(&error))?.into_parts();
        head.headers = end_to_end(head.headers);
        Ok(Response::from_parts(head, body.map_err(io::Error::other).boxed_unsync()))
    }

    fn failure(&self, error: &hyper_util::client::legacy::Error) -> UpstreamError {
        let host = self.url.authority().map(ToString::to_string).unwrap_or_default();
        let root = std::iter::successors(Some(error as &dyn Error), |error| (*error).source()).last();
        let cause = root.map(ToString::to_string).unwrap_or_default();
        if error.is_connect() {
            UpstreamError::Unreachable { host, cause }
        } else {
            UpstreamError::Broken { host, cause }
        }
    }
}

/// Without the headers that describe one connection or one framing of the body.
pub fn end_to_end(mut headers: HeaderMap) -> HeaderMap {
    const ONE_HOP: [&str; 12] = [
        "connection",
        "content-length",
        "expect",
        "host",
        "keep-alive",
        "proxy-authenticate",
        "proxy-authorization",
        "proxy-connection",
        "te",
        "trailer",
        "transfer-encoding",
        "upgrade",
    ];
    let listed =
        headers.get_all(header::CONNECTION).iter().flat_map(|names| names.as_bytes().split(|byte| *byte == b','));
    let listed: Vec<_> = listed.filter_map(|name| HeaderName::from_bytes(name.trim_ascii()).ok()).collect();
    for name in listed.iter().map(HeaderName::as_str).chain(ONE_HOP) {
        headers.remove(name);
    }
    headers
}

/// Reading the system's certificates takes milliseconds that plain HTTP need not spend.
fn tls(is_used: bool) -> io::Result<HttpsConnectorBuilder<WantsSchemes>> {
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    if is_used {
        return HttpsConnectorBuilder::new().with_provider_and_native_roots(provider);
    }
    let config = rustls::ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
    let config = config.map_err(io::Error::other)?.with_root_certificates(rustls::RootCertStore::empty());
    Ok(HttpsConnectorBuilder::new().with_tls_config(config.with_no_client_auth()))
}
