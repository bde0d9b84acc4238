//! The ways in. Each proves who is calling, then hands lines to [`crate::methods::answer`].

mod https;
mod lines;
mod local;
mod tcp;
pub(crate) mod tls;

use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io, thread};

use sealtrail_platform::system::allow_many_connections;

use crate::{ServiceError, Signer};

/// Dropping it removes the socket files, so that clients start a new signer instead of reaching a stopping one.
#[derive(Default)]
pub struct Listeners {
    addresses: Vec<String>,
    socket_files: Vec<PathBuf>,
    unstarted: Vec<AcceptLoop>,
}

type AcceptLoop = Box<dyn FnOnce(Arc<Signer>) + Send>;

impl Listeners {
    pub fn bind(signer: &Signer) -> Result<Self, ServiceError> {
        allow_many_connections();
        let mut listeners = Self::default();
        for address in signer.config.listen.iter().cloned().chain([signer.home.socket().display().to_string()]) {
            listeners
                .add(signer, &address)
                .map_err(|error| ServiceError::Listen { address, cause: error.to_string() })?;
        }
        Ok(listeners)
    }

    pub fn serve(&mut self, signer: &Arc<Signer>) {
        for accept in self.unstarted.drain(..) {
            let signer = Arc::clone(signer);
            thread::spawn(move || accept(signer));
        }
    }

    /// With the port that was picked for port 0.
    pub fn addresses(&self) -> &[String] {
        &self.addresses
    }

    fn add(&mut self, signer: &Signer, address: &str) -> io::Result<()> {
        let Some((scheme, host)) = address.split_once("://") else {
            self.unstarted.push(local::bind(signer, address.as_ref())?);
            self.socket_files.push(address.into());
            self.addresses.push(address.to_owned());
            return Ok(());
        };
        let (listener, accept): (_, fn(&Signer, TcpListener) -> io::Result<AcceptLoop>) = match scheme {
            "tcp" => (tcp::bind(host)?, tcp::prepare),
            "https" => (https::bind(signer, host)?, https::prepare),
            _ => return Err(io::Error::other("name a socket path, `tcp://HOST:PORT` or `https://HOST:PORT`")),
        };
        self.addresses.push(format!("{scheme}://{}", listener.local_addr()?));
        self.unstarted.push(accept(signer, listener)?);
        Ok(())
    }
}

impl Drop for Listeners {
    fn drop(&mut self) {
        self.socket_files.iter().for_each(|file| drop(fs::remove_file(file)));
    }
}
