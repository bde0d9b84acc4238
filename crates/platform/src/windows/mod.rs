//! Windows. Each item is documented at its namesake in `unix`; comments here say what differs.

#![expect(unsafe_code, reason = "`std` has no job objects, access lists, file ids or byte-range locks")]

pub mod files;
mod job;
pub mod process;
mod security;
pub mod socket;
pub mod system;

use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;

fn check(succeeded: windows_sys::core::BOOL) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}
