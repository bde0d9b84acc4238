//! Starts the personal signer when nothing answers on its socket, and replaces one from an older release.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use sealtrail_platform::files::create_private_dir;
use sealtrail_platform::process::{BASIC_VARIABLES, spawn_daemon};

use super::socket::SocketLink;
use crate::frame::{self, Envelope};
use crate::messages::{Greeting, Hello, Shutdown};
use crate::{Home, Request};

const POLL: Duration = Duration::from_micros(500);

pub(super) fn connect(home: &Home, socket: &Path, deadline: Instant) -> io::Result<SocketLink> {
    if let Some(link) = current_signer(socket, deadline)? {
        return Ok(link);
    }
    // Of many clients at once, the one that holds this lock starts the signer and the others find it running.
    create_private_dir(&home.signer_dir())?;
    let turn = File::create(home.signer_dir().join("start.lock"))?;
    poll_until(deadline, || match turn.try_lock() {
        Ok(()) => Ok(Some(())),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    })?;
    match current_signer(socket, deadline)? {
        Some(link) => Ok(link),
        None => start(home, socket, deadline),
    }
}

/// `None` if no signer listens, or if an older one did and has been told to stop.
fn current_signer(socket: &Path, deadline: Instant) -> io::Result<Option<SocketLink>> {
    let greeted = SocketLink::personal(socket).and_then(|mut link| Ok((ask(&mut link, &Hello {}, deadline)?, link)));
    match greeted {
        Ok((Ok(Greeting { version, .. }), mut link)) if numbers(&version) < numbers(env!("CARGO_PKG_VERSION")) => {
            let _ = ask(&mut link, &Shutdown {}, deadline);
            Ok(None)
        }
        Ok((_, link)) => Ok(Some(link)),
        Err(error) if super::is_timeout(&error) || error.kind() == io::ErrorKind::InvalidData => Err(error),
        Err(_) => Ok(None),
    }
}

fn ask<R: Request>(
    link: &mut SocketLink,
    request: &R,
    deadline: Instant,
) -> io::Result<Result<R::Reply, crate::RpcError>> {
    let line = frame::encode(&Envelope::default(), request).map_err(io::Error::other)?;
    Ok(frame::decode_reply(&link.exchange(&line, deadline)?)?)
}

fn numbers(version: &str) -> Vec<u32> {
    version.split(['.', '-']).map_while(|part| part.parse().ok()).collect()
}

fn start(home: &Home, socket: &Path, deadline: Instant) -> io::Result<SocketLink> {
    let mut command = Command::new(own_binary()?);
    // It outlives this client, so it takes neither its pipes, its folder nor the secrets in its environment.
    command.args(["signer", "serve", "--background"]).env_clear();
    command
        .env("SEALTRAIL_HOME", home.root())
        .envs(BASIC_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    let mut signer =
        spawn_daemon(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(home.signer_log())?))?;
    let link = poll_until(deadline, || {
        let ended = signer.try_wait()?;
        match (current_signer(socket, deadline)?, ended) {
            (None, Some(_)) => {
                let said = fs::read_to_string(home.signer_log())?;
                Err(io::Error::other(format!("it did not start: {}", said.trim().trim_start_matches("error: "))))
            }
            (link, _) => Ok(link),
        }
    });
    // Otherwise a signer that ends before a long-lived client would stay a zombie.
    std::thread::spawn(move || signer.wait());
    link
}

/// After an upgrade, Linux reports the replaced file as `PATH (deleted)`; the new one is at `PATH`.
fn own_binary() -> io::Result<std::path::PathBuf> {
    let path = std::env::current_exe()?;
    Ok(path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map_or_else(|| path.clone(), Into::into))
}

fn poll_until<T>(deadline: Instant, mut probe: impl FnMut() -> io::Result<Option<T>>) -> io::Result<T> {
    while Instant::now() < deadline {
        if let Some(found) = probe()? {
            return Ok(found);
        }
        std::thread::sleep(POLL);
    }
    Err(io::ErrorKind::TimedOut.into())
}
