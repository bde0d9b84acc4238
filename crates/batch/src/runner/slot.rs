//! One of the places in which a command runs: a thread that starts and awaits it, and a group that holds it.

use std::io;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use sealtrail_evidence::batch::{FailureClass, Outcome};
use sealtrail_platform::process::{self, Group, TetheredGroup};
use sealtrail_platform::{Death, Signal};

use super::Event;

/// Between asking a command to stop and killing it.
const GRACE: Duration = Duration::from_secs(2);

pub struct Slot<'a> {
    commands: Sender<(Command, Group)>,
    tethered: TetheredGroup,
    task: Option<Task<'a>>,
}

struct Task<'a> {
    item: &'a str,
    deadline: Option<Instant>,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Running,
    TimedOut,
    Cancelled,
}

impl<'a> Slot<'a> {
    pub fn new(index: usize, events: Sender<Event>) -> io::Result<Self> {
        let (commands, queue) = mpsc::channel();
        let run = |(mut command, group): (Command, Group)| group.spawn(&mut command)?.wait();
        let work = move || queue.into_iter().try_for_each(|next| events.send(Event::Ended(index, run(next))));
        std::thread::Builder::new().stack_size(128 << 10).spawn(work)?;
        Ok(Self { commands, tethered: TetheredGroup::new()?, task: None })
    }

    pub fn is_free(&self) -> bool {
        self.task.is_none()
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.task.as_ref()?.deadline
    }

    pub fn start(&mut self, item: &'a str, command: Command, timeout: Option<Duration>) -> io::Result<()> {
        if !self.tethered.is_tethered() {
            self.tethered = TetheredGroup::new()?;
        }
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        self.task = Some(Task { item, deadline, phase: Phase::Running });
        self.commands.send((command, self.tethered.group())).map_err(|error| io::Error::other(error.to_string()))
    }

    pub fn enforce_deadline(&mut self, now: Instant) {
        if self.deadline().is_some_and(|deadline| deadline <= now) {
            self.stop(Phase::TimedOut);
        }
    }

    pub fn cancel(&mut self) {
        self.stop(Phase::Cancelled);
    }

    /// The item that ended, and how. One that was cut short by [`Slot::cancel`] has no outcome: it may have acted.
    pub fn finish(&mut self, ended: io::Result<ExitStatus>) -> io::Result<Option<(&'a str, Outcome)>> {
        let Some(Task { item, phase, .. }) = self.task.take() else { return Ok(None) };
        if phase != Phase::Running {
            // Ends whatever it started and left behind.
            self.tethered = TetheredGroup::new()?;
        }
        Ok(match phase {
            Phase::Running => Some((item, outcome(ended))),
            Phase::TimedOut => Some((item, Outcome::failed(FailureClass::Timeout, None))),
            Phase::Cancelled => None,
        })
    }

    /// Lets live whatever finished commands left running on purpose.
    pub fn release(self) {
        self.tethered.release();
    }

    /// Asks the first time, and kills from then on.
    fn stop(&mut self, why: Phase) {
        let Some(task) = &mut self.task else { return };
        task.deadline = Some(Instant::now() + GRACE);
        match task.phase {
            Phase::Running => {
                task.phase = why;
                self.tethered.group().signal(Signal::TERMINATE);
            }
            Phase::TimedOut | Phase::Cancelled => self.tethered.group().signal(Signal::KILL),
        }
    }
}

/// Exit codes are read as `sysexits.h`, the shell, `timeout` and Rust use them.
fn outcome(ended: io::Result<ExitStatus>) -> Outcome {
    let status = match ended {
        Ok(status) if status.success() => return Outcome::Completed,
        Ok(status) => status,
        Err(error) => return Outcome::failed(FailureClass::Configuration, Some(format!("cannot start it: {error}"))),
    };
    let class = match (status.code(), process::death(status)) {
        (Some(65 | 66), _) => FailureClass::Input,
        (Some(64 | 77 | 78 | 126 | 127), _) => FailureClass::Configuration,
        (Some(69 | 75 | 76), _) => FailureClass::Provider,
        (Some(124), _) => FailureClass::Timeout,
        (Some(101), _) | (_, Some(Death::Crashed)) => FailureClass::Panic,
        (_, Some(Death::Stopped)) => FailureClass::Cancelled,
        (_, Some(Death::OverLimit)) => FailureClass::Budget,
        _ => FailureClass::Unknown,
    };
    Outcome::failed(class, Some(status.code().map_or_else(|| status.to_string(), |code| format!("exit code {code}"))))
}
