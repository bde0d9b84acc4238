//! A socket with a path, where the system says which user is calling.

use std::io;
use std::path::Path;
use std::sync::Arc;

use sealtrail_platform::Access;
use sealtrail_platform::files::create_private_dir;
use sealtrail_platform::socket::{Listener, is_safe_folder};
use sealtrail_protocol::ErrorCode;

use super::AcceptLoop;
use super::lines::{Connection, accept_all};
use crate::Signer;
use crate::access::Caller;

pub fn bind(signer: &Signer, path: &Path) -> io::Result<AcceptLoop> {
    let is_own = path == signer.home.socket();
    if is_own {
        let folder = path.with_file_name("");
        create_private_dir(&folder)?;
        if !is_safe_folder(&folder)? {
            return Err(io::Error::other("its folder belongs to another user"));
        }
    }
    // On a shared signer anyone may knock. Only the configured users get an answer.
    let access = if signer.config.is_shared() && !is_own { Access::Anyone } else { Access::Owner };
    let listener = Arc::new(Listener::bind(path, access)?);
    let asked = Arc::clone(&listener);
    let greet = move |signer: &Signer, connection: &mut Connection| {
        let user = asked.identify(connection.stream()).map_err(|error| ErrorCode::Unauthenticated.because(error))?;
        Caller::from_user(&signer.config, user)
    };
    Ok(Box::new(move |signer| accept_all(&signer, listener.incoming(), greet)))
}
