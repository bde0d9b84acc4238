//! The clients' side when they speak HTTP: the listener, its sessions, and the server behind it.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Weak};

use hyper::header::HeaderValue;
use hyper::{Request, StatusCode};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::endpoint::Endpoint;
use super::exchange::Exchange;
use super::processes::Processes;
use super::reply::Reply;
use super::{Exit, on_signal};
use crate::http::{self, Body, Listener, Response};
use crate::mcp::http::headers::SESSION;
use crate::mcp::http::{Received, refusal, url};
use crate::mcp::proxy::call::Loss;
use crate::mcp::proxy::session::Session;
use crate::mcp::proxy::{Proxy, ProxyError, Target};

pub struct Front {
    proxy: Arc<Proxy>,
    backend: Backend,
    sessions: Mutex<Sessions>,
}

enum Backend {
    Http(Box<Endpoint>),
    Stdio(Arc<Processes>),
}

/// The server says which sessions exist. We keep one only while something is in flight in it.
#[derive(Default)]
struct Sessions {
    named: HashMap<HeaderValue, Arc<Session>>,
    /// Without a session id, each request is a conversation of its own, since clients' request ids collide.
    unnamed: Vec<Weak<Session>>,
}

pub fn serve(
    proxy: &Arc<Proxy>,
    socket: Listener,
    ready: impl FnOnce(&str) -> io::Result<()>,
) -> Result<Exit, ProxyError> {
    let (runtime, (signalled, signal)) = (http::runtime()?, oneshot::channel());
    on_signal(move |signal| _ = signalled.send(signal))?;
    let backend = match &proxy.target {
        Target::Url { url, headers } => Backend::Http(Box::new(Endpoint::new(url, headers)?)),
        Target::Command(command) => Backend::Stdio(Processes::new(command, runtime.handle())?),
    };
    let front = Arc::new(Front { proxy: Arc::clone(proxy), backend, sessions: Mutex::default() });
    ready(&url(&socket))?;

    let serving = Arc::clone(&front);
    let exit = runtime.block_on(async {
        tokio::select! {
            failed = runtime.spawn(socket.serve(move |request| Arc::clone(&serving).handle(request))) => {
                failed.map_err(io::Error::other)?.map(|()| Exit::Code(1))
            }
            signal = signal => Ok(signal.map_or(Exit::Code(1), Exit::Signal)),
        }
    });
    front.close();
    runtime.shutdown_background();
    Ok(exit?)
}

impl Front {
    pub async fn send(&self, request: Received) -> Result<Response, Loss> {
        match &self.backend {
            Backend::Http(endpoint) => endpoint.send(request.method, request.headers, request.body).await,
            Backend::Stdio(processes) => processes.serve(&request).await,
        }
    }

    /// The exchange is a task of its own, so that a call is still recorded when its client has left.
    async fn handle(self: Arc<Self>, request: Request<Body>) -> Response {
        let received = match Received::read(request).await {
            Ok(received) => received,
            Err(refusal) => return *refusal,
        };
        if let Backend::Stdio(processes) = &self.backend
            && let Some(refusal) = processes.refuse_unknown_session(&received)
        {
            return refusal;
        }
        let (sender, response) = oneshot::channel();
        let session = self.session(received.headers.get(SESSION));
        tokio::spawn(Exchange::new(self, session, Reply::Unstarted(sender)).run(received));
        response.await.unwrap_or_else(|_| refusal(StatusCode::INTERNAL_SERVER_ERROR, "the proxy failed"))
    }

    fn session(&self, id: Option<&HeaderValue>) -> Arc<Session> {
        let mut sessions = self.sessions.lock();
        if let Some(session) = id.and_then(|id| sessions.named.get(id)) {
            return Arc::clone(session);
        }
        sessions.named.retain(|_, session| Arc::strong_count(session) > 1 || !session.is_empty());
        sessions.unnamed.retain(|session| session.strong_count() > 0);
        let session = Session::new(&self.proxy);
        match id {
            Some(id) => _ = sessions.named.insert(id.clone(), Arc::clone(&session)),
            None => sessions.unnamed.push(Arc::downgrade(&session)),
        }
        session
    }

    fn close(&self) {
        let Sessions { named, unnamed } = std::mem::take(&mut *self.sessions.lock());
        for session in named.into_values().chain(unnamed.iter().filter_map(Weak::upgrade)) {
            session.end(&Loss::unknown("the proxy ended before the server answered"));
        }
        self.proxy.close();
        if let Backend::Stdio(processes) = &self.backend {
            processes.terminate();
        }
    }
}
