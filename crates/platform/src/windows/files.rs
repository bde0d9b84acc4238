//! Private, durable and shared files.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FILE_READ_ATTRIBUTES, FileBasicInfo,
    GetDiskFreeSpaceExW, GetFileInformationByHandle, GetFileInformationByHandleEx, LOCKFILE_EXCLUSIVE_LOCK, LockFileEx,
    UnlockFileEx,
};
use windows_sys::Win32::System::IO::OVERLAPPED;

pub(crate) use super::security::copy_access;
use super::security::make_private;
use super::{check, wide};
use crate::Stamp;

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.is_dir();
    let Some(highest) = path.ancestors().take_while(is_missing).last() else { return Ok(()) };
    // The folders below inherit its access list.
    fs::create_dir_all(highest).and_then(|()| make_private(highest)).and_then(|()| fs::create_dir_all(path))
}

pub fn open_private(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    let is_new = !path.exists();
    let file = options.open(path)?;
    if is_new { make_private(path).map(|()| file) } else { Ok(file) }
}

pub fn is_private(_path: &Path) -> Option<bool> {
    None
}

pub fn sync_folder_of(path: &Path) -> io::Result<()> {
    let open = |folder| File::options().append(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(folder);
    path.parent().map_or(Ok(()), |folder| open(folder)?.sync_all())
}

/// Locks here keep readers out, so this one is on a byte far beyond the end.
pub fn lock(file: &File) -> io::Result<()> {
    // SAFETY: the handle is open and synchronous, so the call is done with the offset when it returns.
    check(unsafe { LockFileEx(file.as_raw_handle(), LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &mut far_offset()) })
}

pub fn unlock(file: &File) -> io::Result<()> {
    // SAFETY: as in `lock`.
    check(unsafe { UnlockFileEx(file.as_raw_handle(), 0, 1, 0, &mut far_offset()) })
}

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(buffer, offset)
}

pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let mut filled = 0;
    while filled < buffer.len() {
        filled += match read_at(file, &mut buffer[filled..], offset + filled as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            read => read,
        };
    }
    Ok(())
}

pub fn free_bytes(folder: &Path) -> io::Result<u64> {
    let mut free = 0;
    // SAFETY: the path ends in a zero, and the other two results are optional.
    check(unsafe { GetDiskFreeSpaceExW(wide(folder).as_ptr(), &mut free, null_mut(), null_mut()) }).map(|()| free)
}

impl Stamp {
    pub fn of(file: &File) -> io::Result<Self> {
        let (mut about, mut times) = (BY_HANDLE_FILE_INFORMATION::default(), FILE_BASIC_INFO::default());
        let (handle, bytes) = (file.as_raw_handle(), size_of_val(&times) as u32);
        // SAFETY: the handle is open, and each result has the type that its call writes.
        unsafe {
            check(GetFileInformationByHandle(handle, &mut about))?;
            check(GetFileInformationByHandleEx(handle, FileBasicInfo, (&raw mut times).cast(), bytes))?;
        }
        let joined = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        Ok(Self {
            inode: (about.dwVolumeSerialNumber.into(), joined(about.nFileIndexHigh, about.nFileIndexLow)),
            len: joined(about.nFileSizeHigh, about.nFileSizeLow),
            modified: unix_time(times.LastWriteTime),
            changed: unix_time(times.ChangeTime),
        })
    }

    pub fn at(path: &Path) -> io::Result<Self> {
        let mut options = File::options();
        Self::of(&options.access_mode(FILE_READ_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)?)
    }
}

fn far_offset() -> OVERLAPPED {
    let mut offset = OVERLAPPED::default();
    offset.Anonymous.Anonymous.OffsetHigh = 1 << 30;
    offset
}

/// Windows counts tenths of a microsecond since 1601.
fn unix_time(ticks: i64) -> (i64, i64) {
    const SECONDS_TO_1970: i64 = 11_644_473_600;
    (ticks / 10_000_000 - SECONDS_TO_1970, ticks % 10_000_000 * 100)
}
