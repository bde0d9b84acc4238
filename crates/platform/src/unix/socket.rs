//! A socket with a path, on which each side learns which user the other is.

use std::fs::{self, Permissions};
use std::io;
use std::net::TcpStream;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use crate::{Access, system};

/// `sun_path` holds 104 bytes on macOS and 108 on Linux.
pub const LONGEST_PATH: usize = 100;

pub type Stream = UnixStream;

pub struct Listener(UnixListener);

pub fn connect(path: &Path) -> io::Result<Stream> {
    UnixStream::connect(path)
}

/// Whether our own user listens at the other end.
pub fn is_own(stream: &Stream) -> io::Result<bool> {
    Ok(user_of_peer(stream)? == system::own_user())
}

/// Once connected, both kinds take the same calls.
pub fn from_tcp(stream: TcpStream) -> Stream {
    OwnedFd::from(stream).into()
}

/// The owner of a folder could put another socket in the place of ours.
pub fn is_safe_folder(folder: &Path) -> io::Result<bool> {
    Ok(folder.metadata()?.uid() == system::own_user())
}

impl Listener {
    /// Replaces a socket on which nobody listens any more.
    pub fn bind(path: &Path, access: Access) -> io::Result<Self> {
        if path.symlink_metadata().is_ok_and(|file| file.file_type().is_socket()) && connect(path).is_err() {
            fs::remove_file(path)?;
        }
        let listener = UnixListener::bind(path)?;
        fs::set_permissions(path, Permissions::from_mode(if access == Access::Anyone { 0o666 } else { 0o600 }))?;
        Ok(Self(listener))
    }

    pub fn incoming(&self) -> impl Iterator<Item = io::Result<Stream>> {
        self.0.incoming()
    }

    /// Which user is calling. Call it before anything is read, and on the connection's own thread: it may wait.
    pub fn identify(&self, stream: &Stream) -> io::Result<u32> {
        user_of_peer(stream)
    }
}

fn user_of_peer(stream: &Stream) -> io::Result<u32> {
    cfg_select! {
        target_os = "linux" => Ok(rustix::net::sockopt::socket_peercred(stream)?.uid.as_raw()),
        _ => Ok(nix::unistd::getpeereid(stream)?.0.as_raw()),
    }
}
