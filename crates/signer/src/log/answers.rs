//! Makes a request take effect once, however often it is sent, and notices the ones that never came.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use sealtrail_evidence::event::{Gap, GapKind};
use sealtrail_evidence::{Hash, hmac};
use sealtrail_protocol::frame::{Counter, Envelope, invalid};
use sealtrail_protocol::{ErrorCode, RpcError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Draft, RunInfo, Txn};
use crate::access::Caller;
use crate::content::Nonce;
use crate::store::{Fact, FactKey, RunNumber, StoreError};
use crate::{Result, clock};

/// A client resends within moments. A request older than this many in its run is taken as new.
const ANSWERS_PER_RUN: usize = 4096;
const RUNLESS_ANSWERS_LAST: Duration = Duration::from_secs(24 * 3600);

/// What tells one request from another.
#[derive(Clone)]
pub struct Ticket {
    request_id: Option<String>,
    counter: Option<Counter>,
    /// Of the caller and the request id.
    sender: Hash,
    /// Of those and everything else in the request.
    payload: Hash,
}

/// Marks the records that a request writes in its run.
pub(super) struct Stamp {
    pub run: RunNumber,
    pub request_id: Option<String>,
    pub counter: Option<Counter>,
}

type Sender = [u8; 8];

/// A run's latest answers as they are stored: sender, payload check, then the enciphered reply.
#[derive(Default)]
pub struct Answers {
    by_sender: HashMap<Sender, Vec<u8>>,
    order: VecDeque<Sender>,
}

#[derive(Deserialize, Serialize)]
struct RunlessAnswer {
    payload: Hash,
    reply: serde_json::Value,
    expires: Timestamp,
}

impl Fact for RunlessAnswer {
    const SPACE: &'static str = "answers";

    fn expires(&self) -> Option<Timestamp> {
        Some(self.expires)
    }
}

impl Ticket {
    pub fn new(caller: &Caller, method: &str, envelope: &Envelope, body: &impl Serialize) -> Result<Self> {
        let request_id = envelope.request_id.clone();
        let sender =
            Hash::of_parts(&[caller.name.as_bytes(), b"\n", request_id.as_deref().unwrap_or_default().as_bytes()]);
        let payload = serde_json::to_vec(&(method, &envelope.counter, body)).map_err(invalid)?;
        Ok(Self {
            request_id,
            counter: envelope.counter.clone(),
            sender,
            payload: Hash::of_parts(&[&sender.0, &payload]),
        })
    }

    /// The fact that [`Txn::once`] reads.
    pub fn answer_key(&self) -> Option<FactKey> {
        self.request_id.as_ref().map(|_| RunlessAnswer::key(self.sender.hex()))
    }

    fn conflict(&self) -> RpcError {
        let id = self.request_id.as_deref().unwrap_or_default();
        ErrorCode::Conflict.because(format_args!("the request id `{id}` was already used for another request"))
    }
}

impl Answers {
    pub fn keep(&mut self, answer: Vec<u8>) {
        let Some(&sender) = answer.first_chunk() else { return };
        if self.order.len() == ANSWERS_PER_RUN {
            self.order.pop_front().map(|oldest| self.by_sender.remove(&oldest));
        }
        self.order.push_back(sender);
        self.by_sender.insert(sender, answer);
    }
}

impl Txn<'_> {
    /// Runs `job` unless this request already wrote to the run, in which case its first answer is given again.
    pub fn once_in<T: Serialize + DeserializeOwned>(
        &mut self,
        run: &Arc<RunInfo>,
        ticket: &Ticket,
        job: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        // Keyed, so that after an erasure nobody can test a guess at the arguments against it.
        let check: Nonce = leading(&hmac(&run.secret.0, &ticket.payload.0));
        let sender: Sender = leading(&ticket.sender.0);
        if let Some(answer) = self.ledger(run)?.answers.by_sender.get(&sender).filter(|_| ticket.request_id.is_some()) {
            let mut reply = answer[sender.len()..].strip_prefix(&check).ok_or_else(|| ticket.conflict())?.to_vec();
            run.secret.cipher(&check, &mut reply);
            return Ok(serde_json::from_slice(&reply).map_err(StoreError::from)?);
        }

        let first_new = self.batch.records.len();
        self.stamp =
            Some(Stamp { run: run.number, request_id: ticket.request_id.clone(), counter: ticket.counter.clone() });
        let reply = self.count(run, ticket).and_then(|()| job(self));
        self.stamp = None;

        let last_written = self.batch.records[first_new..].iter_mut().rfind(|record| record.run == run.number);
        if let (Ok(reply), Some(record), Some(_)) = (&reply, last_written, &ticket.request_id) {
            let mut reply = serde_json::to_vec(reply).map_err(invalid)?;
            run.secret.cipher(&check, &mut reply);
            let answer = record.answer.insert([&sender[..], &check, &reply].concat()).clone();
            self.ledger(run)?.answers.keep(answer);
        }
        reply
    }

    /// The same for a request that is not bound to one run. Its reply is stored in clear.
    pub fn once<T: Serialize + DeserializeOwned>(
        &mut self,
        ticket: &Ticket,
        job: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if ticket.request_id.is_none() {
            return job(self);
        }
        let key = ticket.sender.hex();
        match self.fact::<RunlessAnswer>(&key)? {
            Some(first) if first.payload == ticket.payload => {
                Ok(serde_json::from_value(first.reply).map_err(StoreError::from)?)
            }
            Some(_) => Err(ticket.conflict()),
            None => {
                let reply = job(self)?;
                let (json, expires) =
                    (serde_json::to_value(&reply).map_err(invalid)?, clock::after(self.now, RUNLESS_ANSWERS_LAST));
                self.put(&key, &RunlessAnswer { payload: ticket.payload, reply: json, expires }).map(|()| reply)
            }
        }
    }

    /// Signs a gap if a stream has used counters before `next` that never arrived.
    pub fn note_lost_events(&mut self, run: &Arc<RunInfo>, stream: &str, next: u64) -> Result<()> {
        let expected = self.ledger(run)?.expected_counter(stream);
        if next > expected {
            let reason = format!("events {expected} to {} of the stream {stream} never arrived", next - 1);
            self.append(
                run,
                Draft::gap(Gap { missed_events: Some(next - expected), ..Gap::new(GapKind::ClientCounterGap, reason) }),
            )?;
        }
        Ok(())
    }

    fn count(&mut self, run: &Arc<RunInfo>, ticket: &Ticket) -> Result<()> {
        let Some(Counter { stream, client_seq }) = &ticket.counter else { return Ok(()) };
        if *client_seq < self.ledger(run)?.expected_counter(stream) {
            return Err(ErrorCode::ClientSeqReused
                .because(format_args!("`client_seq` {client_seq} of the stream `{stream}` was already used")));
        }
        self.note_lost_events(run, stream, *client_seq)
    }
}

fn leading<const N: usize>(digest: &[u8; 32]) -> [u8; N] {
    std::array::from_fn(|at| digest[at])
}
