//! Sends spans over OTLP/HTTP as protobuf, and retries as the OTLP specification says.

use std::time::Duration;

use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use prost::Message;
use sealtrail_text::redact;
use ureq::http::Uri;

use super::Error;
use super::otlp::{Failure, PartialSuccess, Request, Response};

const ATTEMPTS: u32 = 6;
const FIRST_WAIT: Duration = Duration::from_millis(125);
/// Asked to wait longer, we stop: the next export goes on from the same place.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const PROTOBUF: &str = "application/x-protobuf";

pub struct Endpoint {
    url: String,
    headers: Vec<(String, String)>,
    agent: ureq::Agent,
}

enum Miss {
    /// Worth another attempt, after the time that the backend named if it did.
    Passing(String, Option<Duration>),
    Final(String),
}

impl Endpoint {
    /// A URL without a path gets `/v1/traces`. Headers come from the standard environment variables.
    pub fn new(url: &str) -> Result<Self, Error> {
        let uri = url.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let uri = uri.ok_or_else(|| failure(url, "it is not a URL like `http://localhost:4318`"))?;
        let is_bare = uri.path() == "/" && uri.query().is_none();
        let listed = ["OTEL_EXPORTER_OTLP_TRACES_HEADERS", "OTEL_EXPORTER_OTLP_HEADERS"];
        let listed = listed.iter().find_map(|name| std::env::var(name).ok().filter(|list| !list.is_empty()));
        let headers = headers(&listed.unwrap_or_default());
        // A redirect would turn the POST into a GET, whose success would prove nothing.
        let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0);
        Ok(Self {
            url: if is_bare { format!("{}/v1/traces", url.trim_end_matches('/')) } else { url.to_owned() },
            headers: headers
                .ok_or_else(|| failure(url, "OTEL_EXPORTER_OTLP_HEADERS must be `name=value,name=value`"))?,
            agent: config.timeout_global(Some(Duration::from_secs(30))).build().into(),
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Returns what the backend had to say if it accepted only part of the request.
    pub(super) fn send(&self, request: &Request) -> Result<Option<PartialSuccess>, Error> {
        let (body, mut attempts) = (request.encode_to_vec(), 1);
        loop {
            match self.attempt(&body) {
                Ok(partial) => return Ok(partial.filter(|partial| *partial != PartialSuccess::default())),
                Err(Miss::Passing(_, asked))
                    if attempts < ATTEMPTS && asked.is_none_or(|wait| wait <= LONGEST_WAIT) =>
                {
                    std::thread::sleep(asked.unwrap_or_else(|| backoff(attempts)));
                    attempts += 1;
                }
                Err(Miss::Passing(cause, _)) => {
                    return Err(failure(&self.url, &format!("{cause}; export again later, and it goes on from here")));
                }
                Err(Miss::Final(cause)) => return Err(failure(&self.url, &cause)),
            }
        }
    }

    fn attempt(&self, body: &[u8]) -> Result<Option<PartialSuccess>, Miss> {
        let post = self.agent.post(&self.url).content_type(PROTOBUF);
        let sent = self.headers.iter().fold(post, |post, (name, value)| post.header(name, value)).send(body);
        let mut response = sent.map_err(|error| match error {
            ureq::Error::Http(_) | ureq::Error::BadUri(_) => Miss::Final(error.to_string()),
            _ => Miss::Passing(error.to_string(), None),
        })?;
        let (status, answer) = (response.status(), response.body_mut().with_config().limit(1 << 20).read_to_vec());
        let (answer, header) = (answer.unwrap_or_default(), |name| response.headers().get(name)?.to_str().ok());
        if status.is_success()
            && header("content-type").is_some_and(|kind| kind.starts_with("text/html"))
            && !answer.is_empty()
        {
            return Err(Miss::Final(
                "it answered with a web page; give the OTLP endpoint, such as `…/v1/traces`".into(),
            ));
        }
        if status.is_success() {
            return Ok(Response::decode(&*answer).unwrap_or_default().partial_success);
        }
        let said =
            Failure::decode(&*answer).map_or_else(|_| String::from_utf8_lossy(&answer).into(), |body| body.message);
        let cause = format!("it answered {status} {said:.200}").trim_end().to_owned();
        Err(match status.as_u16() {
            429 | 502 | 503 | 504 => Miss::Passing(cause, header("retry-after").and_then(retry_after)),
            _ => Miss::Final(cause),
        })
    }
}

fn failure(url: &str, cause: &str) -> Error {
    Error::Endpoint { url: redact(url).text.into(), cause: redact(cause).text.into() }
}

fn headers(list: &str) -> Option<Vec<(String, String)>> {
    let header = |pair: &str| {
        let (name, value) = pair.split_once('=')?;
        Some((name.trim().to_owned(), percent_decode_str(value.trim()).decode_utf8().ok()?.into()))
    };
    list.split(',').filter(|pair| !pair.trim().is_empty()).map(header).collect()
}

/// Doubles with each attempt, give or take a quarter so that many exporters do not return at once.
fn backoff(attempts: u32) -> Duration {
    let jitter = f64::from(Timestamp::now().subsec_microsecond() % 1000) / 2000.0;
    FIRST_WAIT.mul_f64(f64::from(1 << (attempts - 1)) * (0.75 + jitter))
}

/// Seconds, or a date.
fn retry_after(header: &str) -> Option<Duration> {
    header.trim().parse().map(Duration::from_secs).ok().or_else(|| {
        let at = jiff::fmt::rfc2822::parse(header).ok()?.timestamp();
        Some(at.duration_since(Timestamp::now()).try_into().unwrap_or_default())
    })
}
