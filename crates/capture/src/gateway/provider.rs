//! The configured providers, and which of them a request is meant for.

use hyper::header::{AUTHORIZATION, HeaderName, HeaderValue};
use hyper::{Request, Uri};
use sealtrail_protocol::{ConfigError, Home};

use super::api::Api;
use super::config::{Config, ProviderConfig, SetupError, read_secret};
use super::refusal::Refusal;
use crate::http::{Body, Upstream, UpstreamError};

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Provider {
    OpenAi,
    Anthropic,
}

pub struct Providers(Vec<Route>);

pub struct Route {
    pub upstream: Upstream,
    /// The header with the key that the gateway holds.
    pub key: Option<(HeaderName, HeaderValue)>,
    provider: Provider,
    /// What precedes `/v1/…`.
    base: String,
}

impl Provider {
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
        }
    }

    pub fn base_url_setting(self, origin: &str) -> String {
        match self {
            Self::OpenAi => format!("OPENAI_BASE_URL={origin}/v1"),
            Self::Anthropic => format!("ANTHROPIC_BASE_URL={origin}"),
        }
    }
}

impl Providers {
    pub fn new(config: &Config, home: &Home) -> Result<Self, SetupError> {
        let both = [(Provider::OpenAi, &config.openai), (Provider::Anthropic, &config.anthropic)];
        let route =
            |(provider, config): (_, &ProviderConfig)| Some(Route::new(provider, config.url.as_ref()?, config, home));
        let routes: Vec<_> = both.into_iter().filter_map(route).collect::<Result<_, _>>()?;
        if routes.is_empty() { Err(SetupError::NoProvider) } else { Ok(Self(routes)) }
    }

    pub fn configured(&self) -> impl Iterator<Item = Provider> {
        self.0.iter().map(|route| route.provider)
    }

    /// By its path, or where both have that, such as `/v1/models`, by its headers. One's key must not reach the other.
    pub fn meant_by(&self, request: &Request<Body>) -> Provider {
        let has = |name| request.headers().contains_key(name);
        match Api::of(request.method(), request.uri().path()) {
            Some(api) => api.provider(),
            None if request.uri().path().starts_with("/v1/messages/") => Provider::Anthropic,
            None if has("anthropic-version") || has("x-api-key") => Provider::Anthropic,
            None if has("authorization") || has("api-key") => Provider::OpenAi,
            None => self.configured().next().unwrap_or(Provider::OpenAi),
        }
    }

    pub fn route(&self, provider: Provider) -> Result<&Route, Refusal> {
        self.0.iter().find(|route| route.provider == provider).ok_or(Refusal::NotConfigured(provider.name()))
    }
}

impl Route {
    /// Takes only the path and query from the client, so that it cannot choose a host or leave the base.
    pub fn url_for(&self, asked: &Uri) -> Result<Uri, Refusal> {
        let path = asked.path().to_ascii_lowercase().replace("%2e", ".").replace("%2f", "/");
        let stays_inside = path.starts_with('/') && !path.split(['/', '\\']).any(|segment| segment == "..");
        let rest = asked.path_and_query().filter(|_| stays_inside).ok_or(Refusal::Path)?;
        format!("{}{rest}", self.base).parse().map_err(|_| Refusal::Path)
    }

    fn new(provider: Provider, url: &str, config: &ProviderConfig, home: &Home) -> Result<Self, SetupError> {
        // People paste the base URL of OpenAI's SDK, which ends in `/v1`.
        let base = url.trim().trim_end_matches('/').trim_end_matches("/v1").to_owned();
        let upstream = if base.contains(['?', '#']) { Err(UpstreamError::Url) } else { Upstream::new(&base) };
        let upstream = upstream.map_err(|cause| SetupError::Url { provider: provider.name(), cause })?;
        let key = config.key_file.as_ref().map(|file| {
            let key = read_secret(home, file)?;
            let (name, value) = match provider {
                Provider::OpenAi => (AUTHORIZATION, format!("Bearer {key}")),
                Provider::Anthropic => (HeaderName::from_static("x-api-key"), key),
            };
            HeaderValue::try_from(value).map(|value| (name, value)).map_err(|error| ConfigError::new(file, error))
        });
        Ok(Self { upstream, key: key.transpose()?, provider, base })
    }
}
