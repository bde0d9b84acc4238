//! A connection that carries one line each way: a socket with a path, or loopback TCP after a handshake.

use std::io::{self, BufReader, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::path::Path;
use std::time::Instant;

use sealtrail_platform::socket::{self, Stream};
use serde_json::{Value, json};

use super::time_left;
use crate::frame;

pub(super) struct SocketLink {
    stream: BufReader<Stream>,
}

impl SocketLink {
    pub fn unix(path: &Path) -> io::Result<Self> {
        Ok(Self { stream: BufReader::new(socket::connect(path)?) })
    }

    /// A long home's socket lies in a shared folder, so the process behind it must prove to be ours.
    pub fn personal(path: &Path) -> io::Result<Self> {
        let link = Self::unix(path)?;
        match socket::is_own(link.stream.get_ref())? {
            true => Ok(link),
            false => Err(distrust("another user's process listens there")),
        }
    }

    /// Each side proves that it holds the token, the signer first. Neither sends it.
    pub fn tcp(host: &str, token: &str, deadline: Instant) -> io::Result<Self> {
        let address = host.to_socket_addrs()?.find(|address| address.ip().is_loopback());
        let address =
            address.ok_or_else(|| distrust("`tcp://` is not encrypted, so it must be on loopback; use `https://`"))?;
        let stream = TcpStream::connect_timeout(&address, time_left(deadline))?;
        stream.set_nodelay(true)?;
        let mut link = Self { stream: BufReader::new(socket::from_tcp(stream)) };

        let nonce = hex::encode(crate::random::<16>());
        let hello =
            frame::to_line(&json!({ "method": "hello", "nonce": nonce, "hint": token_proof(token, "hint", &nonce) }))?;
        let answer: Value = serde_json::from_slice(&link.exchange(&hello, deadline)?)?;
        let (Some(proof), Some(their_nonce)) = (answer["proof"].as_str(), answer["nonce"].as_str()) else {
            return Err(distrust("it does not know this token"));
        };
        if proof != token_proof(token, "signer", &nonce) {
            return Err(distrust("it does not hold the same token"));
        }
        let proof = frame::to_line(&json!({ "proof": token_proof(token, "client", their_nonce) }))?;
        link.stream.get_mut().write_all(&proof)?;
        Ok(link)
    }

    pub fn exchange(&mut self, line: &[u8], deadline: Instant) -> io::Result<Vec<u8>> {
        let stream = self.stream.get_mut();
        stream.set_write_timeout(Some(time_left(deadline)))?;
        stream.set_read_timeout(Some(time_left(deadline)))?;
        stream.write_all(line)?;
        let mut answer = Vec::new();
        frame::read_line(&mut self.stream, &mut answer, usize::MAX)?;
        Ok(answer)
    }
}

/// What `side` sends in the TCP handshake to show that it holds the token.
pub fn token_proof(token: &str, side: &str, nonce: &str) -> String {
    hex::encode(sealtrail_evidence::hmac(token.as_bytes(), format!("{side}\n{nonce}").as_bytes()))
}

fn distrust(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}
