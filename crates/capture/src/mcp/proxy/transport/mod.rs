//! Moves messages between the client, a session and the server. Either side may speak stdio or streamable HTTP.

mod child;
mod dialer;
mod endpoint;
mod exchange;
mod listener;
mod processes;
mod reply;
mod stdio;
mod switchboard;

use std::io;
use std::process::ExitStatus;
use std::sync::Arc;

use sealtrail_platform::{Signal, process};

pub use self::endpoint::Header;
use super::{Proxy, ProxyError, Target};
use crate::http::Listener;

/// How the process is to end: as the server did, or by the signal that it got.
#[derive(Clone, Copy, Debug)]
pub enum Exit {
    Code(u8),
    Signal(Signal),
}

impl Proxy {
    /// Serves the client on stdin and stdout, until it or the server leaves.
    pub fn serve_stdio(self: &Arc<Self>) -> Result<Exit, ProxyError> {
        match &self.target {
            Target::Command(command) => stdio::relay_to_child(self, command),
            Target::Url { url, headers } => dialer::relay(self, endpoint::Endpoint::new(url, headers)?),
        }
    }

    /// Serves any number of clients until a signal comes. `ready` gets their URL.
    pub fn serve_http(
        self: &Arc<Self>,
        socket: Listener,
        ready: impl FnOnce(&str) -> io::Result<()>,
    ) -> Result<Exit, ProxyError> {
        listener::serve(self, socket, ready)
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        process::fatal_signal(status).map_or_else(|| Self::Code(status.code().unwrap_or(1) as u8), Self::Signal)
    }
}

/// Catches the signals that would end the process, so that the server and the run end first.
fn on_signal(handle: impl FnOnce(Signal) + Send + 'static) -> io::Result<()> {
    let mut unused = Some(handle);
    let first_only = move |signal| _ = unused.take().map(|handle| handle(signal));
    process::on_signals(&[Signal::HANG_UP, Signal::INTERRUPT, Signal::QUIT, Signal::TERMINATE], first_only)
}
