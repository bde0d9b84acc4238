//! Users, and this process's share of the machine.

use std::fs::Metadata;

use windows_sys::Win32::System::Threading::{GetCurrentThread, SetThreadPriority, THREAD_PRIORITY_BELOW_NORMAL};

use super::security::OWN_ID;

pub const SYSTEM_FILE: &str = r"C:\Program Files\Sealtrail\client.toml";

/// Only administrators can write in that folder.
pub fn is_protected(_system_file: &Metadata) -> bool {
    true
}

/// The last part of our security id, which numbers the users of a machine or a domain.
pub fn own_user() -> u32 {
    OWN_ID.as_ref().and_then(|id| id.rsplit('-').next()?.parse().ok()).unwrap_or(u32::MAX)
}

pub fn login_name(user: u32) -> Option<String> {
    std::env::var("USERNAME").ok().filter(|_| user == own_user())
}

pub fn allow_many_connections() {}

pub fn lower_thread_priority() {
    // SAFETY: the current thread's handle is always valid.
    unsafe { SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_BELOW_NORMAL) };
}
