//! What the signer does by the clock: expiring, closing, checkpointing, pruning and indexing.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::{Condvar, Mutex};
use sealtrail_evidence::event::{ClosingReason, ExpiryReason, Source};

use crate::log::{RunInfo, Txn};
use crate::methods::{begin_closing, expire_approvals, finish};
use crate::notify::complain;
use crate::{Result, Signer, clock};

pub const TICK: Duration = Duration::from_millis(500);
/// For results that are on their way when a run closes.
const GRACE: Duration = Duration::from_secs(5);
/// The same, when the signer closed the run and its client does not know yet.
const LONG_GRACE: Duration = Duration::from_secs(600);
const CHECKPOINT_EVERY: Duration = Duration::from_secs(2);
const PRUNE_EVERY: Duration = Duration::from_secs(10);
/// After a start, each open run must be replayed once. A few at a time keeps calls flowing.
const REPLAYS_PER_TICK: usize = 8;

/// Whether anyone is using the signer, and whether it has been told to stop.
#[derive(Default)]
pub struct Activity {
    begun: AtomicUsize,
    ended: AtomicUsize,
    stopping: (Mutex<bool>, Condvar),
}

pub struct Busy<'a>(&'a Activity);

pub struct Upkeep {
    checkpointed: Instant,
    pruned: Option<Instant>,
}

impl Activity {
    pub fn begin_request(&self) -> Busy<'_> {
        self.begun.fetch_add(1, Ordering::Relaxed);
        Busy(self)
    }

    /// The number of requests so far, or `None` while one is being served.
    pub fn requests_if_quiet(&self) -> Option<usize> {
        Some(self.ended.load(Ordering::Relaxed)).filter(|ended| *ended == self.begun.load(Ordering::Relaxed))
    }

    pub fn stop(&self) {
        *self.stopping.0.lock() = true;
        self.stopping.1.notify_all();
    }

    /// Sleeps, and says whether to go on.
    pub fn rest(&self, time: Duration) -> bool {
        self.stopping.1.wait_while_for(&mut self.stopping.0.lock(), |stopping| !*stopping, time).timed_out()
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.ended.fetch_add(1, Ordering::Relaxed);
    }
}

impl Upkeep {
    pub fn start(signer: &Arc<Signer>) -> Self {
        let tasks = [keep_index, hear_peers].into_iter().take(if signer.log.store.is_fleet() { 2 } else { 1 });
        for task in tasks {
            let signer = Arc::clone(signer);
            thread::spawn(move || task(&signer));
        }
        Self { checkpointed: Instant::now(), pruned: None }
    }

    /// Errors are left to the next tick: the log has reported them.
    pub fn tick(&mut self, signer: &Signer) {
        let wants_checkpoint = self.checkpointed.elapsed() >= CHECKPOINT_EVERY;
        if wants_checkpoint {
            self.checkpointed = Instant::now();
        }
        // A fleet's other logs may have no signer of their own.
        for log in signer.log.store.log_numbers().filter(|log| wants_checkpoint || *log == signer.log.own()) {
            let swept = signer.log.write_to(log, None, move |txn| {
                sweep(txn);
                wants_checkpoint.then(|| txn.checkpoint()).transpose()
            });
            if swept.is_err() && signer.log.store.is_fleet() {
                return;
            }
        }
        if self.pruned.is_none_or(|last| last.elapsed() >= PRUNE_EVERY.min(signer.config.content.max_age)) {
            prune(signer);
            self.pruned = Some(Instant::now());
        }
    }
}

/// At a clean stop, no result can still come for a run that is closing.
pub fn finish_closing_runs(txn: &mut Txn<'_>) {
    for run in txn.unfinished_runs() {
        if txn.is_replayed(&run)
            && txn.ledger(&run).is_ok_and(|ledger| ledger.closing.is_some() && ledger.in_flight().is_empty())
        {
            let _ = finish(txn, &run);
        }
    }
}

fn sweep(txn: &mut Txn<'_>) {
    let (replayed, unread): (Vec<_>, Vec<_>) = txn.unfinished_runs().into_iter().partition(|run| txn.is_replayed(run));
    // A run that cannot be read is `fsck`'s to report. It must not use up every tick's turn.
    let start = txn.now.as_second().unsigned_abs() as usize * REPLAYS_PER_TICK % unread.len().max(1);
    for run in replayed.iter().chain(unread.iter().cycle().skip(start).take(REPLAYS_PER_TICK.min(unread.len()))) {
        let _ = sweep_run(txn, run);
    }
}

fn sweep_run(txn: &mut Txn<'_>, run: &Arc<RunInfo>) -> Result<()> {
    let (now, ts, idle_limit) = (txn.now, txn.ts().to_owned(), txn.log.config.close_idle_runs_after);
    expire_approvals(txn, run, ExpiryReason::Ttl, |approval| approval.is_due(&ts))?;
    let ledger = txn.ledger(run)?;
    let has_passed = |since: Timestamp, time| clock::after(since, time) <= now;
    match ledger.closing {
        None if has_passed(ledger.last_at, idle_limit) && ledger.live_approvals().next().is_none() => {
            begin_closing(txn, run, ClosingReason::IdleTimeout).map(drop)
        }
        Some((reason, since)) if has_passed(since, GRACE) => {
            let may_be_running = reason == ClosingReason::IdleTimeout
                && run.origin.source != Source::Hook
                && !ledger.in_flight().is_empty();
            let longest = LONG_GRACE.min(idle_limit);
            if may_be_running && !has_passed(since, longest) { Ok(()) } else { finish(txn, run) }
        }
        _ => Ok(()),
    }
}

fn prune(signer: &Signer) {
    let (limits, now) = (&signer.config.content, Timestamp::now());
    let keep_since = now.checked_sub(limits.max_age).unwrap_or(Timestamp::MIN);
    loop {
        match signer.log.store.prune(now, keep_since, limits.max_total_bytes) {
            Ok(true) => thread::yield_now(),
            Ok(false) => return,
            Err(error) => return complain(error),
        }
    }
}

/// A reader catches the index up itself, and meets any error then. This only saves it the wait.
fn keep_index(signer: &Signer) {
    sealtrail_platform::system::lower_thread_priority();
    while signer.activity.rest(TICK) {
        while let Ok(true) = signer.index.advance(&signer.log.store) {}
    }
}

/// Errors are left to the turns, which meet and report the same ones.
fn hear_peers(signer: &Signer) {
    let mut hear = |heard| {
        signer.log.hear(&heard);
        signer.activity.rest(Duration::ZERO)
    };
    while signer.log.store.listen(&mut hear).is_err() && signer.activity.rest(TICK) {}
}
