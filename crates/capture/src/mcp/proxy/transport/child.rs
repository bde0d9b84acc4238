//! A stdio server's process. It has our environment, folder and stderr, and a process group that ends with it.

use std::ffi::OsString;
use std::io::{self, ErrorKind, PipeReader, Read, Write};
use std::process::{ChildStdin, ChildStdout, ExitStatus, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use sealtrail_platform::Signal;
use sealtrail_platform::process::{self, Group};

use crate::mcp::proxy::ProxyError;
use crate::mcp::proxy::call::Loss;
use crate::mcp::wire::{Lines, as_line};

/// How long a server has to end by itself once its input is closed.
const GRACE: Duration = Duration::from_secs(3);
/// And after a signal. Hosts kill us two seconds after theirs, and then nobody would end the group.
const LAST_GRACE: Duration = Duration::from_millis(1500);

pub struct Child {
    input: Mutex<Option<ChildStdin>>,
    group: Group,
    /// Set once the server and the rest of its group are gone.
    status: Mutex<Option<ExitStatus>>,
    has_ended: Condvar,
}

/// The server's stdout. It ends with the server, even if a daemon that it started keeps the pipe open.
pub struct Output {
    stdout: ChildStdout,
    /// Closed when the server has ended.
    alive: PipeReader,
}

impl Child {
    pub fn start(command: &[OsString]) -> Result<(Arc<Self>, Lines<Output>), ProxyError> {
        let program = command.first().cloned().unwrap_or_default();
        let mut builder = process::command(&program);
        builder.args(command.iter().skip(1)).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (mut server, group) =
            Group::led_by(&mut builder).map_err(|error| cannot_start(&program.to_string_lossy(), &error))?;
        let stdout = server.stdout.take().ok_or(io::Error::from(ErrorKind::BrokenPipe))?;
        let input = Mutex::new(server.stdin.take());
        let child = Arc::new(Self { input, group, status: Mutex::default(), has_ended: Condvar::new() });

        let ((alive, while_alive), watched) = (io::pipe()?, Arc::clone(&child));
        thread::spawn(move || {
            let status = server.wait().unwrap_or_default();
            watched.end_group();
            *watched.status.lock() = Some(status);
            watched.has_ended.notify_all();
            drop(while_alive);
        });
        Ok((child, Lines::from_server(Output { stdout, alive })))
    }

    pub fn send(&self, message: &str) -> Result<(), Loss> {
        const CAUSE: &str = "the server no longer reads its input";
        let (line, mut input) = (as_line(message.as_bytes()), self.input.lock());
        let input = input.as_mut().ok_or_else(|| Loss::not_sent(CAUSE))?;
        let written = match input.write(&line) {
            Err(error) if error.kind() == ErrorKind::Interrupted => 0,
            written => written.map_err(|_| Loss::not_sent(CAUSE))?,
        };
        input.write_all(&line[written..]).map_err(|_| Loss::unknown(CAUSE))
    }

    /// Does nothing while a write is stuck, which only the server's end can free.
    pub fn close_input(&self) {
        if let Some(mut input) = self.input.try_lock_for(LAST_GRACE) {
            *input = None;
        }
    }

    /// Ends the server as the specification says: its input closes, then comes SIGTERM, then SIGKILL.
    pub fn stop(&self) -> ExitStatus {
        self.close_input();
        self.wait(GRACE).unwrap_or_else(|| self.terminate(Signal::TERMINATE))
    }

    pub fn terminate(&self, signal: Signal) -> ExitStatus {
        let signal_and_wait = |signal| {
            self.wait(Duration::ZERO).or_else(|| {
                self.group.signal(signal);
                self.wait(LAST_GRACE)
            })
        };
        let signals = [signal].into_iter().chain(std::iter::repeat(Signal::KILL));
        signals.into_iter().find_map(signal_and_wait).unwrap_or_default()
    }

    /// `None` if it still runs after that long.
    pub fn wait(&self, longest: Duration) -> Option<ExitStatus> {
        let mut status = self.status.lock();
        self.has_ended.wait_while_for(&mut status, |status| status.is_none(), longest);
        *status
    }

    fn end_group(&self) {
        let deadline = Instant::now() + LAST_GRACE;
        self.group.signal(Signal::TERMINATE);
        while !self.group.is_empty() {
            if Instant::now() >= deadline {
                return self.group.signal(Signal::KILL);
            }
            thread::sleep(Duration::from_millis(5));
        }
    }
}

impl Read for Output {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        process::read_while(&self.alive, &mut self.stdout, buffer)
    }
}

fn cannot_start(program: &str, error: &io::Error) -> ProxyError {
    let cause = match error.kind() {
        ErrorKind::NotFound if program.contains(' ') => {
            "no such program; give its arguments as separate words".to_owned()
        }
        ErrorKind::NotFound => "no such program; install it, or give its full path".to_owned(),
        ErrorKind::PermissionDenied => "it is not executable; name its interpreter first, or use `chmod +x`".to_owned(),
        _ => error.to_string(),
    };
    ProxyError::Start { program: program.to_owned(), cause }
}
