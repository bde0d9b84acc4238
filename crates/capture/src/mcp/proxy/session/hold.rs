//! A call that waits for a person, while the rest of the session goes on.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use sealtrail_protocol::messages::{ApprovalState, WaitForApproval};
use sealtrail_protocol::{ClientError, Held};

use super::{Session, Step};
use crate::mcp::proxy::call::{Call, Verdict};
use crate::mcp::wire::Id;

/// An answer ends the wait at once. This bounds only how late the session's end is noticed.
const LONGEST_SLICE: Duration = Duration::from_millis(500);
const PROGRESS_EVERY: Duration = Duration::from_secs(2);

pub struct Hold {
    session: Arc<Session>,
    call: Box<Call>,
    held: Box<Held>,
    request: String,
}

impl Hold {
    /// Blocks until a person answers, the time is up or the client cancels. It never leads to another hold.
    pub fn wait(self, notify: impl Fn(String)) -> Step<'static> {
        let is_answered = self.await_answer(notify);
        let Self { session, call, held, request } = self;
        if session.held.lock().remove(&call.caller.id).is_none() {
            return Step::Nothing;
        }
        let verdict = match is_answered {
            Ok(true) => call.resume(&session.proxy, &held),
            Ok(false) => Verdict::Hold(call, held),
            Err(error) => call.undecided(error),
        };
        match verdict {
            Verdict::Hold(call, held) => Step::Answer(call.caller.refusal(held)),
            verdict => session.follow(verdict, request.into()),
        }
    }

    /// The response that tells the model to call again once a person has approved.
    pub(super) fn give_up(self) -> String {
        self.session.held.lock().remove(&self.call.caller.id);
        self.call.caller.refusal(self.held)
    }

    pub(super) fn begin(session: &Arc<Session>, call: Box<Call>, held: Box<Held>, request: String) -> Self {
        session.held.lock().insert(call.caller.id.clone(), (*held).clone());
        Self { session: Arc::clone(session), call, held, request }
    }

    fn await_answer(&self, notify: impl Fn(String)) -> Result<bool, ClientError> {
        let (session, started, mut notices) = (&self.session, Instant::now(), 0);
        while let Some(left) = session.proxy.hold.checked_sub(started.elapsed())
            && !session.is_closing.load(Ordering::Relaxed)
            && session.held.lock().contains_key(&self.call.caller.id)
        {
            if let Some(token) =
                self.call.caller.progress_token.as_ref().filter(|_| started.elapsed() >= PROGRESS_EVERY * notices)
            {
                notify(self.progress(token, notices));
                notices += 1;
            }
            let timeout_ms = left.min(LONGEST_SLICE).as_millis() as u64 + 1;
            let wait = WaitForApproval { approval_id: self.held.approval_id.clone(), timeout_ms };
            if session.proxy.run.client().call_in(&self.held.run, &wait)?.state != ApprovalState::Requested {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Progress has to rise, so ours stays below any that the server may report afterwards.
    fn progress(&self, token: &Id, count: u32) -> String {
        let message =
            serde_json::json!(format!("Waiting for a person: sealtrail approvals approve {}", self.held.approval_id));
        let params = format!(
            r#"{{"progressToken":{},"progress":{},"message":{message}}}"#,
            token.json(),
            f64::from(count) / 1e6
        );
        format!(r#"{{"jsonrpc":"2.0","method":"notifications/progress","params":{params}}}"#)
    }
}

impl Session {
    /// Whether that request was held. If so, a late approval runs nothing.
    pub fn cancel_held(&self, id: &Id) -> bool {
        let Some(held) = self.held.lock().remove(id) else { return false };
        self.proxy
            .note("cannot withdraw an approval", held.cancel(self.proxy.run.client(), "the client cancelled the call"));
        true
    }
}
