//! The LLM gateway: relays a provider's API unchanged, and has each exchange signed.

mod access;
mod api;
mod config;
mod encoding;
mod exchange;
mod prices;
mod provider;
mod refusal;
mod relay;
mod runs;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use hyper::Request;
use sealtrail_platform::system::allow_many_connections;
use sealtrail_platform::{Signal, process};
use sealtrail_protocol::Client;
use tokio::sync::{Semaphore, watch};

use self::access::Access;
pub use self::config::{Config, SetupError};
use self::prices::Prices;
use self::provider::Providers;
use self::runs::Runs;
use crate::http::{self, Body, ListenError, Listener, Response};

/// Each takes a thread and a connection. The signer commits those that wait together.
const SIGNER_CALLS_AT_ONCE: usize = 32;
/// After a signal, first for open exchanges to finish, then for the rest to be recorded as broken off.
const GRACE: Duration = Duration::from_secs(3);

pub struct Gateway {
    providers: Providers,
    access: Access,
    runs: Runs,
    prices: Prices,
    longest_stall: Duration,
    signer_calls: Semaphore,
    /// Each open exchange holds a receiver.
    stopping: watch::Sender<bool>,
    warn: fn(String),
}

impl Gateway {
    pub fn new(config: Config, client: Client, warn: fn(String)) -> Result<Self, SetupError> {
        Ok(Self {
            providers: Providers::new(&config, client.home())?,
            access: Access::new(&config.clients, client.home())?,
            longest_stall: Duration::from_secs(config.stall_seconds.get().into()),
            prices: Prices::new(config.prices)?,
            runs: Runs::new(client),
            signer_calls: Semaphore::new(SIGNER_CALLS_AT_ONCE),
            stopping: watch::Sender::new(false),
            warn,
        })
    }

    /// Beyond loopback only where clients need a token.
    pub fn listen(&self, address: &str) -> Result<Listener, SetupError> {
        let bind = if self.access.is_by_token() { Listener::bind_anywhere } else { Listener::bind };
        let listener = bind(address).map_err(|error| match error {
            ListenError::NotLoopback(address) => SetupError::UnguardedAddress(address),
            error => SetupError::Listen(error),
        })?;
        if !listener.is_on_loopback() {
            (self.warn)("the gateway speaks plain HTTP; on a network that others can read, put TLS before it".into());
        }
        Ok(listener)
    }

    /// What to set in a client's environment, for each configured provider.
    pub fn base_urls(&self, origin: &str) -> Vec<String> {
        self.providers.configured().map(|provider| provider.base_url_setting(origin)).collect()
    }

    /// Serves until SIGINT or SIGTERM.
    pub fn serve(self, listener: Listener, ready: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        allow_many_connections();
        let (gateway, runtime) = (Arc::new(self), http::runtime()?);
        runtime.block_on(async {
            let (stop, mut stopped) = tokio::sync::mpsc::unbounded_channel();
            process::on_signals(&[Signal::INTERRUPT, Signal::TERMINATE], move |signal| _ = stop.send(signal))?;
            ready()?;
            let serving = Arc::clone(&gateway);
            tokio::select! {
                ended = listener.serve(move |request| Arc::clone(&serving).answer(request)) => ended?,
                _ = stopped.recv() => {}
            }
            gateway.end_exchanges().await;
            io::Result::Ok(())
        })?;
        runtime.shutdown_background();
        if let Err(error) = gateway.runs.close() {
            (gateway.warn)(format!("the gateway's run stays open until it has been idle: {error}"));
        }
        Ok(())
    }

    async fn answer(self: Arc<Self>, request: Request<Body>) -> Response {
        let provider = self.providers.meant_by(&request);
        relay::relay(self, provider, request).await.unwrap_or_else(|refusal| refusal.in_shape_of(provider))
    }

    /// Runs work that waits for the signer, off the threads that relay.
    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Option<T> {
        let (_turn, gateway) = (self.signer_calls.acquire().await, Arc::clone(self));
        tokio::task::spawn_blocking(move || work(&gateway)).await.ok()
    }

    async fn end_exchanges(&self) {
        let _ = tokio::time::timeout(GRACE, self.stopping.closed()).await;
        self.stopping.send_replace(true);
        let _ = tokio::time::timeout(GRACE, self.stopping.closed()).await;
    }
}
