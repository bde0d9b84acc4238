//! Loopback TCP. Each side proves that it holds a token, and neither sends it.

use std::io;
use std::net::{TcpListener, TcpStream, ToSocketAddrs};

use sealtrail_platform::socket::from_tcp;
use sealtrail_protocol::client::token_proof;
use sealtrail_protocol::{ErrorCode, random};
use serde::Deserialize;

use super::AcceptLoop;
use super::lines::{Connection, accept_all};
use crate::access::{Caller, SHORTEST_TOKEN, same_secret};
use crate::{Result, Signer};

const LONGEST_HANDSHAKE_LINE: usize = 1024;

#[derive(Deserialize)]
struct Challenge {
    nonce: String,
    /// Which token the client holds, since the signer proves itself first. Tracekit's client sends none.
    hint: Option<String>,
}

#[derive(Deserialize)]
struct Response {
    proof: String,
}

pub fn bind(host: &str) -> io::Result<TcpListener> {
    match host.to_socket_addrs()?.all(|address| address.ip().is_loopback()) {
        true => TcpListener::bind(host),
        false => Err(io::Error::other("`tcp://` is not encrypted, so it must be on loopback; use `https://`")),
    }
}

pub fn prepare(signer: &Signer, listener: TcpListener) -> io::Result<AcceptLoop> {
    if Caller::with_tokens(&signer.config).next().is_none() {
        return Err(io::Error::other(format!(
            "it needs a readable `token_file` with at least {SHORTEST_TOKEN} characters"
        )));
    }
    let accepted =
        |stream: io::Result<TcpStream>| stream.and_then(|stream| stream.set_nodelay(true).map(|()| from_tcp(stream)));
    Ok(Box::new(move |signer| accept_all(&signer, listener.incoming().map(accepted), greet)))
}

fn greet(signer: &Signer, connection: &mut Connection) -> Result<Caller> {
    let refused = || ErrorCode::Unauthenticated.because("the token was not proved");
    connection.receive(LONGEST_HANDSHAKE_LINE)?;
    let Challenge { nonce, hint } = serde_json::from_slice(&connection.line).map_err(|_| refused())?;
    let is_hinted =
        |token: &str| hint.as_ref().is_none_or(|hint| same_secret(hint, &token_proof(token, "hint", &nonce)));
    let (token, caller) =
        Caller::with_tokens(&signer.config).find(|(token, _)| is_hinted(token)).ok_or_else(refused)?;

    let own_nonce = hex::encode(random::<16>());
    let proof = serde_json::json!({ "proof": token_proof(&token, "signer", &nonce), "nonce": own_nonce });
    connection.send(format!("{proof}\n").as_bytes()).map_err(|_| refused())?;
    connection.receive(LONGEST_HANDSHAKE_LINE)?;
    let Response { proof } = serde_json::from_slice(&connection.line).map_err(|_| refused())?;
    same_secret(&proof, &token_proof(&token, "client", &own_nonce)).then_some(caller).ok_or_else(refused)
}
