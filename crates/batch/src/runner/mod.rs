//! Runs a command for each item of a sealed batch.
//!
//! Each turn sends one report: the items that ended, and those that start next. No command starts before that
//! is durable. So after any crash, an item that was never marked started has not acted.

mod slot;
mod template;

use std::collections::HashSet;
use std::io;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use sealtrail_evidence::batch::{CONCURRENCY, Ended, FailureClass, Outcome, TIMEOUT, Tally};
use sealtrail_evidence::event::RunId;
use sealtrail_platform::{Signal, process};
use sealtrail_protocol::messages::{CloseBatch, ReportBatch, item_name};
use sealtrail_protocol::{Client, ClientError, ErrorCode};
use sealtrail_story::context::{BATCH_ITEM_VARIABLE, BATCH_RUN_VARIABLE};

use self::slot::Slot;
pub use self::template::Template;
use crate::claim::Claim;
use crate::seal::{owned, seal_with};
use crate::{Error, Plan, status};

pub struct Job {
    pub template: Template,
    pub concurrency: usize,
    pub timeout: Option<Duration>,
    /// Sends the commands' standard output to standard error.
    pub keep_stdout_clear: bool,
}

/// What a turn recorded. The first turn has no ended items.
pub struct Ending<'a> {
    pub run_id: &'a RunId,
    pub ended: &'a [(&'a str, Outcome)],
    pub tally: Tally,
}

enum Event {
    Ended(usize, io::Result<ExitStatus>),
    Interrupted,
}

struct Runner<'a> {
    signer: &'a Client,
    job: &'a Job,
    run_id: &'a RunId,
    slots: Vec<Slot<'a>>,
    events: Receiver<Event>,
    is_interrupted: bool,
}

/// Seals the batch, runs what is pending in it, and closes it. After an error it is left open, to be resumed.
pub fn run(signer: &Client, mut plan: Plan, job: &Job, progress: impl FnMut(Ending)) -> Result<RunId, Error> {
    job.bind(&mut plan);
    let (scope, is_resumed) = (plan.scope, plan.resume.is_some());
    let (run_id, claim) = seal_with(signer, plan, |run| Claim::new(signer.home(), run))?;
    let mut pending = scope.items.clone();
    if is_resumed {
        let names: HashSet<_> = status(signer, &run_id)?.items.pending.into_iter().collect();
        pending.retain(|item| names.contains(&*item_name(item)));
    }

    let (sender, events) = mpsc::channel();
    forward_interruptions(sender.clone())?;
    let slots = (0..job.concurrency.min(pending.len())).map(|index| Slot::new(index, sender.clone()));
    let slots = slots.collect::<io::Result<_>>()?;
    let mut runner = Runner { signer, job, run_id: &run_id, slots, events, is_interrupted: false };
    runner.work_through(&pending, progress)?;
    let cause = runner.is_interrupted.then_some(FailureClass::Cancelled);
    runner.slots.into_iter().for_each(Slot::release);

    signer.call(&CloseBatch { run: run_id.to_string(), cause })?;
    claim.release();
    Ok(run_id)
}

impl Job {
    fn bind(&self, plan: &mut Plan) {
        let own = [
            ("executor", Some(concat!("sealtrail ", env!("CARGO_PKG_VERSION")).to_owned())),
            ("command", Some(self.template.digest().to_string())),
            (CONCURRENCY, Some(self.concurrency.to_string())),
            (TIMEOUT, self.timeout.map(|timeout| timeout.as_secs_f64().to_string())),
        ];
        for (name, value) in own.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            plan.bindings.entry(name.to_owned()).or_insert(value);
        }
    }
}

impl<'a> Runner<'a> {
    fn work_through(&mut self, mut pending: &[&'a str], mut progress: impl FnMut(Ending)) -> Result<(), Error> {
        let mut ended = Vec::new();
        loop {
            let room = if self.is_interrupted { 0 } else { self.slots.iter().filter(|slot| slot.is_free()).count() };
            let starting;
            (starting, pending) = pending.split_at(room.min(pending.len()));
            let tally = self.report(starting, &ended)?;
            let commands: Vec<_> = starting.iter().map(|&item| (item, self.command(item))).collect();
            for (slot, (item, command)) in self.slots.iter_mut().filter(|slot| slot.is_free()).zip(commands) {
                slot.start(item, command, self.job.timeout)?;
            }
            progress(Ending { run_id: self.run_id, ended: &ended, tally });
            if self.slots.iter().all(Slot::is_free) {
                return Ok(());
            }
            ended = self.await_endings()?;
        }
    }

    fn report(&self, starting: &[&str], ended: &[(&str, Outcome)]) -> Result<Tally, ClientError> {
        let send = |started: &[&str], ended: &[(&str, Outcome)]| {
            let ended = ended.iter().map(|(item, outcome)| Ended { outcome: outcome.clone(), items: owned(&[item]) });
            self.signer.call(&ReportBatch {
                run: self.run_id.to_string(),
                started: owned(started),
                ended: ended.collect(),
            })
        };
        let is_conflict = |error: &ClientError| error.code() == Some(ErrorCode::Conflict);
        match send(starting, ended) {
            // A command reported its own item, and knows better than its exit code.
            Err(error) if is_conflict(&error) => {
                let refusals = ended.chunks(1).filter_map(|one| send(&[], one).err());
                refusals.filter(|error| !is_conflict(error)).map(Err).next().unwrap_or_else(|| send(starting, &[]))
            }
            tally => tally,
        }
    }

    fn command(&self, item: &str) -> Command {
        let mut command = self.job.template.command(item);
        command
            .env(BATCH_RUN_VARIABLE, &**self.run_id)
            .env(BATCH_ITEM_VARIABLE, &*item_name(item))
            .stdin(Stdio::null());
        if self.job.keep_stdout_clear {
            command.stdout(io::stderr());
        }
        command
    }

    /// Waits until a command ends, enforcing deadlines meanwhile, and takes every other ending that is ready.
    fn await_endings(&mut self) -> io::Result<Vec<(&'a str, Outcome)>> {
        let (mut ended, mut has_room) = (Vec::new(), false);
        while !has_room {
            let deadline = self.slots.iter().filter_map(Slot::deadline).min();
            let patience =
                deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
            for event in self.events.recv_timeout(patience).into_iter().chain(self.events.try_iter()) {
                match event {
                    Event::Ended(index, status) => {
                        ended.extend(self.slots[index].finish(status)?);
                        has_room = true;
                    }
                    Event::Interrupted => {
                        self.is_interrupted = true;
                        self.slots.iter_mut().for_each(Slot::cancel);
                    }
                }
            }
            let now = Instant::now();
            self.slots.iter_mut().for_each(|slot| slot.enforce_deadline(now));
        }
        Ok(ended)
    }
}

/// A hang-up is left alone, so that `nohup` works.
fn forward_interruptions(events: Sender<Event>) -> io::Result<()> {
    process::on_signals(&[Signal::INTERRUPT, Signal::TERMINATE], move |_| _ = events.send(Event::Interrupted))
}
