//! The signed log. One writer at a time checks state, appends records and commits them together.

mod answers;
mod approval;
mod directory;
mod draft;
mod ledger;
mod queue;
mod state;
mod trees;
mod txn;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};
use sealtrail_protocol::{ErrorCode, RpcError};

pub use self::answers::Ticket;
pub use self::approval::Approval;
pub use self::directory::{Origin, RunInfo};
pub use self::draft::Draft;
pub use self::ledger::{Call, Ledger};
use self::queue::{Job, Queue};
use self::state::State;
pub use self::state::{KeyEpochs, SINGLETON};
pub use self::trees::LastCheckpoint;
pub use self::txn::Txn;
use crate::keys::Keys;
use crate::notify::Notifier;
use crate::store::{Store, StoreError};
use crate::{Config, Result};

pub struct Log {
    pub store: Store,
    pub keys: Keys,
    pub config: Arc<Config>,
    directory: directory::Directory,
    queue: Queue,
    writer: Mutex<Writer>,
    notifier: Notifier,
    /// Counts the commits that changed an approval.
    approval_changes: (Mutex<u64>, Condvar),
    last_error: Mutex<Option<String>>,
}

enum Writer {
    /// At the start, and after any doubt about a commit. Recovery is the same code as starting.
    Unloaded,
    Loaded(Box<State>),
    Stopped,
}

impl Log {
    pub fn new(store: Store, keys: Keys, config: Arc<Config>) -> Self {
        Self {
            store,
            keys,
            notifier: Notifier::new(Arc::clone(&config)),
            config,
            directory: directory::Directory::default(),
            queue: Queue::default(),
            writer: Mutex::new(Writer::Unloaded),
            approval_changes: Default::default(),
            last_error: Mutex::default(),
        }
    }

    /// Runs `job` in the writer's turn, and returns only when what it read and wrote is durable.
    ///
    /// Records that a job appended are kept even if it then refuses the request.
    pub fn write<T: Send + 'static>(&self, job: impl FnOnce(&mut Txn<'_>) -> Result<T> + Send + 'static) -> Result<T> {
        self.queue.submit(job, |jobs| self.commit(jobs))
    }

    /// Runs a last job. Every later write is refused.
    pub fn stop(&self, last: impl FnOnce(&mut Txn<'_>) -> Result<()>) -> Result<()> {
        let mut writer = self.writer.lock();
        let outcome = self.transact(&mut writer, last);
        *writer = Writer::Stopped;
        outcome.flatten()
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
            if changed.wait_while_until(&mut changes.lock(), |now| *now == seen, deadline).timed_out() {
                return Ok(None);
            }
        }
    }

    /// Why the last write failed, until one succeeds.
    pub fn last_error(&self) -> Option<String> {
        self.last_error.lock().clone()
    }

    fn commit(&self, jobs: &mut [Job]) -> Result<()> {
        self.transact(&mut self.writer.lock(), |txn| jobs.iter_mut().for_each(|job| job.run(txn)))
    }

    /// The whole commit, in order.
    fn transact<T>(&self, writer: &mut Writer, work: impl FnOnce(&mut Txn<'_>) -> T) -> Result<T> {
        // The state is taken out, and put back only after a commit. So an error or a panic at any step
        // leaves nothing in memory that the store lacks: the next turn reloads what really got there.
        let state = match std::mem::replace(writer, Writer::Unloaded) {
            Writer::Loaded(state) => Some(state),
            Writer::Unloaded => None,
            Writer::Stopped => {
                *writer = Writer::Stopped;
                return Err(ErrorCode::Unavailable.because("the signer is stopping").retry_after(20));
            }
        };
        let attempt = catch_unwind(AssertUnwindSafe(|| {
            let mut txn = Txn::begin(self, state)?;
            let output = work(&mut txn);
            // A crash before this line loses the batch, and nobody has been told of it.
            // A crash after it loses nothing: a resent request finds its answer beside its record.
            txn.commit().map(|committed| (committed, output))
        }));
        let attempt =
            attempt.unwrap_or_else(|_| Err(StoreError("the signer hit a bug, which its log describes".to_owned())));
        let (committed, output) = attempt.inspect_err(|error| self.report(error)).map_err(RpcError::from)?;
        if committed.wrote {
            *self.last_error.lock() = None;
        }
        *writer = Writer::Loaded(committed.state);
        self.announce(committed.changed_approvals);
        Ok(output)
    }

    fn announce(&self, approvals: Vec<Approval>) {
        if !approvals.is_empty() {
            *self.approval_changes.0.lock() += 1;
            self.approval_changes.1.notify_all();
            approvals.into_iter().for_each(|approval| self.notifier.tell(approval.detail));
        }
    }

    fn report(&self, error: &StoreError) {
        if self.last_error.lock().replace(error.to_string()).is_none() {
            crate::notify::complain(error);
        }
    }
}
