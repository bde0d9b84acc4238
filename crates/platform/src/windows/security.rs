//! Our user's security id, and access lists.

use std::io;
use std::os::windows::io::{FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::null_mut;
use std::sync::LazyLock;

use tempfile::NamedTempFile;
use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetFileSecurityW, GetTokenInformation, SetFileSecurityW, TOKEN_QUERY, TOKEN_USER,
    TokenUser,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::{check, wide};

/// Such as `S-1-5-21-…-1001`.
pub static OWN_ID: LazyLock<Option<String>> = LazyLock::new(|| own_id().ok());

/// Only our user and the system may use the file, or the folder and all that is put in it.
pub fn make_private(path: &Path) -> io::Result<()> {
    let user = OWN_ID.as_ref().ok_or_else(|| io::Error::other("Windows does not say which user this is"))?;
    let (rule, path) = (wide(format!("D:P(A;OICI;FA;;;{user})(A;OICI;FA;;;SY)")), wide(path));
    let mut list = null_mut();
    // SAFETY: both texts end in a zero, and `list` is freed once, after its last use.
    unsafe {
        check(ConvertStringSecurityDescriptorToSecurityDescriptorW(
            rule.as_ptr(),
            SDDL_REVISION_1,
            &mut list,
            null_mut(),
        ))?;
        let set = check(SetFileSecurityW(path.as_ptr(), DACL_SECURITY_INFORMATION, list));
        LocalFree(list);
        set
    }
}

pub fn copy_access(from: &Path, to: &NamedTempFile) -> io::Result<()> {
    // An access list holds at most 64 KiB.
    let (mut room, mut needed) = (vec![0_u64; 9 << 10], 0);
    let (bytes, list) = (size_of_val(&*room) as u32, room.as_mut_ptr().cast());
    // SAFETY: the paths end in a zero, and `list` has `bytes` of aligned room.
    unsafe {
        check(GetFileSecurityW(wide(from).as_ptr(), DACL_SECURITY_INFORMATION, list, bytes, &mut needed))?;
        check(SetFileSecurityW(wide(to.path()).as_ptr(), DACL_SECURITY_INFORMATION, list))
    }
}

fn own_id() -> io::Result<String> {
    let (mut token, mut room, mut needed, mut text) = (null_mut(), [0_u64; 32], 0, null_mut());
    let (bytes, user) = (size_of_val(&room) as u32, room.as_mut_ptr().cast::<TOKEN_USER>());
    // SAFETY: each result is used only after its call has succeeded. `text` ends in a zero, and is freed once.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let _closed_on_return = OwnedHandle::from_raw_handle(token);
        check(GetTokenInformation(token, TokenUser, user.cast(), bytes, &mut needed))?;
        check(ConvertSidToStringSidW((*user).User.Sid, &mut text))?;
        let units: Vec<_> = (0..).map(|at| *text.add(at)).take_while(|unit| *unit != 0).collect();
        LocalFree(text.cast());
        Ok(String::from_utf16_lossy(&units))
    }
}
