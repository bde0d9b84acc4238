//! A permitted call, until its result is on record.

use std::time::Instant;

use sealtrail_evidence::event::EntryLink;
use sealtrail_protocol::Permit;
use sealtrail_protocol::messages::Settle;
use serde_json::value::{RawValue, to_raw_value};

use super::{Call, Ending, Loss};
use crate::mcp::proxy::Proxy;
use crate::mcp::wire::{Message, Object, splice};

pub struct Running {
    pub call: Call,
    permit: Permit,
    entries: Vec<EntryLink>,
    started: Instant,
    is_first_answer: bool,
}

impl Running {
    /// Takes the server's response. Returns another to send in its place, if items had to be left out.
    pub fn answered(mut self: Box<Self>, proxy: &Proxy, response: &Message) -> Option<String> {
        match Ending::of(&response.object) {
            Some(Ending::Result(result)) if super::parked::is_interim(&result) => {
                self.is_first_answer = false;
                self.park(proxy, &result);
                None
            }
            ending => self.finish(proxy, response.text(), ending),
        }
    }

    /// Like [`Running::answered`], for an ending that is final. `whole` is the message that holds it.
    pub(super) fn finish(self, proxy: &Proxy, whole: &str, ending: Option<Ending>) -> Option<String> {
        if let Some(Ending::Result(result)) = &ending
            && let Some(filtered) = self.call.without_used(proxy, result)
        {
            self.end(proxy, &Ending::Result(Object::parse(&filtered).unwrap_or_default()));
            return Some(splice(whole, result.text(), &filtered));
        }
        self.end(proxy, &ending.unwrap_or(Ending::Lost(&Loss::unknown("the server's response holds no result"))));
        None
    }

    /// Logs and records the ending before the client hears of it, so that its next step finds both.
    pub fn end(mut self, proxy: &Proxy, ending: &Ending) {
        let (outcome, took) = (ending.outcome(&proxy.settings, self.is_first_answer), self.started.elapsed());
        self.link(self.call.log_ending(proxy, self.permit.decision(), (ending, outcome), took));
        let cause;
        let result: Option<&RawValue> = match ending {
            Ending::Result(object) | Ending::Error(object) => serde_json::from_str(object.text()).ok(),
            Ending::Lost(loss) => {
                cause = to_raw_value(&loss.cause).ok();
                cause.as_deref()
            }
        };
        let duration_ms = took.as_millis().try_into().ok();
        let settle = Settle { outcome, duration_ms, entries: self.entries, ..Settle::default() };
        proxy.note("cannot record a call's result", proxy.run.settle(self.permit, result, settle));
    }

    pub(super) fn new(call: Call, permit: Permit, entries: Vec<EntryLink>) -> Self {
        Self { call, permit, entries, started: Instant::now(), is_first_answer: true }
    }

    pub(super) fn link(&mut self, entry: Option<EntryLink>) {
        self.entries.extend(entry);
    }
}
