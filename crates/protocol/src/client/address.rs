//! Which signer to use: the one that root pinned, the one that the environment names, or the personal one.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs, io};

use sealtrail_evidence::event::FailModes;
use sealtrail_platform::files::create_private_dir;
use sealtrail_platform::system::{SYSTEM_FILE, is_protected};
use serde::Deserialize;

use crate::{ClientError, ConfigError, Home};

#[derive(Clone, Debug)]
pub enum Address {
    /// This home's own signer, which starts when it is needed.
    Personal(PathBuf),
    Unix(PathBuf),
    Tcp {
        host: String,
        token: Token,
    },
    Https(HttpsEndpoint),
}

#[derive(Clone, Debug)]
pub struct HttpsEndpoint {
    pub url: String,
    pub token: Option<Token>,
    pub ca: Option<PathBuf>,
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

#[derive(Clone)]
pub enum Token {
    Given(String),
    /// Read at each use, so that it can be replaced.
    InFile(PathBuf),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SystemSettings {
    signer: String,
    ca: Option<PathBuf>,
    #[serde(default)]
    fail_modes: FailModes,
}

pub(super) fn choose(home: &Home) -> Result<(Address, Option<FailModes>), ClientError> {
    let named = variable("SEALTRAIL_SIGNER");
    if let Some(system) = system_settings(Path::new(SYSTEM_FILE))? {
        if let Some(other) = named.filter(|named| *named != system.signer) {
            let pinned = &system.signer;
            return Err(ClientError::Setup(format!(
                "`{SYSTEM_FILE}` pins the signer `{pinned}`; unset SEALTRAIL_SIGNER, which names `{other}`"
            )));
        }
        return Ok((Address::parse(&system.signer, system.ca)?, Some(system.fail_modes)));
    }
    // A fresh local store would know none of the remote signer's effect keys or halts.
    let marker = remote_marker(home);
    let Some(named) = named else {
        return match fs::read_to_string(&marker) {
            Ok(remote) => Err(ClientError::Setup(format!(
                "this home has used the signer `{}`; set SEALTRAIL_SIGNER, or delete `{}` to use a local store that knows none of its effects or halts",
                remote.trim(),
                marker.display()
            ))),
            Err(_) => Ok((Address::Personal(home.socket()), None)),
        };
    };
    let address = Address::parse(&named, variable("SEALTRAIL_SIGNER_CA").map(PathBuf::from))?;
    Ok((address, None))
}

/// Notes that this home's runs are with another signer, so that it never falls back to a local one.
pub(super) fn remember(home: &Home, address: &Address) -> io::Result<()> {
    let is_local = match address {
        Address::Personal(_) => true,
        Address::Unix(socket) => *socket == home.socket(),
        // Most likely another listener of the signer that runs on this home.
        Address::Tcp { .. } | Address::Https(_) => home.socket().exists(),
    };
    if is_local || remote_marker(home).exists() {
        return Ok(());
    }
    create_private_dir(home.root())?;
    fs::write(remote_marker(home), format!("{address}\n"))
}

fn remote_marker(home: &Home) -> PathBuf {
    home.root().join("remote-signer")
}

impl Address {
    /// A socket path, `tcp://` or `https://`. Credentials come from the environment.
    pub fn parse(text: &str, ca: Option<PathBuf>) -> Result<Self, ClientError> {
        let in_file = || variable("SEALTRAIL_SIGNER_TOKEN_FILE").map(|file| Token::InFile(file.into()));
        let token = variable("SEALTRAIL_SIGNER_TOKEN").map(Token::Given).or_else(in_file);
        let wrong = |cause: &str| ClientError::Setup(format!("cannot use the signer `{text}`: {cause}"));
        match text.split_once("://") {
            None => Ok(Self::Unix(text.into())),
            Some(("tcp", host)) => {
                let token = token.ok_or_else(|| wrong("set SEALTRAIL_SIGNER_TOKEN or SEALTRAIL_SIGNER_TOKEN_FILE"))?;
                Ok(Self::Tcp { host: host.to_owned(), token })
            }
            Some(("https", _)) => Ok(Self::Https(HttpsEndpoint {
                url: text.trim_end_matches('/').to_owned(),
                token,
                ca,
                cert: variable("SEALTRAIL_SIGNER_CERT").map(PathBuf::from),
                key: variable("SEALTRAIL_SIGNER_KEY").map(PathBuf::from),
            })),
            Some(_) => Err(wrong("name a socket path, `tcp://HOST:PORT` or `https://HOST:PORT`")),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Personal(socket) | Self::Unix(socket) => socket.display().fmt(formatter),
            Self::Tcp { host, .. } => write!(formatter, "tcp://{host}"),
            Self::Https(endpoint) => endpoint.url.fmt(formatter),
        }
    }
}

impl Token {
    pub fn read(&self) -> Result<String, ConfigError> {
        match self {
            Self::Given(token) => Ok(token.clone()),
            Self::InFile(path) => match fs::read_to_string(path) {
                Ok(text) => Ok(text.trim_start_matches('\u{feff}').trim().to_owned()),
                Err(error) => Err(ConfigError::new(path, error)),
            },
        }
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Token")
    }
}

fn system_settings(path: &Path) -> Result<Option<SystemSettings>, ConfigError> {
    let metadata = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        metadata => metadata.map_err(|error| ConfigError::new(path, error))?,
    };
    if !is_protected(&metadata) {
        return Err(ConfigError::new(path, "it must belong to root, and be writable by nobody else"));
    }
    let text = fs::read_to_string(path).map_err(|error| ConfigError::new(path, error))?;
    toml::from_str(&text).map(Some).map_err(|error| ConfigError::new(path, error))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
