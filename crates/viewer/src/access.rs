//! Who is served: a browser that opened the printed URL, under our own name, and for changes from our own page.

use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{COOKIE, HOST, ORIGIN, SET_COOKIE};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use sealtrail_capture::http::is_from_this_machine;
use sealtrail_evidence::Hash;
use sealtrail_protocol::random;

const ON_EVERY_RESPONSE: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
    // Under `no-referrer`, our own forms would post with the origin `null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
];

pub struct Access {
    address: SocketAddr,
    public_url: Option<PublicUrl>,
    token: String,
    session: String,
}

/// Where browsers reach the viewer, if that is not the address that it listens on.
#[derive(Clone, Debug)]
pub struct PublicUrl {
    origin: String,
    host: String,
}

#[derive(Debug, thiserror::Error)]
#[error("give a scheme and a host with no path, such as `https://sealtrail.example.com`")]
pub struct NotAnOrigin;

impl FromStr for PublicUrl {
    type Err = NotAnOrigin;

    fn from_str(text: &str) -> Result<Self, NotAnOrigin> {
        let uri: Uri = text.to_ascii_lowercase().parse().map_err(|_| NotAnOrigin)?;
        let (scheme, usual_port) = match uri.scheme_str() {
            Some("http") => ("http", ":80"),
            Some("https") => ("https", ":443"),
            _ => return Err(NotAnOrigin),
        };
        let host = uri.authority().filter(|_| uri.path() == "/" && uri.query().is_none()).ok_or(NotAnOrigin)?.as_str();
        let host = host.strip_suffix(usual_port).unwrap_or(host).to_owned();
        Ok(Self { origin: format!("{scheme}://{host}"), host })
    }
}

pub async fn guard(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    secured(match access.intercept(&request) {
        Some(answer) => answer,
        None => next.run(request).await,
    })
}

pub fn broke_down() -> Response {
    secured(refusal(StatusCode::INTERNAL_SERVER_ERROR, "This page broke down. The viewer's terminal says where."))
}

impl Access {
    pub fn new(address: SocketAddr, public_url: Option<PublicUrl>) -> Self {
        Self { address, public_url, token: hex::encode(random::<20>()), session: hex::encode(random::<20>()) }
    }

    pub fn sign_in_url(&self) -> String {
        let origin = match &self.public_url {
            Some(url) => url.origin.clone(),
            None if self.address.ip().is_unspecified() => format!("http://localhost:{}", self.address.port()),
            None => format!("http://{}", self.address),
        };
        format!("{origin}/?token={}", self.token)
    }

    /// The answer to a request that must reach no page.
    fn intercept(&self, request: &Request) -> Option<Response> {
        let (headers, is_reading) = (request.headers(), request.method().is_safe());
        let Some(host) = headers.get(HOST).and_then(|host| host.to_str().ok()).filter(|host| self.is_own_host(host))
        else {
            let why = "The viewer does not answer to this name. Start it with --public-url to give it one.";
            return Some(refusal(StatusCode::FORBIDDEN, why));
        };
        // Another port of the same host is another origin, though it shares our cookie.
        let is_own = |origin: &HeaderValue| {
            *origin == format!("http://{host}") || self.public_url.as_ref().is_some_and(|url| *origin == url.origin)
        };
        if !headers.get(ORIGIN).map_or(is_reading, is_own) {
            return Some(refusal(StatusCode::FORBIDDEN, "Only the viewer's own pages may send this."));
        }
        let query = request.uri().query().unwrap_or_default();
        let (tokens, others): (Vec<_>, Vec<_>) = query.split('&').partition(|pair| pair.starts_with("token="));
        if is_reading && tokens.iter().any(|pair| same_secret(pair, &format!("token={}", self.token))) {
            return Some(self.sign_in(request.uri().path(), &others.join("&")));
        }
        let why = "You are not signed in. Open the URL that `sealtrail view` printed, then come back to this page.";
        (!self.has_session(headers)).then(|| refusal(StatusCode::UNAUTHORIZED, why))
    }

    /// DNS rebinding needs a name, so a bare address is safe wherever the viewer listens on one.
    fn is_own_host(&self, host: &str) -> bool {
        let is_loopback = host.parse().is_ok_and(|host| is_from_this_machine(&HeaderMap::from_iter([(HOST, host)])));
        let uri: Uri = host.parse().unwrap_or_default();
        let is_address = uri.host().is_some_and(|name| name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok());
        is_loopback
            || (is_address && !self.address.ip().is_loopback())
            || self.public_url.as_ref().is_some_and(|url| url.host.eq_ignore_ascii_case(host))
    }

    /// Moves on at once, so that the token leaves the address bar and is in no link that gets shared.
    fn sign_in(&self, path: &str, query: &str) -> Response {
        let is_https = self.public_url.as_ref().is_some_and(|url| url.origin.starts_with("https:"));
        // `Strict` would sign out whoever follows a link from a chat or a ticket.
        let cookie =
            format!("{}; Path=/; HttpOnly; SameSite=Lax{}", self.cookie(), if is_https { "; Secure" } else { "" });
        let page = format!("/{}?{query}", path.trim_start_matches(['/', '\\']));
        ([(SET_COOKIE, cookie)], Redirect::to(page.trim_end_matches('?'))).into_response()
    }

    fn has_session(&self, headers: &HeaderMap) -> bool {
        let cookies = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        cookies.into_iter().any(|line| line.split(';').any(|cookie| same_secret(cookie.trim(), &self.cookie())))
    }

    /// Named by port, so that two viewers do not sign each other out.
    fn cookie(&self) -> String {
        format!("sealtrail-{}={}", self.address.port(), self.session)
    }
}

/// Compares digests, so the time taken tells nothing of the secret.
fn same_secret(one: &str, other: &str) -> bool {
    Hash::of(one.as_bytes()) == Hash::of(other.as_bytes())
}

fn refusal(status: StatusCode, why: &str) -> Response {
    (status, format!("{why}\n")).into_response()
}

fn secured(mut response: Response) -> Response {
    for (name, value) in ON_EVERY_RESPONSE {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
