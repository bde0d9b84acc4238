//! Other processes, their groups, and signals.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, kill_process_group, test_kill_process_group};
use signal_hook::consts::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGXCPU, SIGXFSZ};
use signal_hook::iterator::Signals;

use crate::{Death, Signal};

/// What a program needs of the environment, and no secret is among them.
pub const BASIC_VARIABLES: &[&str] = &["HOME", "PATH"];

/// Waits on a pipe that only we hold. If that closes with no word, it kills its whole group.
const WATCH: &str = "trap '' HUP INT TERM; read -r _ || kill -s KILL 0";

/// Processes, with all that they start.
#[derive(Clone)]
pub struct Group(Pid);

/// A group that is killed when this is dropped, or when we are killed outright.
pub struct TetheredGroup {
    watcher: Child,
}

/// Finds the program as a shell would.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    Command::new(program)
}

/// Starts a process that outlives us. It must call [`detach`].
pub fn spawn_daemon(command: &mut Command) -> io::Result<Child> {
    command.current_dir("/").spawn()
}

/// Ctrl-C at our parent, or a kill of its process group, no longer reaches us.
pub fn detach() -> io::Result<()> {
    Ok(rustix::process::setsid().map(drop)?)
}

/// From now on these signals go to `handle`, on a thread of its own. Call it once in a process.
pub fn on_signals(signals: &[Signal], mut handle: impl FnMut(Signal) + Send + 'static) -> io::Result<()> {
    let mut caught = Signals::new(signals.iter().map(|signal| signal.0))?;
    std::thread::Builder::new().spawn(move || caught.forever().for_each(|signal| handle(Signal(signal)))).map(drop)
}

/// Makes a limit on file size a failed write, like a full disk, and not a crash.
pub fn survive_size_limit() -> io::Result<()> {
    signal_hook::flag::register(SIGXFSZ, Arc::default()).map(drop)
}

/// Ends this process as if nothing had caught the signal.
pub fn die_by(signal: Signal) -> io::Result<()> {
    signal_hook::low_level::emulate_default_handler(signal.0)
}

pub fn fatal_signal(status: ExitStatus) -> Option<Signal> {
    status.signal().map(Signal)
}

pub fn death(status: ExitStatus) -> Option<Death> {
    match fatal_signal(status)? {
        Signal(SIGABRT | SIGBUS | SIGFPE | SIGILL | SIGSEGV) => Some(Death::Crashed),
        Signal::HANG_UP | Signal::INTERRUPT | Signal::KILL | Signal::TERMINATE => Some(Death::Stopped),
        Signal(SIGXCPU | SIGXFSZ) => Some(Death::OverLimit),
        _ => None,
    }
}

/// Reads a child's output. That ends once `alive` closes, even if a daemon of the child keeps the pipe open.
pub fn read_while(alive: &PipeReader, output: &mut ChildStdout, buffer: &mut [u8]) -> io::Result<usize> {
    let mut ends = [PollFd::new(output, PollFlags::IN), PollFd::new(alive, PollFlags::IN)];
    poll(&mut ends, None)?;
    if ends[0].revents().is_empty() { Ok(0) } else { output.read(buffer) }
}

/// Without the search for newlines and the small buffer that `Stdout` has.
pub fn raw_stdout() -> io::Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from)
}

impl Group {
    pub fn led_by(command: &mut Command) -> io::Result<(Child, Self)> {
        let leader = command.process_group(0).spawn()?;
        let group = Self(Pid::from_child(&leader));
        Ok((leader, group))
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.process_group(self.0.as_raw_pid()).spawn()
    }

    pub fn signal(&self, signal: Signal) {
        let _ = rustix::process::Signal::from_named_raw(signal.0).map(|signal| kill_process_group(self.0, signal));
    }

    pub fn is_empty(&self) -> bool {
        test_kill_process_group(self.0).is_err()
    }
}

impl TetheredGroup {
    pub fn new() -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", WATCH]).env_clear().process_group(0);
        Ok(Self { watcher: shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()? })
    }

    /// The watcher is not reaped while a member runs, so the id cannot be another group's by now.
    pub fn group(&self) -> Group {
        Group(Pid::from_child(&self.watcher))
    }

    /// A member can kill its own group, and the watcher with it.
    pub fn is_tethered(&mut self) -> bool {
        matches!(self.watcher.try_wait(), Ok(None))
    }

    /// Lets its members live on.
    pub fn release(mut self) {
        let _ = self.watcher.stdin.as_mut().map(|pipe| pipe.write_all(b"\n"));
    }
}

impl Drop for TetheredGroup {
    /// `wait` closes the pipe first.
    fn drop(&mut self) {
        let _ = self.watcher.wait();
    }
}
