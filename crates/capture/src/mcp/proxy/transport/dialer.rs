//! A stdio client in front of an HTTP server. The session, headers and streams that the client knows nothing of are kept here.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use bytes::Bytes;
use hyper::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use hyper::{HeaderMap, Method, StatusCode};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::task::{AbortHandle, block_in_place};
use tokio::time::{sleep, timeout};

use super::endpoint::Endpoint;
use super::stdio::{Client, Send};
use super::{Exit, on_signal};
use crate::http::sse::{self, Events};
use crate::http::{self, Response, read_body};
use crate::mcp::http::JSON;
use crate::mcp::http::headers::{self, LAST_EVENT, SESSION, VERSION};
use crate::mcp::proxy::call::Loss;
use crate::mcp::proxy::{Proxy, ProxyError, session};
use crate::mcp::wire::{Era, Frame, Id, Message, as_line};

const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
/// How long a message that gets no response may keep later ones waiting.
const TURN: Duration = Duration::from_secs(5);

struct Dialer {
    client: Arc<Client>,
    endpoint: Endpoint,
    runtime: Handle,
    state: Mutex<State>,
    /// Held while an expired session is replaced.
    renewal: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    /// The client's `initialize`, to begin again with.
    greeting: Option<Bytes>,
    /// The session's id and revision.
    headers: HeaderMap,
    /// Requests in flight. In the stateless era, closing the stream is what cancels one.
    streams: HashMap<Id, (Era, AbortHandle)>,
}

/// Where a stream of events broke off.
struct Position {
    last_event: Option<HeaderValue>,
    pause: Duration,
}

pub fn relay(proxy: &Arc<Proxy>, endpoint: Endpoint) -> Result<Exit, ProxyError> {
    let (client, runtime, (ended, end)) = (Client::new(proxy)?, http::runtime()?, mpsc::channel());
    let signalled = ended.clone();
    on_signal(move |signal| _ = signalled.send(Exit::Signal(signal)))?;
    let (state, renewal) = Default::default();
    let dialer =
        Arc::new(Dialer { client: Arc::clone(&client), endpoint, runtime: runtime.handle().clone(), state, renewal });

    let (sender, reader) = (Arc::clone(&dialer), Arc::clone(&client));
    thread::spawn(move || {
        reader.read_input(&(Arc::new(move |text: &str| sender.send(text)) as Send), true);
        reader.await_last_answers();
        ended.send(Exit::Code(0))
    });
    let exit = end.recv().unwrap_or(Exit::Code(1));
    client.end(&Loss::unknown("the proxy ended before the server answered"));
    runtime.block_on(dialer.end_session());
    runtime.shutdown_background();
    Ok(exit)
}

impl Dialer {
    /// Requests run side by side. Other messages and `initialize` go first, since what follows depends on them.
    fn send(self: &Arc<Self>, text: &str) {
        let Some(frame) = Frame::parse(text) else { return };
        let (first, ids, body) = (&frame.messages[0], frame.request_ids(), Bytes::from(text.to_owned()));
        if first.cancels().is_some_and(|id| self.close_stream(id)) {
            return;
        }
        let is_greeting = first.is("initialize");
        if is_greeting {
            *self.state.lock() = State { greeting: Some(body.clone()), ..State::default() };
        }
        let (dialer, mirrored, awaited) = (Arc::clone(self), self.mirror(first), ids.clone());
        let mut state = self.state.lock();
        let task = self.runtime.spawn(async move { dialer.post(mirrored, body, &awaited).await });
        state.streams.extend(ids.iter().map(|id| (id.clone(), (first.era(), task.abort_handle()))));
        drop(state);
        if is_greeting {
            let _ = self.runtime.block_on(task);
        } else if ids.is_empty() {
            let _ = self.runtime.block_on(async { timeout(TURN, task).await });
        }
        if first.is("notifications/initialized") {
            self.runtime.spawn(Arc::clone(self).listen());
        }
    }

    fn close_stream(&self, id: Id) -> bool {
        let Some((Era::Stateless, stream)) = self.state.lock().streams.remove(&id) else { return false };
        stream.abort();
        self.client.lose(&[id], &session::cancelled());
        true
    }

    fn mirror(&self, message: &Message) -> Option<HeaderMap> {
        let name = message.params.string("name").filter(|_| message.is_tool_call());
        let tool = name.and_then(|name| self.client.session.proxy().catalog.lock().tool(&name)).unwrap_or_default();
        (message.era() == Era::Stateless).then(|| headers::mirror(message, &tool.header_params))
    }

    async fn post(self: Arc<Self>, mirrored: Option<HeaderMap>, body: Bytes, ids: &[Id]) {
        let headers = mirrored.unwrap_or_else(|| self.session_headers());
        let mut sent = self.request(Method::POST, headers.clone(), body.clone()).await;
        // A 404 proves that the request was not served, so it is safe to send again.
        let is_expired = sent.as_ref().is_ok_and(|response| response.status() == StatusCode::NOT_FOUND);
        if is_expired
            && let Some(expired) = headers.get(SESSION)
            && self.renew(expired).await.is_some()
        {
            sent = self.request(Method::POST, self.session_headers(), body).await;
        }
        let loss = match sent {
            Ok(response) => self.read_answers(response, ids).await,
            Err(loss) => loss,
        };
        self.state.lock().streams.retain(|id, _| !ids.contains(id));
        block_in_place(|| self.client.lose(ids, &loss));
    }

    /// Returns why any of these requests are still without a response.
    async fn read_answers(&self, response: Response, ids: &[Id]) -> Loss {
        let loss = Loss::after(response.status(), response.headers());
        self.note_session(response.headers());
        if !sse::is_stream(response.headers()) {
            let body = read_body(response.into_body(), usize::MAX).await.unwrap_or_default();
            // An error page is no message, and neither is an error without our id.
            let frame = str::from_utf8(&body).ok().and_then(Frame::parse);
            if frame.is_some_and(|frame| frame.messages.iter().any(|message| message.answers().is_some())) {
                self.deliver(&body);
            }
            return loss;
        }
        let mut position = Position::default();
        self.read_events(response, &mut position).await;
        while position.last_event.is_some() && self.client.session.awaits_any(ids) {
            sleep(position.pause).await;
            let Some(resumed) = self.open_stream(self.session_headers(), &position).await else { break };
            self.read_events(resumed, &mut position).await;
        }
        loss
    }

    /// Keeps the stream open on which the server speaks unasked, for as long as the session lasts.
    async fn listen(self: Arc<Self>) {
        let (headers, mut position) = (self.session_headers(), Position::default());
        while let Some(response) = self.open_stream(headers.clone(), &position).await {
            self.read_events(response, &mut position).await;
            sleep(position.pause).await;
        }
    }

    async fn open_stream(&self, mut headers: HeaderMap, position: &Position) -> Option<Response> {
        if let Some(id) = &position.last_event {
            headers.insert(LAST_EVENT, id.clone());
        }
        let response = self.request(Method::GET, headers, Bytes::new()).await.ok()?;
        (response.status().is_success() && sse::is_stream(response.headers())).then_some(response)
    }

    async fn read_events(&self, response: Response, position: &mut Position) {
        let mut events = Events::new(response.into_body());
        while let Ok(Some(event)) = events.next().await {
            position.last_event = event.field("id").and_then(|id| id.parse().ok()).or(position.last_event.take());
            position.pause =
                event.field("retry").and_then(|ms| ms.parse().ok()).map_or(position.pause, Duration::from_millis);
            if event.field("event").is_none_or(|kind| kind == "message") && !event.data().trim_ascii().is_empty() {
                self.deliver(&event.data());
            }
        }
    }

    fn deliver(&self, frame: &[u8]) {
        self.note_revision(frame);
        block_in_place(|| self.client.deliver(as_line(frame).trim_ascii_end()));
    }

    /// A stdio client cannot reconnect, so we begin a new session for it.
    async fn renew(self: &Arc<Self>, expired: &HeaderValue) -> Option<()> {
        let _alone = self.renewal.lock().await;
        if self.session_headers().get(SESSION) != Some(expired) {
            return Some(());
        }
        let greeting = self.state.lock().greeting.clone()?;
        let (head, body) = self.request(Method::POST, HeaderMap::new(), greeting).await.ok()?.into_parts();
        read_body(body, usize::MAX).await.ok().filter(|_| head.status.is_success())?;
        self.note_session(&head.headers);
        self.request(Method::POST, self.session_headers(), INITIALIZED.into()).await.ok()?;
        self.runtime.spawn(Arc::clone(self).listen());
        Some(())
    }

    async fn end_session(&self) {
        let headers = self.session_headers();
        if headers.contains_key(SESSION) {
            let _ = timeout(Duration::from_secs(1), self.request(Method::DELETE, headers, Bytes::new())).await;
        }
    }

    async fn request(&self, method: Method, mut headers: HeaderMap, body: Bytes) -> Result<Response, Loss> {
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        if method == Method::POST {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        }
        self.endpoint.send(method, headers, body).await
    }

    fn session_headers(&self) -> HeaderMap {
        self.state.lock().headers.clone()
    }

    fn note_session(&self, response: &HeaderMap) {
        if let Some(id) = response.get(SESSION) {
            self.state.lock().headers.insert(SESSION, id.clone());
        }
    }

    fn note_revision(&self, frame: &[u8]) {
        let mut state = self.state.lock();
        let revision = || {
            Message::parse(str::from_utf8(frame).ok()?)?
                .object
                .object("result")?
                .string("protocolVersion")?
                .parse()
                .ok()
        };
        if state.greeting.is_some()
            && !state.headers.contains_key(VERSION)
            && let Some(revision) = revision()
        {
            state.headers.insert(VERSION, revision);
        }
    }
}

impl Default for Position {
    fn default() -> Self {
        Self { last_event: None, pause: Duration::from_secs(1) }
    }
}
