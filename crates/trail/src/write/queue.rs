//! Lets threads share a sync: one of them commits what all have queued.

// Not parking_lot's, which wakes the waiting threads one after another.
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use foldhash::HashMap;

/// Threads that were just answered are soon back. Waiting for them, never this long, spares every second sync.
const LONGEST_WAIT: Duration = Duration::from_micros(500);

pub struct Queue<J, R> {
    state: Mutex<State<J, R>>,
    changed: Condvar,
}

struct State<J, R> {
    waiting: Vec<J>,
    next_ticket: u64,
    results: HashMap<u64, R>,
    phase: Phase,
}

enum Phase {
    /// The next commit starts when `expected` jobs wait, or at `until`. A lone writer never waits.
    Gathering {
        expected: usize,
        until: Instant,
    },
    Committing,
}

impl<J, R> Queue<J, R> {
    pub fn new() -> Self {
        let phase = Phase::Gathering { expected: 1, until: Instant::now() };
        let state = State { waiting: Vec::new(), next_ticket: 0, results: HashMap::default(), phase };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    /// Returns the job's result once some thread has run `commit`, which gives one result for each job.
    pub fn submit(&self, job: J, commit: impl Fn(Vec<J>) -> Vec<R>) -> R {
        let mut state = self.lock();
        // Timers are dear, so the first to wait keeps the time for all.
        let (ticket, keeps_time) = (state.next_ticket, state.waiting.is_empty());
        state.next_ticket += 1;
        state.waiting.push(job);
        loop {
            if let Some(result) = state.results.remove(&ticket) {
                return result;
            }
            let now = Instant::now();
            state = match state.phase {
                Phase::Gathering { expected, until } if state.waiting.len() >= expected || now >= until => {
                    self.lead(state, &commit);
                    self.lock()
                }
                Phase::Gathering { until, .. } if keeps_time => {
                    self.changed.wait_timeout(state, until - now).unwrap_or_else(PoisonError::into_inner).0
                }
                _ => self.changed.wait(state).unwrap_or_else(PoisonError::into_inner),
            };
        }
    }

    fn lead(&self, mut state: MutexGuard<State<J, R>>, commit: impl Fn(Vec<J>) -> Vec<R>) {
        let jobs = std::mem::take(&mut state.waiting);
        let (first_ticket, count, started) = (state.next_ticket - jobs.len() as u64, jobs.len(), Instant::now());
        state.phase = Phase::Committing;
        drop(state);
        let results = commit(jobs);

        let mut state = self.lock();
        state.results.extend((first_ticket..).zip(results));
        let until = Instant::now() + started.elapsed().min(LONGEST_WAIT);
        state.phase = Phase::Gathering { expected: count + state.waiting.len(), until };
        drop(state);
        self.changed.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, State<J, R>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
