//! Other processes, and Ctrl-C.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, ChildStdout, Command, ExitStatus};

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, STATUS_CONTROL_C_EXIT, SetHandleInformation};
use windows_sys::Win32::System::Threading::{CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW};

pub use super::job::{Group, TetheredGroup};
use crate::{Death, Signal};

pub const BASIC_VARIABLES: &[&str] = &["PATH", "PATHEXT", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE"];

/// `std` looks only for `.exe`, and `npx` is a `.cmd`.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    which::which(&program).map_or_else(|_| Command::new(program), Command::new)
}

pub fn spawn_daemon(command: &mut Command) -> io::Result<Child> {
    // It would inherit our pipes, and whoever waits for them to close would wait for the daemon.
    for stream in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // SAFETY: a missing handle only makes the call fail.
        unsafe { SetHandleInformation(stream, HANDLE_FLAG_INHERIT, 0) };
    }
    let apart = CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP;
    let escaped = command.current_dir("/").creation_flags(apart | CREATE_BREAKAWAY_FROM_JOB).spawn();
    // Our job may forbid leaving. Then the daemon ends with it, and the next client starts another.
    escaped.or_else(|_| command.creation_flags(apart).spawn())
}

pub fn detach() -> io::Result<()> {
    Ok(())
}

pub fn on_signals(_signals: &[Signal], mut handle: impl FnMut(Signal) + Send + 'static) -> io::Result<()> {
    ctrlc::set_handler(move || handle(Signal::INTERRUPT)).map_err(io::Error::other)
}

pub fn survive_size_limit() -> io::Result<()> {
    Ok(())
}

pub fn die_by(_signal: Signal) -> io::Result<()> {
    std::process::exit(STATUS_CONTROL_C_EXIT)
}

pub fn fatal_signal(status: ExitStatus) -> Option<Signal> {
    (status.code() == Some(STATUS_CONTROL_C_EXIT)).then_some(Signal::INTERRUPT)
}

/// The system's own exit codes begin with these four bits.
pub fn death(status: ExitStatus) -> Option<Death> {
    match status.code()? {
        STATUS_CONTROL_C_EXIT => Some(Death::Stopped),
        code => (code.cast_unsigned() >> 28 == 0xC).then_some(Death::Crashed),
    }
}

/// The child's job ends with it, which closes the pipe.
pub fn read_while(_alive: &PipeReader, output: &mut ChildStdout, buffer: &mut [u8]) -> io::Result<usize> {
    output.read(buffer)
}

pub fn raw_stdout() -> io::Result<File> {
    io::stdout().as_handle().try_clone_to_owned().map(File::from)
}
