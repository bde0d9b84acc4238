//! Users, and this process's share of the machine.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use nix::unistd::{Uid, User};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Where an administrator pins every user's signer.
pub const SYSTEM_FILE: &str = "/etc/sealtrail/client.toml";

pub fn is_protected(system_file: &Metadata) -> bool {
    system_file.uid() == 0 && system_file.mode() & 0o022 == 0
}

pub fn own_user() -> u32 {
    rustix::process::geteuid().as_raw()
}

pub fn login_name(user: u32) -> Option<String> {
    Some(User::from_uid(Uid::from_raw(user)).ok()??.name)
}

/// The usual soft limit of 1,024 files is below our limits of connections.
pub fn allow_many_connections() {
    const MOST_ON_MACOS: u64 = 10_240;
    let limit = getrlimit(Resource::Nofile);
    let current = limit.current.map(|current| current.max(limit.maximum.unwrap_or(MOST_ON_MACOS)));
    let _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
}

/// This thread gets only the processor time that others leave over, where a thread has a priority of its own.
pub fn lower_thread_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
}
