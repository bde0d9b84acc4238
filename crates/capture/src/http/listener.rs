//! Listens on loopback, for programs on this machine and no web page.

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, SocketAddr, TcpListener, ToSocketAddrs};
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::{HOST, HeaderValue, ORIGIN};
use hyper::server::conn::http1;
use hyper::{HeaderMap, Request, Uri};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::runtime::{Builder, Runtime};

use super::{Body, Response};

pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
}

#[derive(Debug, thiserror::Error)]
pub enum ListenError {
    #[error("cannot listen on `{address}`: {cause}; `--listen` takes HOST:PORT, and port 0 picks a free one")]
    Failed { address: String, cause: io::Error },
    #[error(
        "`{0}` is not a loopback address, and this listener has no sign-in; listen on 127.0.0.1, behind a proxy that has one"
    )]
    NotLoopback(String),
}

impl Listener {
    /// Takes `HOST:PORT`, or a port alone.
    pub fn bind(address: &str) -> Result<Self, ListenError> {
        Self::bind_where(address, IpAddr::is_loopback)
    }

    /// On any address, for a server whose clients sign in.
    pub fn bind_anywhere(address: &str) -> Result<Self, ListenError> {
        Self::bind_where(address, |_| true)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn is_on_loopback(&self) -> bool {
        self.address.ip().is_loopback()
    }

    fn bind_where(address: &str, is_allowed: fn(&IpAddr) -> bool) -> Result<Self, ListenError> {
        let failed = |cause| ListenError::Failed { address: address.to_owned(), cause };
        let choices: Vec<_> = match address.trim_start_matches(':').parse::<u16>() {
            Ok(port) => vec![SocketAddr::from(([127, 0, 0, 1], port))],
            Err(_) => address.to_socket_addrs().map_err(failed)?.collect(),
        };
        if !choices.iter().all(|choice| is_allowed(&choice.ip())) {
            return Err(ListenError::NotLoopback(address.to_owned()));
        }
        let socket = TcpListener::bind(&*choices).map_err(failed)?;
        Ok(Self { address: socket.local_addr().map_err(failed)?, socket })
    }

    /// `http://HOST:PORT`
    pub fn origin(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Serves until it is dropped. A handler's future is dropped when its client leaves.
    pub async fn serve<F>(self, handler: impl Fn(Request<Body>) -> F + Clone + Send + 'static) -> io::Result<()>
    where
        F: Future<Output = Response> + Send + 'static,
    {
        self.socket.set_nonblocking(true)?;
        let socket = tokio::net::TcpListener::from_std(self.socket)?;
        loop {
            let Ok((stream, _)) = socket.accept().await else {
                // Out of file descriptors, until some connection ends.
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            let _ = stream.set_nodelay(true);
            let handler = handler.clone();
            let service = hyper::service::service_fn(move |request: Request<Incoming>| {
                let response = handler(request.map(|body| body.map_err(io::Error::other).boxed_unsync()));
                async move { Ok::<_, Infallible>(response.await) }
            });
            let mut connection = http1::Builder::new();
            // The timeout also counts idle time, and closing a kept connection races with the next request.
            connection.timer(TokioTimer::new()).header_read_timeout(Duration::from_secs(600));
            tokio::spawn(connection.serve_connection(TokioIo::new(stream), service));
        }
    }
}

/// A runtime in which `block_in_place` works.
pub fn runtime() -> io::Result<Runtime> {
    Builder::new_multi_thread().worker_threads(2).enable_all().build()
}

/// False for a request that a web page caused: it names another origin, or after DNS rebinding another host.
pub fn is_from_this_machine(headers: &HeaderMap) -> bool {
    headers.get_all(HOST).iter().chain(headers.get_all(ORIGIN)).all(names_loopback)
}

fn names_loopback(value: &HeaderValue) -> bool {
    let uri = Uri::try_from(value.as_bytes()).unwrap_or_default();
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_names_pass() {
        let passes = |name| names_loopback(&HeaderValue::from_static(name));
        assert!(["localhost", "127.0.0.1:80", "[::1]:80", "http://localhost:5173"].into_iter().all(passes));
        assert!(!["null", "", "localhost.example", "http://localhost@site.example"].into_iter().any(passes));
    }
}
