//! Group commit without a writer thread or a timer.
//!
//! A thread that finds nobody writing leads: it commits every queued job, its own among them. Jobs that
//! arrive meanwhile share the next sync. A lone client thus pays for no thread switch.

use std::sync::Arc;
use std::thread::{self, Thread};

use parking_lot::Mutex;
use sealtrail_protocol::ErrorCode;

use super::Txn;
use crate::Result;
use crate::store::FactKey;

/// Each waiting job is one connection's thread, and this many commit within a second.
const MOST_WAITING: usize = 4096;

#[derive(Default)]
pub struct Queue(Mutex<Waiting>);

#[derive(Default)]
struct Waiting {
    jobs: Vec<Job>,
    has_leader: bool,
}

pub struct Job {
    pub wants: Option<Wants>,
    work: Option<Work>,
    waiter: Arc<Waiter>,
}

/// Names the facts that a job will read, ahead of it.
pub type Wants = Box<dyn FnOnce(&mut Txn<'_>) -> Vec<FactKey> + Send>;

type Work = Box<dyn FnOnce(&mut Txn<'_>) + Send>;

struct Waiter {
    thread: Thread,
    signal: Mutex<Option<Signal>>,
}

enum Signal {
    Lead,
    Committed(Result<()>),
}

impl Queue {
    pub fn submit<T: Send + 'static>(
        &self,
        wants: Option<Wants>,
        work: impl FnOnce(&mut Txn<'_>) -> Result<T> + Send + 'static,
        commit: impl Fn(&mut [Job]) -> Result<()>,
    ) -> Result<T> {
        let output = Arc::new(Mutex::new(None));
        let slot = Arc::clone(&output);
        let waiter = self.enqueue(wants, Box::new(move |txn| *slot.lock() = Some(work(txn))))?;
        loop {
            let signal = waiter.signal.lock().take();
            match signal {
                None => thread::park(),
                Some(Signal::Lead) => self.lead(&commit),
                Some(Signal::Committed(committed)) => {
                    committed?;
                    return output
                        .lock()
                        .take()
                        .unwrap_or_else(|| Err(ErrorCode::Unavailable.because("the request was dropped")));
                }
            }
        }
    }

    fn enqueue(&self, wants: Option<Wants>, work: Work) -> Result<Arc<Waiter>> {
        let mut waiting = self.0.lock();
        if waiting.jobs.len() >= MOST_WAITING {
            return Err(ErrorCode::QuotaExceeded.because("the signer is overloaded").retry_after(200));
        }
        let leads = !std::mem::replace(&mut waiting.has_leader, true);
        let waiter = Arc::new(Waiter { thread: thread::current(), signal: Mutex::new(leads.then_some(Signal::Lead)) });
        waiting.jobs.push(Job { wants, work: Some(work), waiter: Arc::clone(&waiter) });
        Ok(waiter)
    }

    fn lead(&self, commit: impl Fn(&mut [Job]) -> Result<()>) {
        let mut jobs = std::mem::take(&mut self.0.lock().jobs);
        let committed = commit(&mut jobs);

        // The next leader is woken first, so that its batch is under way while these callers are told.
        let mut waiting = self.0.lock();
        let next = waiting.jobs.first().map(|job| Arc::clone(&job.waiter));
        waiting.has_leader = next.is_some();
        drop(waiting);
        next.inspect(|next| next.wake(Signal::Lead));
        jobs.iter().for_each(|job| job.waiter.wake(Signal::Committed(committed.clone())));
    }
}

impl Job {
    pub fn run(&mut self, txn: &mut Txn<'_>) {
        if let Some(work) = self.work.take() {
            work(txn);
        }
    }
}

impl Waiter {
    fn wake(&self, signal: Signal) {
        *self.signal.lock() = Some(signal);
        self.thread.unpark();
    }
}
