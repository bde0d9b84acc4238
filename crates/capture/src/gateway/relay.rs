//! One exchange in order: admit, record the request, send it, pass each chunk on, record the answer.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::Request;
use hyper::http::request::Parts;
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;

use super::Gateway;
use super::api::{Api, Reader};
use super::encoding::Encoding;
use super::exchange::{Arrival, Exchange, Outcome};
use super::provider::Provider;
use super::refusal::{Break, Refusal};
use super::runs::Claim;
use crate::http::{Body, BodySender, Response, full, read_body, streamed};

/// Of one that is read. Uploads pass through at any size.
pub const LARGEST_REQUEST: usize = 64 << 20;
/// The end of an answer waits for its record, but a signer that hangs must not cost the client its answer.
const LONGEST_WAIT_FOR_RECORD: Duration = Duration::from_secs(5);

type Reply = oneshot::Sender<Result<Response, Refusal>>;

/// Runs as a task of its own, so that it outlives a client that leaves.
struct Relay {
    gateway: Arc<Gateway>,
    provider: Provider,
    stopping: watch::Receiver<bool>,
}

pub async fn relay(gateway: Arc<Gateway>, provider: Provider, request: Request<Body>) -> Result<Response, Refusal> {
    let (mut head, body) = request.into_parts();
    let client = gateway.access.admit(&head.headers)?;
    let route = gateway.providers.route(provider)?;
    let api = Api::of(&head.method, head.uri.path());
    let operation = api.map_or_else(|| format!("not understood: {} {}", head.method, head.uri.path()), Api::operation);
    head.uri = route.url_for(&head.uri)?;
    let claim = Claim::take(&mut head.headers, client)?;
    let secrets = gateway.access.exchange_keys(&mut head.headers, route);
    let (copy, body) = if api.is_some() { copy_of(body).await? } else { (Bytes::new(), body) };
    let arrival =
        Arrival { provider, api, operation, claim, secrets, encoding: Encoding::of(&head.headers), body: copy };

    let (reply, response) = oneshot::channel();
    let relay = Relay { stopping: gateway.stopping.subscribe(), gateway, provider };
    tokio::spawn(relay.run(arrival, head, body, reply));
    response.await.unwrap_or(Err(Break::Stopped.into()))
}

impl Relay {
    async fn run(mut self, arrival: Arrival, head: Parts, body: Body, mut reply: Reply) {
        let opened = self.gateway.blocking(move |gateway| Exchange::open(gateway, arrival)).await;
        let exchange = match opened.unwrap_or(Err(Break::Stopped.into())) {
            Ok(exchange) => exchange,
            Err(refusal) => return drop(reply.send(Err(refusal))),
        };
        match self.send(head, body, &mut reply).await {
            Ok(response) => self.pass_on(exchange, response, reply).await,
            Err(cause) => {
                self.record(exchange, Outcome::Unanswered(cause.clone())).await;
                let _ = reply.send(Err(cause.into()));
            }
        }
    }

    async fn send(&mut self, head: Parts, body: Body, reply: &mut Reply) -> Result<Response, Break> {
        let gateway = Arc::clone(&self.gateway);
        let upstream = &gateway.providers.route(self.provider).map_err(broken)?.upstream;
        let encodings = Encoding::readable_offers(&head.headers);
        // Boxed, so that an open stream does not keep the room that connecting took.
        let sent = Box::pin(upstream.send_accepting(encodings, head.method, head.uri, head.headers, body));
        self.wait_for(sent, reply.closed()).await?.map_err(broken)
    }

    /// The client gets the end of the answer only after its record, so a call is asked for before it is gated.
    async fn pass_on(&mut self, mut exchange: Exchange, response: Response, reply: Reply) {
        let (head, mut body) = response.into_parts();
        let mut reader = exchange.reader(&head);
        let (client, relayed) = streamed();
        let _ = reply.send(Ok(Response::from_parts(head, relayed)));

        let last = self.read(&mut exchange, &mut reader, &mut body, &client).await;
        // Closing the connection tells the provider to stop generating.
        let mut body = last.is_ok().then_some(body);
        self.record(exchange, Outcome::Answered(Box::new(reader), last.as_ref().err().cloned())).await;
        let rest = async {
            let mut next = last?;
            while let Some((chunk, body)) = next.zip(body.as_mut()) {
                self.forward(chunk, &client).await?;
                next = self.next_chunk(body, &client).await?;
            }
            Ok::<_, Break>(())
        };
        // A broken answer must not look complete.
        if let Err(cause) = rest.await {
            let _ = timeout(LONGEST_WAIT_FOR_RECORD, client.send(Err(io::Error::other(cause)))).await;
        }
    }

    /// Relays up to the end of the body, or up to the chunk with a stream's last event, which it returns.
    async fn read(
        &mut self,
        exchange: &mut Exchange,
        reader: &mut Reader,
        body: &mut Body,
        client: &BodySender,
    ) -> Result<Option<Bytes>, Break> {
        while let Some(chunk) = self.next_chunk(body, client).await? {
            exchange.note_chunk();
            reader.push(&chunk);
            if reader.has_seen_the_end() {
                return Ok(Some(chunk));
            }
            self.forward(chunk, client).await?;
        }
        Ok(None)
    }

    async fn next_chunk(&mut self, body: &mut Body, client: &BodySender) -> Result<Option<Bytes>, Break> {
        let frame = self.wait_for(body.frame(), client.closed()).await?.transpose();
        let frame = frame.map_err(|error| broken(format_args!("the provider's answer broke off: {error}")))?;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    async fn forward(&mut self, chunk: Bytes, client: &BodySender) -> Result<(), Break> {
        let sent = timeout(self.gateway.longest_stall, client.send(Ok(chunk)));
        tokio::select! {
            biased;
            sent = sent => sent.ok().and_then(Result::ok).ok_or(Break::ClientLeft),
            _ = self.stopping.wait_for(|stopping| *stopping) => Err(Break::Stopped),
        }
    }

    async fn wait_for<T>(&mut self, provider: impl Future<Output = T>, left: impl Future) -> Result<T, Break> {
        let longest = self.gateway.longest_stall;
        tokio::select! {
            biased;
            next = timeout(longest, provider) => next.map_err(|_| Break::Stalled(longest)),
            _ = left => Err(Break::ClientLeft),
            _ = self.stopping.wait_for(|stopping| *stopping) => Err(Break::Stopped),
        }
    }

    async fn record(&self, exchange: Exchange, outcome: Outcome) {
        let (gateway, still_open) = (Arc::clone(&self.gateway), self.stopping.clone());
        let recording = tokio::spawn(async move {
            gateway.blocking(move |gateway| exchange.close(gateway, outcome)).await;
            drop(still_open);
        });
        let _ = timeout(LONGEST_WAIT_FOR_RECORD, recording).await;
    }
}

async fn copy_of(body: Body) -> Result<(Bytes, Body), Refusal> {
    match read_body(body, LARGEST_REQUEST).await {
        Ok(bytes) => Ok((bytes.clone(), full(bytes))),
        Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Err(Refusal::TooLarge),
        Err(_) => Err(Refusal::Torn),
    }
}

fn broken(cause: impl ToString) -> Break {
    Break::Connection(cause.to_string())
}
