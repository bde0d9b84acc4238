//! The signed log. One writer at a time checks state, appends records and commits them together.
//!
//! In a fleet that holds for each log. A turn locks its logs in the database, takes in what other signers added,
//! and then goes on as the embedded signer does.

mod allowed;
mod answers;
mod approval;
mod directory;
mod draft;
mod held;
mod ledger;
mod queue;
mod state;
mod trees;
mod txn;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use sealtrail_protocol::{ErrorCode, RpcError};

pub use self::answers::Ticket;
pub use self::approval::Approval;
pub use self::directory::{Origin, RunInfo};
pub use self::draft::Draft;
pub use self::ledger::{Call, Ledger};
pub use self::queue::Wants;
use self::queue::{Job, Queue};
use self::state::State;
pub use self::state::{KeyEpochs, SINGLETON};
pub use self::trees::LastCheckpoint;
pub use self::txn::Txn;
use crate::keys::Keys;
use crate::notify::Notifier;
use crate::store::{Heard, LogNumber, Store, StoreError};
use crate::{Config, Result};

/// Waiters look this often even if they hear of no change, since a message between signers can get lost.
const LONGEST_SLEEP: Duration = Duration::from_secs(2);

pub struct Log {
    pub store: Store,
    pub keys: Keys,
    pub config: Arc<Config>,
    directory: directory::Directory,
    pub just_allowed: allowed::JustAllowed,
    /// By log number.
    lanes: Vec<Lane>,
    /// The log that this signer's new runs go to.
    own: AtomicU8,
    pub commits: AtomicU64,
    pub failed_turns: AtomicU64,
    notifier: Notifier,
    /// Counts the commits that changed an approval.
    approval_changes: (Mutex<u64>, Condvar),
    last_error: Mutex<Option<String>>,
}

#[derive(Default)]
struct Lane {
    queue: Queue,
    writer: Mutex<Writer>,
}

#[derive(Default)]
enum Writer {
    /// At the start, and after any doubt about a commit. Recovery is the same code as starting.
    #[default]
    Unloaded,
    Loaded(Box<State>),
    Stopped,
}

impl Log {
    pub fn new(store: Store, keys: Keys, config: Arc<Config>) -> Self {
        Self {
            lanes: store.logs().map(|_| Lane::default()).collect(),
            store,
            keys,
            notifier: Notifier::new(Arc::clone(&config)),
            config,
            directory: directory::Directory::default(),
            just_allowed: allowed::JustAllowed::default(),
            own: AtomicU8::default(),
            commits: AtomicU64::default(),
            failed_turns: AtomicU64::default(),
            approval_changes: Default::default(),
            last_error: Mutex::default(),
        }
    }

    /// Runs `job` in a turn of one log, and returns only when what it read and wrote is durable.
    ///
    /// Records that a job appended are kept even if it then refuses the request.
    pub fn write_to<T: Send + 'static>(
        &self,
        log: LogNumber,
        wants: Option<Wants>,
        job: impl FnOnce(&mut Txn<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let lane = self.lanes.get(usize::from(log)).ok_or_else(|| StoreError::damaged("a run lies in no log"))?;
        lane.queue.submit(wants, job, |jobs| self.transact(&mut [(log, lane.writer.lock())], |txn| run_all(txn, jobs)))
    }

    /// The same in a turn of every log, which holds up a whole fleet. For what is rare, such as a halt.
    pub fn write<T: Send + 'static>(&self, job: impl FnOnce(&mut Txn<'_>) -> Result<T> + Send + 'static) -> Result<T> {
        match self.lanes.len() {
            1 => self.write_to(0, None, job),
            _ => self.transact(&mut self.lock_all(), job).flatten(),
        }
    }

    /// Only a fleet has a use for it.
    pub fn wanting(&self, wants: impl FnOnce() -> Wants) -> Option<Wants> {
        self.store.is_fleet().then(wants)
    }

    /// Runs a last job. Every later write is refused.
    pub fn stop(&self, last: impl FnOnce(&mut Txn<'_>) -> Result<()>) -> Result<()> {
        let mut writers = self.lock_all();
        let outcome = self.transact(&mut writers, last);
        writers.iter_mut().for_each(|(_, writer)| **writer = Writer::Stopped);
        outcome.flatten()
    }

    pub fn own(&self) -> LogNumber {
        self.own.load(Ordering::Relaxed)
    }

    pub fn hear(&self, heard: &Heard) {
        match heard {
            Heard::Seat(seat) => self.own.store((seat % self.lanes.len()) as LogNumber, Ordering::Relaxed),
            Heard::ChangedApproval => self.wake_waiters(),
            Heard::Nothing => {}
        }
    }

    pub fn wake_waiters(&self) {
        *self.approval_changes.0.lock() += 1;
        self.approval_changes.1.notify_all();
    }

    /// Looks at an approval again after each change to any, until `look` finds something or the time is up.
    pub fn watch_approvals<T>(
        &self,
        deadline: Instant,
        mut look: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let (changes, changed) = &self.approval_changes;
        loop {
            let seen = *changes.lock();
            if let Some(found) = look()? {
                return Ok(Some(found));
            }
            let until = deadline.min(Instant::now() + LONGEST_SLEEP);
            if changed.wait_while_until(&mut changes.lock(), |now| *now == seen, until).timed_out() && until == deadline
            {
                return Ok(None);
            }
        }
    }

    /// Why the last write failed, until one succeeds.
    pub fn last_error(&self) -> Option<String> {
        self.last_error.lock().clone()
    }

    /// In order, as the database locks them too.
    fn lock_all(&self) -> Vec<(LogNumber, MutexGuard<'_, Writer>)> {
        (0..).zip(&self.lanes).map(|(number, lane)| (number, lane.writer.lock())).collect()
    }

    /// The whole commit, in order.
    fn transact<T>(
        &self,
        writers: &mut [(LogNumber, MutexGuard<'_, Writer>)],
        work: impl FnOnce(&mut Txn<'_>) -> T,
    ) -> Result<T> {
        // The state is taken out, and put back only after a commit. So an error or a panic at any step
        // leaves nothing in memory that the store lacks: the next turn reloads what really got there.
        if writers.iter().any(|(_, writer)| matches!(**writer, Writer::Stopped)) {
            return Err(ErrorCode::Unavailable.because("the signer is stopping").retry_after(20));
        }
        let held = writers.iter_mut().map(|(number, writer)| match std::mem::take(&mut **writer) {
            Writer::Loaded(state) => (*number, Some(state)),
            Writer::Unloaded | Writer::Stopped => (*number, None),
        });
        let held = held.collect();
        let attempt = catch_unwind(AssertUnwindSafe(|| {
            let mut txn = Txn::begin(self, held)?;
            let output = work(&mut txn);
            // A crash before this line loses the batch, and nobody has been told of it.
            // A crash after it loses nothing: a resent request finds its answer beside its record.
            txn.commit().map(|committed| (committed, output))
        }));
        let attempt =
            attempt.unwrap_or_else(|_| Err(StoreError("the signer hit a bug, which its log describes".to_owned())));
        let (committed, output) = attempt.inspect_err(|error| self.report(error)).map_err(RpcError::from)?;
        if committed.wrote {
            self.commits.fetch_add(1, Ordering::Relaxed);
        }
        // In a fleet, even a turn that only reads has reached the database.
        if (committed.wrote || self.store.is_fleet()) && self.last_error.lock().take().is_some() {
            crate::notify::mention("the store works again");
        }
        let first = writers.first().map_or(0, |(number, _)| *number);
        for state in committed.others.into_iter().chain([committed.state]) {
            let (_, writer) = &mut writers[usize::from(state.log - first)];
            **writer = Writer::Loaded(state);
        }
        self.announce(committed.changed_approvals);
        Ok(output)
    }

    fn announce(&self, approvals: Vec<Approval>) {
        if !approvals.is_empty() {
            self.wake_waiters();
            approvals.into_iter().for_each(|approval| self.notifier.tell(approval.detail));
        }
    }

    fn report(&self, error: &StoreError) {
        self.failed_turns.fetch_add(1, Ordering::Relaxed);
        if self.last_error.lock().replace(error.to_string()).is_none() {
            crate::notify::complain(error);
        }
    }
}

fn run_all(txn: &mut Txn<'_>, jobs: &mut [Job]) {
    let wanted: Vec<_> = jobs.iter_mut().filter_map(|job| job.wants.take()).flat_map(|wants| wants(txn)).collect();
    // If this fails, so does the commit.
    let _ = txn.turn.get_mut().reserve(wanted);
    jobs.iter_mut().for_each(|job| job.run(txn));
}
