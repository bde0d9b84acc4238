//! A bare client of the signer's RPC. It checks and retries nothing, so it serves any signer and can misbehave.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use serde_json::Value;

pub struct Rpc(BufReader<UnixStream>);

impl Rpc {
    pub fn connect(socket: impl AsRef<Path>) -> io::Result<Self> {
        let stream = UnixStream::connect(socket)?;
        stream.set_read_timeout(Some(Duration::from_secs(60)))?;
        Ok(Self(BufReader::new(stream)))
    }

    /// The reply, or the refusal as `{"error": …}`.
    pub fn call(&mut self, request: &Value) -> io::Result<Value> {
        self.exchange(format!("{request}\n").as_bytes())
    }

    pub fn exchange(&mut self, bytes: &[u8]) -> io::Result<Value> {
        self.send(bytes)?;
        let mut line = String::new();
        self.0.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }

    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.get_mut().write_all(bytes)
    }
}

/// One object with the members of both. The second wins.
pub fn merged(base: &Value, more: Value) -> Value {
    let members = base.as_object().into_iter().chain(more.as_object()).flatten();
    members.map(|(name, value)| (name.clone(), value.clone())).collect()
}
