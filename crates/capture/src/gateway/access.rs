//! Who may use the gateway, and which key goes on to the provider.

use std::collections::HashMap;

use hyper::HeaderMap;
use sealtrail_evidence::Hash;
use sealtrail_evidence::event::is_id;
use sealtrail_protocol::{ConfigError, Home};

use super::config::{ClientConfig, read_secret};
use super::provider::Route;
use super::refusal::Refusal;
use crate::http::is_from_this_machine;

/// OpenAI's, Anthropic's and Azure's.
const KEY_HEADERS: [&str; 3] = ["authorization", "x-api-key", "api-key"];
const SHORTEST_TOKEN: usize = 16;
/// A shorter one is a placeholder, such as `none`, which ordinary text may hold too.
const SHORTEST_KEY: usize = 8;
/// The agent in the runs of a gateway that has no named clients.
const UNNAMED_CLIENT: &str = "gateway";

pub struct Access {
    /// Names by the digest of their token, so that the time of a lookup tells nothing of a token.
    clients: HashMap<Hash, String>,
}

/// The keys and tokens of one exchange. Providers quote them in errors, in forms that no pattern would know.
pub struct Secrets(Vec<String>);

impl Access {
    pub fn new(configured: &[ClientConfig], home: &Home) -> Result<Self, ConfigError> {
        let mut clients = HashMap::new();
        for client in configured {
            let token = read_secret(home, &client.token_file)?;
            let unusable = |cause: String| Err(ConfigError::new(&client.token_file, cause));
            if !is_id(&client.name) {
                return unusable(
                    "its client's name must be up to 128 letters, digits, `_`, `.`, `:` and `-`".to_owned(),
                );
            }
            if token.len() < SHORTEST_TOKEN {
                return unusable(format!(
                    "a token needs {SHORTEST_TOKEN} characters or more; try `openssl rand -hex 24`"
                ));
            }
            if let Some(other) = clients.insert(Hash::of(token.as_bytes()), client.name.clone()) {
                return unusable(format!("`{other}` has the same token; give each client its own"));
            }
        }
        Ok(Self { clients })
    }

    pub fn is_by_token(&self) -> bool {
        !self.clients.is_empty()
    }

    /// The client's name.
    pub fn admit(&self, headers: &HeaderMap) -> Result<&str, Refusal> {
        if !self.is_by_token() {
            return is_from_this_machine(headers).then_some(UNNAMED_CLIENT).ok_or(Refusal::Foreign);
        }
        let known = presented(headers).find_map(|token| self.clients.get(&Hash::of(token.as_bytes())));
        known.map(String::as_str).ok_or(Refusal::UnknownToken)
    }

    /// Leaves the headers with the key that the provider should get. A client's token never goes on.
    pub fn exchange_keys(&self, headers: &mut HeaderMap, route: &Route) -> Secrets {
        let mut secrets: Vec<_> = presented(headers).map(str::to_owned).collect();
        if self.is_by_token() {
            KEY_HEADERS.into_iter().for_each(|name| drop(headers.remove(name)));
            headers.extend(route.key.clone().map(|(name, value)| (Some(name), value)));
            secrets.extend(presented(headers).map(str::to_owned));
        }
        secrets.retain(|secret| secret.len() >= SHORTEST_KEY);
        Secrets(secrets)
    }
}

impl Secrets {
    pub fn remove_from(&self, text: String) -> String {
        let remove = |text: String, secret: &String| match text.contains(secret) {
            true => text.replace(secret, "[REDACTED]"),
            false => text,
        };
        self.0.iter().fold(text, remove)
    }
}

/// Without a scheme such as `Bearer`.
fn presented(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    let values = KEY_HEADERS.into_iter().flat_map(|name| headers.get_all(name));
    values.filter_map(|value| value.to_str().ok()?.split_whitespace().next_back())
}
