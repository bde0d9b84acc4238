//! The `[gateway]` section of `config.toml`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use sealtrail_protocol::client::Token;
use sealtrail_protocol::{ConfigError, Home};
use serde::Deserialize;

use super::prices::Price;
use crate::http::{ListenError, UpstreamError};

const ADD_A_CLIENT: &str = "add a `[[gateway.client]]` with `name` and `token_file` to `config.toml`";
/// A model that reasons may send nothing for many minutes.
const USUAL_STALL_SECONDS: NonZeroU32 = NonZeroU32::new(1800).unwrap();

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub(super) openai: ProviderConfig,
    pub(super) anthropic: ProviderConfig,
    #[serde(rename = "client")]
    pub(super) clients: Vec<ClientConfig>,
    pub(super) prices: BTreeMap<String, Price>,
    pub(super) stall_seconds: NonZeroU32,
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error(
        "no provider is configured; give `--openai https://api.openai.com`, `--anthropic https://api.anthropic.com` or both"
    )]
    NoProvider,
    #[error("cannot use the URL for {provider}: {cause}")]
    Url { provider: &'static str, cause: UpstreamError },
    #[error("cannot use the price of `{model}`: {cause}")]
    Price { model: String, cause: String },
    #[error("anyone who can connect could spend the key in `key_file`; {ADD_A_CLIENT}")]
    UnguardedKey,
    #[error("`{0}` is not a loopback address, and anyone who can connect would be admitted; {ADD_A_CLIENT}")]
    UnguardedAddress(String),
    #[error(transparent)]
    Listen(ListenError),
    #[error(transparent)]
    File(#[from] ConfigError),
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ProviderConfig {
    pub url: Option<String>,
    pub key_file: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ClientConfig {
    pub name: String,
    pub token_file: PathBuf,
}

impl Config {
    /// A URL that is given here wins over the file's.
    pub fn load(home: &Home, openai: Option<String>, anthropic: Option<String>) -> Result<Self, SetupError> {
        let mut config: Self = home.config("gateway")?;
        if config.clients.is_empty() && (config.openai.key_file.is_some() || config.anthropic.key_file.is_some()) {
            return Err(SetupError::UnguardedKey);
        }
        config.openai.url = openai.or(config.openai.url);
        config.anthropic.url = anthropic.or(config.anthropic.url);
        Ok(config)
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            openai: ProviderConfig::default(),
            anthropic: ProviderConfig::default(),
            clients: Vec::new(),
            prices: BTreeMap::new(),
            stall_seconds: USUAL_STALL_SECONDS,
        }
    }
}

/// A key or token, from a path that is relative to the home.
pub(super) fn read_secret(home: &Home, file: &Path) -> Result<String, ConfigError> {
    let path = home.root().join(file);
    let secret = Token::InFile(path.clone()).read()?;
    match !secret.is_empty() && secret.bytes().all(|byte| byte.is_ascii_graphic()) {
        true => Ok(secret),
        false => Err(ConfigError::new(&path, "it must hold one key or token, and nothing else")),
    }
}
