//! One conversation between a client and the server: the requests in flight, and what each response is needed for.

mod from_client;
mod from_server;
mod hold;
mod own_listing;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::time::Instant;

use hyper::HeaderMap;
use parking_lot::Mutex;
use sealtrail_protocol::Held;

pub use self::hold::Hold;
use super::Proxy;
use super::call::{Ending, Loss, Running};
use crate::mcp::wire::{self, Fault, Id, codes};

/// A cancelled call is kept in case its result still comes, but most servers send none.
const MOST_CANCELLED: usize = 256;

pub struct Session {
    proxy: Arc<Proxy>,
    pending: Mutex<HashMap<Id, Pending>>,
    held: Mutex<HashMap<Id, Held>>,
    is_closing: AtomicBool,
}

/// What the transport knows about the way that a message takes.
pub struct Route<'a> {
    /// The client's, if it speaks HTTP.
    pub headers: Option<&'a HeaderMap>,
    /// Whether the transport has to make up headers from a tool's definition.
    pub mirrors_params: bool,
    /// Sends the server a request of the proxy's own. The response must come back to the session.
    pub send: &'a dyn Fn(&str),
}

/// What the transport is to do with a client's frame.
pub enum Step<'a> {
    Forward(Cow<'a, str>),
    Answer(String),
    /// A batch in which only notifications are left for the server.
    Both {
        forward: String,
        answer: String,
    },
    /// Wait for it where that holds up nothing else.
    Hold(Hold),
    Nothing,
}

struct Pending {
    watch: Watch,
    /// Our own answers to other requests of the same batch, which go out with this one's.
    companions: Vec<String>,
    cancelled_at: Option<Instant>,
}

enum Watch {
    Plain,
    /// It lasts until the client ends it.
    Subscription,
    /// `initialize` or `server/discover`
    Greeting,
    Listing {
        is_first_page: bool,
    },
    /// Nobody listens once the wait has timed out.
    OwnListing(Sender<String>),
    Call(Box<Running>),
    TaskState,
    TaskResult(String),
}

impl Session {
    pub fn new(proxy: &Arc<Proxy>) -> Arc<Self> {
        let (pending, held, is_closing) = Default::default();
        Arc::new(Self { proxy: Arc::clone(proxy), pending, held, is_closing })
    }

    pub fn proxy(&self) -> &Proxy {
        &self.proxy
    }

    /// Whether the client still waits for a response.
    pub fn is_busy(&self) -> bool {
        let is_due = |pending: &Pending| pending.is_awaited() && !matches!(pending.watch, Watch::Subscription);
        let is_any_due = self.pending.lock().values().any(is_due);
        is_any_due || !self.held.lock().is_empty()
    }

    pub fn awaits_any(&self, ids: &[Id]) -> bool {
        let pending = self.pending.lock();
        ids.iter().any(|id| pending.contains_key(id))
    }

    /// Whether one of these is a tool call that was not cancelled.
    pub fn awaits_call_among(&self, ids: &[Id]) -> bool {
        let pending = self.pending.lock();
        ids.iter()
            .filter_map(|id| pending.get(id))
            .any(|request| request.is_awaited() && matches!(request.watch, Watch::Call(_)))
    }

    pub fn is_empty(&self) -> bool {
        self.pending.lock().is_empty()
    }

    /// Has each held call answered now, as if its time were up.
    pub fn stop_holding(&self) {
        self.is_closing.store(true, Ordering::Relaxed);
    }

    /// Gives up on those of these requests that are still in flight. Returns what to tell the client.
    pub fn lose(&self, ids: &[Id], loss: &Loss) -> Vec<String> {
        let lose = |id: &Id| {
            let mut pending = self.pending.lock().remove(id)?;
            let response = Fault::new(codes::INTERNAL_ERROR, loss.to_string()).response_to(id.json());
            let is_awaited = pending.is_awaited();
            if let Watch::Call(running) = pending.watch {
                running.end(&self.proxy, &Ending::Lost(loss));
            }
            if pending.companions.is_empty() {
                return is_awaited.then_some(response);
            }
            pending.companions.push(response);
            Some(wire::batch(&pending.companions))
        };
        ids.iter().filter_map(lose).collect()
    }

    /// Gives up on the tool calls in flight. The client learns of other requests when its connection ends.
    pub fn end(&self, loss: &Loss) -> Vec<String> {
        self.stop_holding();
        let calls = self.ids_where(|pending| matches!(pending.watch, Watch::Call(_)));
        self.lose(&calls, loss)
    }

    fn expect(&self, id: Id, watch: Watch) {
        let replaced = self.pending.lock().insert(id, Pending { watch, companions: Vec::new(), cancelled_at: None });
        if let Some(Pending { watch: Watch::Call(running), .. }) = replaced {
            running.end(&self.proxy, &Ending::Lost(&cancelled()));
        }
    }

    fn mark_cancelled(&self, id: &Id) {
        let mut pending = self.pending.lock();
        if let Some(request) = pending.get_mut(id) {
            request.cancelled_at = Some(Instant::now());
        }
        let times = pending.iter().filter_map(|(id, request)| Some((request.cancelled_at?, id)));
        let oldest = times
            .clone()
            .min_by_key(|(at, _)| *at)
            .filter(|_| times.count() > MOST_CANCELLED)
            .map(|(_, id)| id.clone());
        drop(pending);
        self.lose(oldest.as_slice(), &cancelled());
    }

    fn ids_where(&self, is_wanted: impl Fn(&Pending) -> bool) -> Vec<Id> {
        self.pending.lock().iter().filter(|(_, pending)| is_wanted(pending)).map(|(id, _)| id.clone()).collect()
    }
}

impl Pending {
    fn is_awaited(&self) -> bool {
        self.cancelled_at.is_none() && !matches!(self.watch, Watch::OwnListing(_))
    }
}

pub fn cancelled() -> Loss {
    Loss::unknown("the client cancelled it")
}
