//! `sealtrail wrap`: relays MCP between any client and any server, and stands between each tool call and its effect.
//!
//! `transport` moves bytes. A `session` says what becomes of each message, and matches responses to requests.
//! A `call` is decided, logged and recorded. Neither of those two knows the transport.

mod call;
mod catalog;
mod listing;
mod name;
mod session;
mod settings;
mod transport;

use std::ffi::OsString;
use std::io;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sealtrail_evidence::event::{Artifacts, Source};
use sealtrail_protocol::messages::RegisterRun;
use sealtrail_protocol::{Client, ClientError, ConfigError, Run};
use sealtrail_trail::{Logs, Reader};

use self::call::Parked;
pub use self::call::{Ending, TrailContext, of_error, of_success};
use self::catalog::Catalog;
pub use self::settings::OnceRule;
use self::settings::Settings;
pub use self::settings::ToolSettings;
pub use self::transport::{Exit, Header};
use super::server::{OpenError, TrailTools, open_writer};
use crate::http::UpstreamError;

/// The server behind the proxy.
pub enum Target {
    /// A program and its arguments.
    Command(Vec<OsString>),
    Url {
        url: String,
        headers: Vec<Header>,
    },
}

pub struct Options {
    /// The default is made from the target.
    pub name: Option<String>,
    pub trail: Option<PathBuf>,
    pub rotate_bytes: Option<NonZeroU64>,
    pub no_trail_tools: bool,
    pub once: Vec<OnceRule>,
    /// How long a call waits for a person before the model is told to call again.
    pub hold: Duration,
    pub artifacts: Artifacts,
    /// Told of failures that must not change a call's result.
    pub warn: fn(&str),
}

/// What all sessions of one process share. One process is one run.
pub struct Proxy {
    name: String,
    target: Target,
    settings: Settings,
    hold: Duration,
    warn: fn(&str),
    run: Run,
    /// From the environment, for entries that name none.
    trace_id: Option<String>,
    trail: TrailTools,
    /// Every log of this user, since a source's items are posted by other servers.
    all_logs: Reader,
    catalog: Mutex<Catalog>,
    parked: Mutex<Parked>,
}

#[derive(Debug, thiserror::Error)]
pub enum ProxyError {
    #[error("`--name` takes 1 to 100 characters, none of them a control character")]
    Name,
    #[error("`{}` is a folder; the TRAIL log must be a file, such as `trail.jsonl` in it", .0.display())]
    LogIsFolder(PathBuf),
    #[error("cannot start `{program}`: {cause}")]
    Start { program: String, cause: String },
    #[error(transparent)]
    Signer(#[from] ClientError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Trail(#[from] OpenError),
    #[error(transparent)]
    Upstream(#[from] UpstreamError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Proxy {
    /// Reads the settings. It starts no signer and writes no file: some clients start a server only to probe it.
    pub fn new(target: Target, options: Options) -> Result<Arc<Self>, ProxyError> {
        let name = options.name.unwrap_or_else(|| name::of(&target));
        if !is_name(&name) {
            return Err(ProxyError::Name);
        }
        let client = Client::from_env()?;
        let home = client.home().clone();
        let mut settings = Settings::read(&home, &name)?;
        settings.once.extend(options.once);
        settings.trail_tools &= !options.no_trail_tools;

        let writer = open_writer(&home, &name, options.trail, options.rotate_bytes)?;
        if writer.path().is_dir() {
            return Err(ProxyError::LogIsFolder(writer.path().into()));
        }
        let all_logs =
            Reader::new(Logs::usual(home.root()).and(Logs::file(writer.path()))).with_index(home.cache_dir());
        let own_log = Logs::file(writer.path());
        let run = RegisterRun { artifacts: options.artifacts, ..RegisterRun::new(&name, Source::Proxy) };
        let run = sealtrail_story::context::from_env(run);
        Ok(Arc::new(Self {
            name,
            target,
            settings,
            hold: options.hold,
            warn: options.warn,
            trace_id: run.trace_id.clone(),
            run: Run::new(client, run),
            trail: TrailTools::new(&home, writer, own_log),
            all_logs,
            catalog: Mutex::default(),
            parked: Mutex::default(),
        }))
    }

    /// Ends the run. Calls that still wait for input or for a task are recorded as they stand.
    fn close(&self) {
        let parked = std::mem::take(&mut *self.parked.lock());
        parked.abandon(self);
        self.note("cannot close the run", self.run.close());
    }

    fn note<T>(&self, what: &str, result: Result<T, impl std::fmt::Display>) -> Option<T> {
        result.map_err(|error| (self.warn)(&format!("sealtrail {what}: {error}"))).ok()
    }
}

pub(crate) fn is_name(name: &str) -> bool {
    (1..=100).contains(&name.chars().count()) && !name.contains(char::is_control)
}
