//! One HTTP request on its way through a session to the server, and the response on its way back.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use hyper::header::CONTENT_TYPE;
use hyper::http::response::Parts;
use hyper::{HeaderMap, Method, StatusCode};
use tokio::sync::mpsc;
use tokio::task::{block_in_place, spawn_blocking};

use super::listener::Front;
use super::reply::Reply;
use crate::http::sse::{self, Event, Events};
use crate::http::{Body, Response, read_body};
use crate::mcp::http::headers::{METHOD, NAME, PARAM_PREFIX, SESSION};
use crate::mcp::http::{self, Received};
use crate::mcp::proxy::call::Loss;
use crate::mcp::proxy::session::{self, Hold, Route, Session, Step};
use crate::mcp::wire::{self, Era, Fault, Frame, Id, Message, codes};

pub struct Exchange {
    front: Arc<Front>,
    session: Arc<Session>,
    reply: Reply,
    /// The requests in the body.
    ids: Vec<Id>,
    era: Era,
}

impl Exchange {
    pub fn new(front: Arc<Front>, session: Arc<Session>, reply: Reply) -> Self {
        Self { front, session, reply, ids: Vec::new(), era: Era::Handshake }
    }

    pub async fn run(mut self, request: Received) {
        if request.method != Method::POST {
            return self.forward(request).await;
        }
        let step = match request.frame() {
            Ok(frame) => self.admit(&frame, &request.headers),
            Err(refusal) => return self.respond(*refusal).await,
        };
        let step = match step {
            Step::Hold(hold) => self.wait(hold).await,
            step => step,
        };
        let with_body = |text: Cow<str>| match text {
            Cow::Borrowed(text) => Received { body: request.body.slice_ref(text.as_bytes()), ..request.clone() },
            Cow::Owned(text) => Received { body: text.into(), ..request.clone() },
        };
        match step {
            Step::Forward(text) => self.forward(with_body(text)).await,
            Step::Answer(response) => self.respond(http::answer(self.era, response)).await,
            Step::Both { forward, answer } => {
                self.aside().forward(with_body(forward.into())).await;
                self.respond(http::answer(self.era, answer)).await;
            }
            Step::Hold(_) | Step::Nothing if self.ids.is_empty() => self.respond(http::accepted()).await,
            // A cancelled request gets no response, so its stream ends empty.
            Step::Hold(_) | Step::Nothing => self.reply.begin(StatusCode::OK, HeaderMap::new()),
        }
    }

    fn admit<'a>(&mut self, frame: &Frame<'a>, headers: &HeaderMap) -> Step<'a> {
        (self.ids, self.era) = (frame.request_ids(), frame.single().map_or(Era::Handshake, Message::era));
        let send = |listing: &str| {
            let ids = Frame::parse(listing).map(|frame| frame.request_ids()).unwrap_or_default();
            let request =
                Received { method: Method::POST, headers: for_listing(headers), body: listing.to_owned().into() };
            tokio::spawn(Self { ids, ..self.aside() }.forward(request));
        };
        let admit = || {
            self.session.take_from_client(frame, &Route { headers: Some(headers), mirrors_params: false, send: &send })
        };
        block_in_place(admit)
    }

    /// An exchange of the same session whose response the client does not get.
    fn aside(&self) -> Self {
        Self::new(Arc::clone(&self.front), Arc::clone(&self.session), Reply::Over)
    }

    async fn wait(&mut self, hold: Hold) -> Step<'static> {
        let (notify, mut notices) = mpsc::unbounded_channel();
        let waiting = spawn_blocking(move || hold.wait(|notice| _ = notify.send(notice)));
        loop {
            tokio::select! {
                notice = notices.recv() => match notice {
                    Some(notice) => self.reply.event(Event::of(notice.as_bytes())).await,
                    None => break,
                },
                () = self.reply.abandoned() => {
                    block_in_place(|| self.ids.iter().for_each(|id| _ = self.session.cancel_held(id)));
                    break;
                }
            }
        }
        waiting.await.unwrap_or(Step::Nothing)
    }

    async fn forward(mut self, request: Received) {
        let (has_session, ends_session) = (request.headers.contains_key(SESSION), request.method == Method::DELETE);
        let front = Arc::clone(&self.front);
        let (head, body) = match self.unless_cancelled(front.send(request)).await.flatten() {
            Ok(response) => response.into_parts(),
            Err(loss) => return self.fail(&loss).await,
        };
        if has_session && (ends_session && head.status.is_success()) {
            block_in_place(|| self.session.end(&Loss::unknown("the client ended its session")));
        }
        match sse::is_stream(&head.headers) {
            true => self.relay_stream(head, body, has_session).await,
            false => self.relay_whole(head, body).await,
        }
    }

    async fn relay_whole(mut self, head: Parts, body: Body) {
        let body = match self.unless_cancelled(read_body(body, usize::MAX)).await {
            Ok(Ok(body)) => body,
            Ok(Err(_)) => return self.fail(&broken()).await,
            Err(loss) => return self.fail(&loss).await,
        };
        let body = match block_in_place(|| self.session.take_from_server(&body)) {
            Some(Cow::Owned(changed)) => changed.into(),
            _ => body.clone(),
        };
        let loss = Loss::after(head.status, &head.headers);
        let unanswered = self.lose(&loss);
        // A rejection tells the client what to do, such as to sign in. Any other error must say that the tool may have run.
        if !unanswered.is_empty() && (self.reply.is_streaming() || loss.may_have_run && head.status.is_server_error()) {
            let mut response = hyper::Response::from_parts(head, one_frame(unanswered).into());
            response.headers_mut().insert(CONTENT_TYPE, hyper::header::HeaderValue::from_static(http::JSON));
            return self.reply.whole(response).await;
        }
        self.reply.whole(hyper::Response::from_parts(head, body)).await;
    }

    async fn relay_stream(mut self, head: Parts, body: Body, has_session: bool) {
        let mut loss = Loss::after(head.status, &head.headers);
        self.reply.begin(head.status, head.headers);
        let (mut events, mut is_resumable) = (Events::new(body), false);
        loop {
            let event = match self.unless_cancelled(events.next()).await {
                Ok(Ok(Some(event))) => event,
                Ok(Ok(None)) => break,
                ended => break loss = ended.err().unwrap_or_else(broken),
            };
            is_resumable |= has_session && event.field("id").is_some();
            let changed = match block_in_place(|| self.session.take_from_server(&event.data()).map(only_changed)) {
                Some(changed) => changed.map(|data| event.with_data(&data)),
                None => continue,
            };
            self.reply.event(changed.unwrap_or(event)).await;
        }
        // The client fetches the rest of a resumable stream, and the response passes through the session then.
        for response in if is_resumable { Vec::new() } else { self.lose(&loss) } {
            self.reply.event(Event::of(response.as_bytes())).await;
        }
    }

    /// In the handshake era a client that leaves has not cancelled, so we stay to record the result.
    async fn unless_cancelled<T>(&mut self, work: impl Future<Output = T>) -> Result<T, Loss> {
        let stays = self.era == Era::Handshake && self.session.awaits_call_among(&self.ids);
        tokio::select! {
            done = work => Ok(done),
            () = self.reply.abandoned(), if !stays => Err(session::cancelled()),
        }
    }

    async fn fail(mut self, loss: &Loss) {
        let responses = self.lose(loss);
        let is_answer = !responses.is_empty();
        let body = if is_answer {
            one_frame(responses)
        } else {
            Fault::new(codes::INTERNAL_ERROR, &loss.cause).response(None)
        };
        self.respond(http::json(StatusCode::BAD_GATEWAY, body)).await;
    }

    fn lose(&self, loss: &Loss) -> Vec<String> {
        if self.session.awaits_any(&self.ids) {
            block_in_place(|| self.session.lose(&self.ids, loss))
        } else {
            Vec::new()
        }
    }

    async fn respond(&mut self, response: Response) {
        let (head, body) = response.into_parts();
        let body: Bytes = read_body(body, usize::MAX).await.unwrap_or_default();
        self.reply.whole(hyper::Response::from_parts(head, body)).await;
    }
}

fn broken() -> Loss {
    Loss::unknown("the connection to the server broke")
}

fn only_changed(bytes: Cow<[u8]>) -> Option<Vec<u8>> {
    matches!(bytes, Cow::Owned(_)).then(|| bytes.into_owned())
}

fn one_frame(mut responses: Vec<String>) -> String {
    if responses.len() == 1 {
        responses.remove(0)
    } else {
        wire::batch(&responses.iter().map(|text| text.trim_matches(['[', ']'])).collect::<Vec<_>>())
    }
}

/// A tool call's headers, with its authorization and session, made fit for `tools/list`.
fn for_listing(call: &HeaderMap) -> HeaderMap {
    let is_kept = |name: &str| name != NAME && !name.starts_with(PARAM_PREFIX);
    let mut headers: HeaderMap = call
        .iter()
        .filter(|(name, _)| is_kept(name.as_str()))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect();
    if let Some(method) = headers.get_mut(METHOD) {
        *method = hyper::header::HeaderValue::from_static("tools/list");
    }
    headers
}
