//! Sorts what one stdio server says onto the HTTP responses that are open.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ffi::OsString;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::child::Child;
use crate::mcp::proxy::ProxyError;
use crate::mcp::proxy::call::Loss;
use crate::mcp::wire::{Era, Frame, Id, Message, meta, splice};

/// How many messages wait for a session to open a stream.
const LONGEST_BACKLOG: usize = 256;

pub struct Switchboard {
    pub child: Arc<Child>,
    state: Mutex<State>,
}

/// The messages for one HTTP response. Dropping it cancels a stateless request.
pub struct Line {
    board: Arc<Switchboard>,
    messages: mpsc::Receiver<Routed>,
    cancels: Option<Id>,
}

pub struct Routed {
    pub text: String,
    pub is_last: bool,
}

struct State {
    /// Oldest first.
    plugs: Vec<Plug>,
    backlog: VecDeque<String>,
    last_used: Instant,
    is_running: bool,
}

/// The other end of a [`Line`]. One without requests is a session's GET stream.
struct Plug {
    sender: mpsc::Sender<Routed>,
    era: Era,
    requests: Vec<Alias>,
    tokens: Vec<Alias>,
}

/// Stateless clients share the process, so where their ids collide the server is given another.
struct Alias {
    for_server: Id,
    for_client: Id,
}

impl Switchboard {
    pub fn start(command: &[OsString]) -> Result<Arc<Self>, ProxyError> {
        let (child, mut output) = Child::start(command)?;
        let state = State { plugs: Vec::new(), backlog: VecDeque::new(), last_used: Instant::now(), is_running: true };
        let board = Arc::new(Self { child, state: Mutex::new(state) });
        let reader = Arc::clone(&board);
        thread::spawn(move || {
            while let Ok(Some(line)) = output.read() {
                reader.route(&String::from_utf8_lossy(line));
            }
            let mut state = reader.state.lock();
            (state.plugs, state.is_running) = (Vec::new(), false);
            drop(state);
            reader.child.stop()
        });
        Ok(board)
    }

    pub fn is_running(&self) -> bool {
        self.state.lock().is_running
    }

    /// Zero while a response is open.
    pub fn idle_time(&self) -> Duration {
        let state = self.state.lock();
        if state.plugs.iter().all(|plug| plug.sender.is_closed()) { state.last_used.elapsed() } else { Duration::ZERO }
    }

    /// Sends a frame. There is a line only if it holds a request.
    pub fn post(self: &Arc<Self>, frame: &Frame) -> Result<Option<Line>, Loss> {
        let (mut text, era) = (Cow::Borrowed(frame.text), frame.single().map_or(Era::Handshake, Message::era));
        let mut state = self.state.lock();
        for id in frame.messages.iter().filter_map(Message::cancels) {
            state.plugs.retain(|plug| !matches!(&plug.requests[..], [only] if only.for_server == id));
        }
        let alias = |id: Id, in_use: fn(&Plug) -> &[Alias]| {
            let collides = era == Era::Stateless && state.plugs.iter().any(|plug| find(in_use(plug), &id).is_some());
            Alias { for_server: if collides { Id::fresh() } else { id.clone() }, for_client: id }
        };
        let requests: Vec<_> = frame.request_ids().into_iter().map(|id| alias(id, |plug| &plug.requests)).collect();
        let tokens = frame.messages.iter().filter_map(|message| message.meta.get("progressToken"));
        let tokens: Vec<_> = tokens.map(|token| alias(Id::of(token), |plug| &plug.tokens)).collect();
        text = respell(text, requests.first(), |message| message.id, |alias| &alias.for_server);
        text = respell(text, tokens.first(), |message| message.meta.get("progressToken"), |alias| &alias.for_server);

        let line = (!requests.is_empty()).then(|| self.plug_in(&mut state, era, requests, tokens));
        drop(state);
        self.child.send(&text).map(|()| line)
    }

    /// The stream for what belongs to no request.
    pub fn listen(self: &Arc<Self>) -> Line {
        self.plug_in(&mut self.state.lock(), Era::Handshake, Vec::new(), Vec::new())
    }

    fn plug_in(self: &Arc<Self>, state: &mut State, era: Era, requests: Vec<Alias>, tokens: Vec<Alias>) -> Line {
        let (sender, messages) = mpsc::channel(LONGEST_BACKLOG + 1);
        for text in state.backlog.drain(..).filter(|_| era == Era::Handshake) {
            let _ = sender.try_send(Routed { text, is_last: false });
        }
        let cancels = requests.first().filter(|_| era == Era::Stateless).map(|request| request.for_server.clone());
        // An abandoned stateless request keeps its id for a while, or its late response would go to the id's next user.
        let is_abandoned = |plug: &Plug| plug.sender.is_closed();
        let mut excess = state.plugs.iter().filter(|plug| is_abandoned(plug)).count().saturating_sub(LONGEST_BACKLOG);
        state.plugs.retain(|plug| {
            !is_abandoned(plug)
                || plug.era == Era::Stateless && excess.checked_sub(1).map(|left| excess = left).is_none()
        });
        state.plugs.extend(state.is_running.then_some(Plug { sender, era, requests, tokens }));
        state.last_used = Instant::now();
        Line { board: Arc::clone(self), messages, cancels }
    }

    /// Lines that are no messages, such as a banner, have no place in HTTP.
    fn route(&self, line: &str) {
        let Some(frame) = Frame::parse(line) else { return };
        let mut state = self.state.lock();
        let Some(index) = state.addressee(&frame.messages[0]) else {
            if frame.messages[0].method.is_some() && state.backlog.len() < LONGEST_BACKLOG {
                state.backlog.push_back(frame.text.to_owned());
            }
            return;
        };
        let plug = &mut state.plugs[index];
        let text = plug.for_client(frame.text);
        let answered: Vec<_> = frame.messages.iter().filter_map(Message::answers).collect();
        plug.requests.retain(|request| !answered.contains(&request.for_server));
        let is_last = !answered.is_empty() && plug.requests.is_empty();
        let sender = if is_last { state.plugs.remove(index).sender } else { plug.sender.clone() };
        state.last_used = Instant::now();
        drop(state);
        let _ = sender.blocking_send(Routed { text, is_last });
    }
}

impl State {
    fn addressee(&self, message: &Message) -> Option<usize> {
        let with = |id: Id, aliases: fn(&Plug) -> &[Alias]| {
            self.plugs.iter().position(|plug| find(aliases(plug), &id).is_some())
        };
        if let Some(id) = message.answers().or(message.meta.get(meta::SUBSCRIPTION).map(Id::of)) {
            return with(id, |plug| &plug.requests);
        }
        if let Some(index) =
            message.params.get("progressToken").and_then(|token| with(Id::of(token), |plug| &plug.tokens))
        {
            return Some(index);
        }
        // Stdio does not say which request the rest belongs to. On a request's stream it arrives before that result.
        let open = || self.plugs.iter().enumerate().filter(|(_, plug)| !plug.sender.is_closed());
        let (index, newest) = open().rfind(|(_, plug)| !plug.requests.is_empty()).or_else(|| open().next_back())?;
        // Among several stateless clients, a guess could show it to the wrong one.
        (newest.era == Era::Handshake || open().count() == 1).then_some(index)
    }
}

impl Plug {
    fn for_client(&self, text: &str) -> String {
        let (request, token) = (self.requests.first(), self.tokens.first());
        let text = respell(
            text.into(),
            request,
            |message| message.id.filter(|_| message.method.is_none()),
            |alias| &alias.for_client,
        );
        let text = respell(text, request, |message| message.meta.get(meta::SUBSCRIPTION), |alias| &alias.for_client);
        respell(text, token, |message| message.params.get("progressToken"), |alias| &alias.for_client).into_owned()
    }
}

impl Line {
    pub async fn next(&mut self) -> Option<Routed> {
        let message = self.messages.recv().await;
        self.cancels.take_if(|_| message.as_ref().is_none_or(|message| message.is_last));
        message
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        if let Some(id) = self.cancels.take() {
            let notice = format!(
                r#"{{"jsonrpc":"2.0","method":"notifications/cancelled","params":{{"requestId":{}}}}}"#,
                id.json()
            );
            let child = Arc::clone(&self.board.child);
            thread::spawn(move || child.send(&notice));
        }
    }
}

fn find<'a>(aliases: &'a [Alias], id: &Id) -> Option<&'a Alias> {
    aliases.iter().find(|alias| alias.for_server == *id)
}

/// The message with one side's spelling of an alias in the member that `locate` finds.
fn respell<'a>(
    text: Cow<'a, str>,
    alias: Option<&Alias>,
    locate: impl for<'m> Fn(&Message<'m>) -> Option<&'m serde_json::value::RawValue>,
    side: fn(&Alias) -> &Id,
) -> Cow<'a, str> {
    let alias = alias.filter(|alias| alias.for_server != alias.for_client);
    let respelled =
        alias.and_then(|alias| Some(splice(&text, locate(&Message::parse(&text)?)?.get(), side(alias).json())));
    respelled.map_or(text, Cow::Owned)
}
