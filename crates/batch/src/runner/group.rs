//! A process group that dies with the runner, even if that is killed outright.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

/// Waits on a pipe that only the runner holds. If that closes with no word, it kills its whole group.
const WATCH: &str = "trap '' HUP INT TERM; read -r _ || kill -s KILL 0";

/// Dropping it kills every process in it.
pub struct Group {
    watcher: Child,
}

impl Group {
    pub fn new() -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", WATCH]).env_clear().process_group(0);
        Ok(Self { watcher: shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()? })
    }

    pub fn id(&self) -> i32 {
        Pid::from_child(&self.watcher).as_raw_pid()
    }

    /// A command can kill its own group, and the watcher with it.
    pub fn is_watched(&mut self) -> bool {
        matches!(self.watcher.try_wait(), Ok(None))
    }

    /// The watcher is not reaped while a command runs, so the id cannot be another group's by now.
    pub fn signal(&self, signal: Signal) {
        let _ = kill_process_group(Pid::from_child(&self.watcher), signal);
    }

    /// Lets live whatever finished commands left running on purpose.
    pub fn disband(mut self) {
        let _ = self.watcher.stdin.as_mut().map(|pipe| pipe.write_all(b"\n"));
    }
}

impl Drop for Group {
    /// `wait` closes the pipe first.
    fn drop(&mut self) {
        let _ = self.watcher.wait();
    }
}
