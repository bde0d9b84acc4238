//! Everything that differs between Unix and Windows. `unix` and `windows` have the same items, and `unix` documents them.

mod staged;

cfg_select! {
    windows => {
        mod windows;
        pub use windows::{files, process, socket, system};
    }
    _ => {
        mod unix;
        pub use unix::{files, process, socket, system};
    }
}

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{ffi, io};

/// Unlike `std`'s, it gives Windows paths as people and other programs spell them.
pub use dunce::canonicalize;
use serde::{Deserialize, Serialize};
pub use staged::StagedFile;

/// Who may use a new file or socket.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Owner,
    Anyone,
}

/// What changes when a file does. Times are Unix seconds and nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: (u64, u64),
    pub len: u64,
    pub modified: (i64, i64),
    pub changed: (i64, i64),
}

/// A Unix signal. Windows has [`Signal::INTERRUPT`] alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Signal(i32);

impl Signal {
    pub const HANG_UP: Self = Self(1);
    pub const INTERRUPT: Self = Self(2);
    pub const QUIT: Self = Self(3);
    pub const KILL: Self = Self(9);
    pub const TERMINATE: Self = Self(15);
}

/// Why the system ended a process.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Death {
    Crashed,
    Stopped,
    OverLimit,
}

pub fn host_name() -> ffi::OsString {
    gethostname::gethostname()
}

/// While `condition` holds, an abort ends the process with this code.
pub fn exit_on_abort(code: u8, condition: Arc<AtomicBool>) -> io::Result<()> {
    signal_hook::flag::register_conditional_shutdown(signal_hook::consts::SIGABRT, code.into(), condition).map(drop)
}
