//! A run as its client sees it: it begins at the first call, and goes on in a linked run when it is closed.

pub mod fail_open;
mod gated;

use std::time::Duration;

use parking_lot::Mutex;
use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{Decision, EntryLink, RunId};
use serde_json::value::{RawValue, to_raw_value};

pub use self::gated::{Gated, Held, Permit, Refusal, undecided};
use crate::frame::RunKey;
use crate::messages::{CloseRun, Gate, Link, RegisterRun, Registered, Settle, WaitForApproval};
use crate::{Client, ClientError, ErrorCode, Request};

/// A larger result is recorded by its digest, so that the signer need not read it.
const LARGEST_RESULT_SENT: usize = 1 << 20;

const LARGE_ARGUMENTS: usize = 16 << 10;

/// Safe to share between threads.
pub struct Run {
    client: Client,
    template: RegisterRun,
    current: Mutex<Option<Registered>>,
}

impl Run {
    /// Registers nothing yet, so a process that makes no call leaves no run.
    pub fn new(client: Client, template: RegisterRun) -> Self {
        Self { client, template, current: Mutex::default() }
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    /// `None` until the first call.
    pub fn id(&self) -> Option<RunId> {
        self.current.lock().as_ref().map(|run| run.run_id.clone())
    }

    /// The current run, registered now if need be.
    pub fn key(&self) -> Result<RunKey, ClientError> {
        self.key_after(None)
    }

    /// Sends a request that begins something, in a linked run if the current one was closed.
    pub fn send<R: Request>(&self, request: &R) -> Result<(RunKey, R::Reply), ClientError> {
        let key = self.key()?;
        match self.client.call_in(&key, request) {
            Err(error) if error.code() == Some(ErrorCode::RunClosed) => {
                let key = self.key_after(Some(key))?;
                self.client.call_in(&key, request).map(|reply| (key, reply))
            }
            reply => reply.map(|reply| (key, reply)),
        }
    }

    /// Decides a call. An error, like a refusal, means that it must not run.
    pub fn gate(&self, call: &Gate) -> Result<Gated, ClientError> {
        match self.send(call) {
            Ok((run, ruling)) => {
                fail_open::report(&self.client, &run);
                Ok(match (ruling.decision, &ruling.approval) {
                    (Decision::Allow | Decision::Flag, _) => Gated::Permitted(Permit { recorded: Some((run, ruling)) }),
                    (Decision::Ask, Some(approval)) => {
                        Gated::Held(Held { approval_id: approval.approval_id.clone(), run, ruling })
                    }
                    _ => Gated::Refused(Refusal { run, ruling }),
                })
            }
            Err(error @ ClientError::Unreachable { .. }) => {
                let told = self.current.lock().as_ref().map(|run| run.fail_modes.clone());
                match fail_open::admit(&self.client, told, call) {
                    true => Ok(Gated::Permitted(Permit { recorded: None })),
                    false => Err(error),
                }
            }
            Err(error) => Err(error),
        }
    }

    /// Waits for a person, then decides the same call again. It is still `Held` if nobody answered in time.
    pub fn wait(&self, held: &Held, call: &Gate, longest: Duration) -> Result<Gated, ClientError> {
        let approval_id = held.approval_id.clone();
        let timeout_ms = longest.as_millis().try_into().unwrap_or(u64::MAX);
        self.client.call_in(&held.run, &WaitForApproval { approval_id: approval_id.clone(), timeout_ms })?;
        self.gate(&Gate { approval_id: Some(approval_id), ..call.clone() })
    }

    /// Records how a permitted call ended. A failure here must never change the call's result.
    pub fn settle(&self, permit: Permit, result: Option<&RawValue>, settle: Settle) -> Result<(), ClientError> {
        let Some((run, ruling)) = permit.recorded else { return Ok(()) };
        let settle =
            Settle { decision_id: Some(ruling.decision_id), result: result.and_then(result_to_send), ..settle };
        self.client.call_in(&run, &settle).map(drop)
    }

    /// Like [`Run::settle`], for a process that did not see the decision: `settle` itself names the call.
    pub fn settle_by_call(&self, result: Option<&RawValue>, settle: Settle) -> Result<(), ClientError> {
        let (key, mut settle) = (self.key()?, Settle { result: result.and_then(result_to_send), ..settle });
        // The id nearly always finds the call, and large arguments take long to send and digest.
        let spared = settle.args.take_if(|args| settle.tool_call_id.is_some() && args.get().len() > LARGE_ARGUMENTS);
        match self.client.call_in(&key, &settle) {
            Err(error) if spared.is_some() && error.code() == Some(ErrorCode::UnknownDecision) => {
                self.client.call_in(&key, &Settle { args: spared, ..settle }).map(drop)
            }
            recorded => recorded.map(drop),
        }
    }

    /// Signs the TRAIL entries that were written for a refused call.
    pub fn link(&self, refusal: &Refusal, entries: Vec<EntryLink>) -> Result<(), ClientError> {
        let link = Link { tool_call_id: Some(refusal.ruling.tool_call_id.clone()), entries, ..Link::default() };
        self.client.call_in(&refusal.run, &link).map(drop)
    }

    /// Closes the run, if one was begun and is still open.
    pub fn close(&self) -> Result<(), ClientError> {
        let Some(run) = self.current.lock().take() else { return Ok(()) };
        match self.client.call_in(&run.key(), &CloseRun::default()) {
            Err(error) if error.code() != Some(ErrorCode::RunClosed) => Err(error),
            _ => Ok(()),
        }
    }

    /// The current run, unless that is the `closed` one: then another thread has not replaced it yet.
    fn key_after(&self, closed: Option<RunKey>) -> Result<RunKey, ClientError> {
        let mut current = self.current.lock();
        if let Some(key) = current.as_ref().map(Registered::key).filter(|key| Some(key) != closed.as_ref()) {
            return Ok(key);
        }
        let request = match closed {
            // The first run's id is taken, and its parent may have ended.
            Some(_) => &RegisterRun { continues: closed, run_id: None, parent: None, ..self.template.clone() },
            None => &self.template,
        };
        let key = current.insert(self.client.call(request)?).key();
        self.client.remember_signer();
        Ok(key)
    }
}

fn result_to_send(result: &RawValue) -> Option<Box<RawValue>> {
    let bytes = result.get().as_bytes();
    match bytes.len() > LARGEST_RESULT_SENT {
        true => to_raw_value(
            &serde_json::json!({ crate::messages::LARGE_RESULT: { "bytes": bytes.len(), "digest": Hash::of(bytes) } }),
        )
        .ok(),
        false => Some(result.to_owned()),
    }
}
