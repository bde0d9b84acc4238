//! The `[signer]` section of `config.toml`.

use std::path::PathBuf;
use std::time::Duration;

use sealtrail_evidence::event::{FailMode, FailModes, SIGNER_TENANT, is_id};
use sealtrail_protocol::{ConfigError, Home};
use serde::{Deserialize, Deserializer};

use crate::access::Role;
use crate::store::{LogNumber, MOST_LOGS};
use crate::witness::WitnessConfig;

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Socket paths, `tcp://` and `https://` addresses, besides the home's own socket.
    pub listen: Vec<String>,
    /// Whoever holds this token is the signer's owner.
    pub token_file: Option<PathBuf>,
    pub tls: Option<Tls>,
    /// A `postgres://` URL, in place of the embedded store.
    pub store: Option<String>,
    /// The folder of the private keys, which a fleet's signers share.
    pub keys: Option<PathBuf>,
    /// How many logs a new fleet gets.
    pub logs: LogNumber,
    /// With any of these, the signer is a shared one.
    #[serde(rename = "identity")]
    pub(crate) identities: Vec<IdentityConfig>,
    pub fail_modes: FailModes,
    #[serde(deserialize_with = "duration")]
    pub close_idle_runs_after: Duration,
    #[serde(deserialize_with = "duration")]
    pub approvals_expire_after: Duration,
    /// Only for a signer that started by itself.
    #[serde(deserialize_with = "duration")]
    pub exit_when_idle_for: Duration,
    pub content: ContentLimits,
    pub notify: Notify,
    #[serde(rename = "witness")]
    pub(crate) witnesses: Vec<WitnessConfig>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    pub cert: PathBuf,
    pub key: PathBuf,
    /// Admits client certificates that this authority issued.
    pub client_ca: Option<PathBuf>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct IdentityConfig {
    pub name: String,
    pub uid: Option<u32>,
    pub token_file: Option<PathBuf>,
    /// A DNS or URI name in the client's certificate.
    pub certificate: Option<String>,
    #[serde(default = "default_tenant")]
    pub tenant: String,
    pub roles: Vec<Role>,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ContentLimits {
    pub keep: bool,
    pub max_item_bytes: usize,
    pub max_total_bytes: u64,
    #[serde(deserialize_with = "duration")]
    pub max_age: Duration,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    /// A program and its arguments. It gets the approval as JSON on stdin.
    pub command: Vec<String>,
    pub webhook: Option<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: Vec::new(),
            token_file: None,
            tls: None,
            store: None,
            keys: None,
            logs: 8,
            identities: Vec::new(),
            fail_modes: FailModes::new(),
            close_idle_runs_after: HOUR,
            approvals_expire_after: HOUR,
            exit_when_idle_for: HOUR / 4,
            content: ContentLimits::default(),
            notify: Notify::default(),
            witnesses: Vec::new(),
        }
    }
}

impl Default for ContentLimits {
    fn default() -> Self {
        Self { keep: true, max_item_bytes: 256 << 10, max_total_bytes: 1 << 30, max_age: 30 * 24 * HOUR }
    }
}

impl Config {
    pub fn load(home: &Home) -> Result<Self, ConfigError> {
        let mut config: Self = home.config("signer")?;
        config.check().map_err(|cause| ConfigError::new(home.config_file(), cause))?;
        config.fail_modes.entry("default".to_owned()).or_insert(FailMode::Closed);
        let folder = home.config_file().with_file_name("");
        config.files().for_each(|file| *file = folder.join(&*file));
        Ok(config)
    }

    pub fn is_shared(&self) -> bool {
        !self.identities.is_empty()
    }

    fn check(&self) -> Result<(), String> {
        if !(1..=MOST_LOGS).contains(&self.logs) {
            return Err(format!("`logs` is from 1 to {MOST_LOGS}"));
        }
        for (at, identity) in self.identities.iter().enumerate() {
            let IdentityConfig { name, uid, token_file, certificate, tenant, .. } = identity;
            if !is_id(name) || !is_id(tenant) || tenant == SIGNER_TENANT {
                return Err(format!(
                    "identity `{name}`: a name or tenant is letters, digits and `._:-`, and the tenant `{SIGNER_TENANT}` is reserved"
                ));
            }
            if uid.is_none() && token_file.is_none() && certificate.is_none() {
                return Err(format!("identity `{name}` needs a `uid`, a `token_file` or a `certificate`"));
            }
            if self.identities[..at]
                .iter()
                .any(|earlier| earlier.name == *name || (uid.is_some() && earlier.uid == *uid))
            {
                return Err(format!("identity `{name}` has the name or uid of an earlier one"));
            }
        }
        Ok(())
    }

    /// These are relative to the configuration file, since a signer that starts by itself has no working folder.
    fn files(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let tls = self.tls.iter_mut().flat_map(|tls| [Some(&mut tls.cert), Some(&mut tls.key), tls.client_ca.as_mut()]);
        let tokens = self.identities.iter_mut().map(|identity| identity.token_file.as_mut());
        tls.chain(tokens).chain([self.token_file.as_mut(), self.keys.as_mut()]).flatten()
    }
}

pub(crate) fn default_tenant() -> String {
    "default".to_owned()
}

/// `90s`, `15m`, `1h 30m`, `30d`.
fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let span = jiff::Span::deserialize(deserializer)?;
    span.to_duration(jiff::SpanRelativeTo::days_are_24_hours())
        .and_then(Duration::try_from)
        .map_err(serde::de::Error::custom)
}
