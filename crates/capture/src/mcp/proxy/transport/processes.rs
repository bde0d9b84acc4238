//! Presents a stdio server as an HTTP one: a process for each session, and one that all stateless requests share.

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use hyper::header::ACCEPT;
use hyper::{Method, StatusCode};
use parking_lot::Mutex;
use sealtrail_platform::Signal;
use tokio::runtime::Handle;
use tokio::task::block_in_place;

use super::reply::event_stream;
use super::switchboard::{Line, Switchboard};
use crate::http::Response;
use crate::http::sse::{self, Event};
use crate::mcp::http::headers::SESSION;
use crate::mcp::http::{self, Received, refusal};
use crate::mcp::proxy::ProxyError;
use crate::mcp::proxy::call::Loss;
use crate::mcp::wire::{Era, Frame};

/// Clients often leave without ending their session. Past this many, the one that was idle longest ends.
const MOST_SESSIONS: usize = 32;
const LONGEST_IDLE: Duration = Duration::from_hours(1);
/// No session has this id.
const STATELESS: &str = "";

pub struct Processes {
    command: Vec<OsString>,
    runtime: Handle,
    sessions: Mutex<HashMap<String, Arc<Switchboard>>>,
    /// Started with the listener, so that a wrong command is reported at once.
    first: Mutex<Option<Arc<Switchboard>>>,
}

impl Processes {
    pub fn new(command: &[OsString], runtime: &Handle) -> Result<Arc<Self>, ProxyError> {
        let first = Mutex::new(Some(Switchboard::start(command)?));
        Ok(Arc::new(Self { command: command.to_owned(), runtime: runtime.clone(), sessions: Mutex::default(), first }))
    }

    /// A 404 makes the client begin a new session.
    pub fn refuse_unknown_session(&self, request: &Received) -> Option<Response> {
        let id = request.header(SESSION).filter(|id| *id != STATELESS)?;
        self.running(id).is_none().then(unknown_session)
    }

    pub async fn serve(&self, request: &Received) -> Result<Response, Loss> {
        let id = request.header(SESSION).filter(|id| *id != STATELESS);
        match (&request.method, id.map(|id| self.running(id))) {
            (_, Some(None)) => Ok(unknown_session()),
            (&Method::POST, board) => self.post(request, board.flatten()).await,
            (&Method::GET, Some(Some(board))) => Ok(self.stream(board.listen(), None)),
            (&Method::DELETE, Some(Some(_))) => {
                self.sessions.lock().remove(id.unwrap_or_default()).into_iter().for_each(stop);
                Ok(Response::default())
            }
            _ => Ok(http::only_post()),
        }
    }

    pub fn terminate(&self) {
        let boards: Vec<_> =
            self.sessions.lock().drain().map(|(_, board)| board).chain(self.first.lock().take()).collect();
        thread::scope(|scope| {
            boards.iter().for_each(|board| _ = scope.spawn(|| board.child.terminate(Signal::TERMINATE)))
        });
    }

    async fn post(&self, request: &Received, session: Option<Arc<Switchboard>>) -> Result<Response, Loss> {
        let frame = str::from_utf8(&request.body)
            .ok()
            .and_then(Frame::parse)
            .ok_or_else(|| Loss::not_sent("it is not JSON"))?;
        let first = &frame.messages[0];
        // The HTTP side is ours here, and we know no later revision's rules for it.
        if let (Some(id), Err(fault)) = (first.id, Era::check(first)) {
            return Ok(http::answer(first.era(), fault.response(Some(id))));
        }
        let new_id = (session.is_none() && first.is("initialize") && first.era() == Era::Handshake)
            .then(|| sealtrail_protocol::new_id("session"));
        let board = match (session, &new_id) {
            (Some(board), _) => board,
            (None, Some(id)) => block_in_place(|| self.open(id))?,
            (None, None) if first.era() == Era::Stateless && first.id.is_some() => {
                block_in_place(|| self.open(STATELESS))?
            }
            // With no session, nothing tells whose request a notification is about.
            (None, None) if frame.request_ids().is_empty() => return Ok(http::accepted()),
            (None, None) => {
                return Ok(refusal(StatusCode::BAD_REQUEST, "send `initialize` first, then its `Mcp-Session-Id`"));
            }
        };
        let Some(line) = block_in_place(|| board.post(&frame))? else { return Ok(http::accepted()) };
        let accepts_stream = request.header(ACCEPT.as_str()).is_some_and(|accepted| accepted.contains(sse::MEDIA_TYPE));
        let mut response = self.answer(line, first.era(), accepts_stream).await?;
        response
            .headers_mut()
            .extend(new_id.and_then(|id| Some((hyper::header::HeaderName::from_static(SESSION), id.parse().ok()?))));
        Ok(response)
    }

    /// The stateless era puts errors in the status, so there the first message decides between JSON and a stream.
    async fn answer(&self, mut line: Line, era: Era, accepts_stream: bool) -> Result<Response, Loss> {
        if accepts_stream && era == Era::Handshake {
            return Ok(self.stream(line, None));
        }
        loop {
            let message = line.next().await.ok_or_else(|| Loss::unknown("the server ended before it answered"))?;
            if message.is_last {
                return Ok(http::answer(era, message.text));
            } else if accepts_stream {
                return Ok(self.stream(line, Some(message.text)));
            }
        }
    }

    fn stream(&self, mut line: Line, mut first: Option<String>) -> Response {
        let (events, response) = event_stream();
        self.runtime.spawn(async move {
            let relay = async {
                while let Some(text) = match first.take() {
                    None => line.next().await.map(|message| message.text),
                    first => first,
                } {
                    let _ = events.send(Ok(Event::of(text.as_bytes()).0)).await;
                }
            };
            tokio::select! { () = relay => {}, () = events.closed() => {} }
        });
        response
    }

    fn running(&self, id: &str) -> Option<Arc<Switchboard>> {
        self.sessions.lock().get(id).filter(|board| board.is_running()).cloned()
    }

    fn open(&self, id: &str) -> Result<Arc<Switchboard>, Loss> {
        let mut sessions = self.sessions.lock();
        if let Some(board) = sessions.get(id).filter(|board| board.is_running()) {
            return Ok(Arc::clone(board));
        }
        let longest =
            sessions.values().map(|board| board.idle_time()).max().filter(|_| sessions.len() >= MOST_SESSIONS);
        let limit = longest.filter(|time| !time.is_zero()).map_or(LONGEST_IDLE, |time| time.min(LONGEST_IDLE));
        sessions
            .extract_if(|_, board| !board.is_running() || board.idle_time() >= limit)
            .for_each(|(_, board)| stop(board));

        let first = self.first.lock().take().filter(|board| board.is_running());
        let board = first.map_or_else(|| Switchboard::start(&self.command), Ok).map_err(Loss::not_sent)?;
        sessions.insert(id.to_owned(), Arc::clone(&board));
        Ok(board)
    }
}

fn stop(board: Arc<Switchboard>) {
    thread::spawn(move || board.child.stop());
}

fn unknown_session() -> Response {
    refusal(StatusCode::NOT_FOUND, "there is no such session; send `initialize` again")
}
