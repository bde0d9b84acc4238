//! Sends requests to the signer, starting the user's own one if none runs.

mod address;
mod autostart;
mod https;
mod socket;

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sealtrail_evidence::Hash;
use sealtrail_evidence::event::FailModes;
use serde::de::DeserializeOwned;

pub use self::address::{Address, HttpsEndpoint, Token};
use self::https::HttpsLink;
use self::socket::SocketLink;
pub use self::socket::token_proof;
use crate::frame::{self, Envelope, RunKey};
use crate::{ClientError, ErrorCode, Home, Request};

/// How long an answer may take, unless the request itself asks the signer to wait.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const MOST_SENDS: usize = 3;
const MOST_IDLE_LINKS: usize = 32;

/// Cheap to clone, and safe to share: each request in flight has a connection of its own.
#[derive(Clone)]
pub struct Client {
    shared: Arc<Shared>,
    timeout: Duration,
    may_start: bool,
    event: Option<Hash>,
}

struct Shared {
    home: Home,
    address: Address,
    /// Set in system mode, where the user's own settings do not count.
    pinned_fail_modes: Option<FailModes>,
    idle: Mutex<Vec<Link>>,
}

enum Link {
    Socket(SocketLink),
    Https(HttpsLink),
}

impl Client {
    /// The signer that system mode or `$SEALTRAIL_SIGNER` names, else the personal one. Connects on first use.
    pub fn from_env() -> Result<Self, ClientError> {
        let home = Home::from_env()?;
        let (address, pinned_fail_modes) = address::choose(&home)?;
        Ok(Self::build(home, address, pinned_fail_modes))
    }

    pub fn new(home: Home, address: Address) -> Self {
        Self::build(home, address, None)
    }

    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Treats a personal signer that is not running as unreachable.
    pub fn without_starting(self) -> Self {
        Self { may_start: false, ..self }
    }

    /// For an event that may be delivered to several processes: their equal requests take effect once.
    pub fn for_event(self, event: Hash) -> Self {
        Self { event: Some(event), ..self }
    }

    pub fn home(&self) -> &Home {
        &self.shared.home
    }

    pub fn address(&self) -> &Address {
        &self.shared.address
    }

    /// Whether there can be signed records to read. If not, a command that only reads need start no signer.
    pub fn may_have_records(&self) -> bool {
        !matches!(self.address(), Address::Personal(_)) || self.home().signer_dir().exists()
    }

    pub fn call<R: Request>(&self, request: &R) -> Result<R::Reply, ClientError> {
        self.send(None, request)
    }

    pub fn call_in<R: Request>(&self, run: &RunKey, request: &R) -> Result<R::Reply, ClientError> {
        self.send(Some(run.clone()), request)
    }

    pub(crate) fn pinned_fail_modes(&self) -> Option<&FailModes> {
        self.shared.pinned_fail_modes.as_ref()
    }

    /// Best effort: a read-only home must not stop a call that the signer would record.
    pub fn remember_signer(&self) {
        let _ = address::remember(self.home(), self.address());
    }

    fn build(home: Home, address: Address, pinned_fail_modes: Option<FailModes>) -> Self {
        let shared = Shared { home, address, pinned_fail_modes, idle: Mutex::default() };
        Self { shared: Arc::new(shared), timeout: DEFAULT_TIMEOUT, may_start: true, event: None }
    }

    fn send<R: Request>(&self, run: Option<RunKey>, request: &R) -> Result<R::Reply, ClientError> {
        let request_id = match &self.event {
            Some(event) => {
                hex::encode(&Hash::of_parts(&[&event.0, &frame::encode(&Envelope::default(), request)?]).0[..10])
            }
            None => hex::encode(crate::random::<10>()),
        };
        let envelope = Envelope { request_id: Some(request_id), run, counter: None };
        self.send_line(&frame::encode(&envelope, request)?, request.waits())
    }

    /// Sends a request that is already encoded, and that the signer may hold for `waits`.
    ///
    /// Resending is safe: the request id makes the signer repeat its first answer.
    pub fn send_line<T: DeserializeOwned>(&self, line: &[u8], waits: Duration) -> Result<T, ClientError> {
        let deadline = Instant::now() + self.timeout + waits;
        let mut sends = 0;
        loop {
            sends += 1;
            let may_resend = sends < MOST_SENDS && Instant::now() < deadline;
            let mut link = self.link(deadline)?;
            let answer = match link.exchange(line, deadline) {
                Ok(answer) => answer,
                Err(error) if may_resend && !is_timeout(&error) => {
                    // The others went to the same process, so they are dead too.
                    self.shared.idle.lock().clear();
                    continue;
                }
                Err(error) => return Err(self.unreachable(error)),
            };
            let reply = frame::decode_reply(&answer);
            match reply.map_err(|error| {
                ClientError::Setup(format!(
                    "`{}` does not answer as a Sealtrail signer of this version: {error}",
                    self.address()
                ))
            })? {
                Err(refusal)
                    if may_resend && matches!(refusal.code, ErrorCode::Unavailable | ErrorCode::QuotaExceeded) =>
                {
                    let Some(pause) = refusal.retry_after_ms else { return Err(refusal.into()) };
                    std::thread::sleep(Duration::from_millis(pause.min(1000)));
                }
                reply => {
                    self.keep(link);
                    return Ok(reply?);
                }
            }
        }
    }

    fn link(&self, deadline: Instant) -> Result<Link, ClientError> {
        if let Some(link) = self.shared.idle.lock().pop() {
            return Ok(link);
        }
        let link = match self.address() {
            Address::Personal(socket) if self.may_start => autostart::connect(self.home(), socket, deadline),
            Address::Personal(socket) => SocketLink::personal(socket),
            Address::Unix(socket) => SocketLink::unix(socket),
            Address::Tcp { host, token } => SocketLink::tcp(host, &token.read()?, deadline),
            Address::Https(endpoint) => return HttpsLink::new(endpoint).map(Link::Https),
        };
        link.map(Link::Socket).map_err(|error| self.unreachable(error))
    }

    fn keep(&self, link: Link) {
        let mut idle = self.shared.idle.lock();
        if idle.len() < MOST_IDLE_LINKS {
            idle.push(link);
        }
    }

    fn unreachable(&self, error: io::Error) -> ClientError {
        let cause = if is_timeout(&error) { "it did not answer in time".to_owned() } else { error.to_string() };
        match error.kind() {
            // Somebody answered, but not the signer that we trust. No fail mode may open that.
            io::ErrorKind::InvalidData => {
                ClientError::Setup(format!("cannot use the signer at `{}`: {cause}", self.address()))
            }
            _ => ClientError::Unreachable { address: self.address().to_string(), cause },
        }
    }
}

impl Link {
    fn exchange(&mut self, line: &[u8], deadline: Instant) -> io::Result<Vec<u8>> {
        match self {
            Self::Socket(link) => link.exchange(line, deadline),
            Self::Https(link) => link.exchange(line, deadline),
        }
    }
}

fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock)
}

fn time_left(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(1))
}
