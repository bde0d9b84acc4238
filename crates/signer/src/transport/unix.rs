//! A Unix socket, where the kernel says which user is calling.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use sealtrail_protocol::client::user_of_peer;
use sealtrail_protocol::{ErrorCode, create_private_dir};

use super::AcceptLoop;
use super::lines::{Connection, accept_all};
use crate::access::Caller;
use crate::{Result, Signer};

pub fn bind(signer: &Signer, path: &Path) -> io::Result<AcceptLoop> {
    let is_own = path == signer.home.socket();
    if is_own {
        let folder = path.with_file_name("");
        create_private_dir(&folder)?;
        if folder.metadata()?.uid() != rustix::process::geteuid().as_raw() {
            return Err(io::Error::other("its folder belongs to another user"));
        }
    }
    let is_left_over =
        path.symlink_metadata().is_ok_and(|file| file.file_type().is_socket()) && UnixStream::connect(path).is_err();
    if is_left_over {
        fs::remove_file(path)?;
    }
    let listener = UnixListener::bind(path)?;
    // On a shared signer anyone may knock. Only the configured users get an answer.
    fs::set_permissions(
        path,
        Permissions::from_mode(if signer.config.is_shared() && !is_own { 0o666 } else { 0o600 }),
    )?;
    Ok(Box::new(move |signer| accept_all(&signer, listener.incoming(), greet)))
}

fn greet(signer: &Signer, connection: &mut Connection) -> Result<Caller> {
    Caller::from_user(
        &signer.config,
        user_of_peer(connection.stream()).map_err(|error| ErrorCode::Unauthenticated.because(error))?,
    )
}
