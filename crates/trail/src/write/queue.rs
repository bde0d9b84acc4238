//! Lets threads share a sync: one of them commits what all have queued.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::{Condvar, Mutex, MutexGuard};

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
        let mut state = self.state.lock();
        let ticket = state.next_ticket;
        state.next_ticket += 1;
        state.waiting.push(job);
        loop {
            if let Some(result) = state.results.remove(&ticket) {
                return result;
            }
            match state.phase {
                Phase::Committing => self.changed.wait(&mut state),
                Phase::Gathering { expected, until } if state.waiting.len() < expected && Instant::now() < until => {
                    self.changed.wait_until(&mut state, until);
                }
                Phase::Gathering { .. } => self.lead(&mut state, &commit),
            }
        }
    }

    fn lead(&self, state: &mut MutexGuard<State<J, R>>, commit: impl Fn(Vec<J>) -> Vec<R>) {
        let jobs = std::mem::take(&mut state.waiting);
        let (first_ticket, count, started) = (state.next_ticket - jobs.len() as u64, jobs.len(), Instant::now());
        state.phase = Phase::Committing;
        let results = MutexGuard::unlocked(state, || commit(jobs));
        state.results.extend((first_ticket..).zip(results));
        let until = Instant::now() + started.elapsed().min(LONGEST_WAIT);
        state.phase = Phase::Gathering { expected: count + state.waiting.len(), until };
        self.changed.notify_all();
    }
}
