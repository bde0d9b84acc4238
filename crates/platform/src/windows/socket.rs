//! A socket with a path. Python and Node have no Unix sockets here, so it is loopback TCP.
//!
//! The path is a private file of one line, `PORT CALL ANSWER`, with two secrets that are new for each listener. A client sends the first
//! and awaits the second. So both sides could read the file, and whoever takes a dead listener's port learns nothing of use.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::time::Duration;

use crate::{Access, files, system};

pub const LONGEST_PATH: usize = usize::MAX;
/// Loopback accepts at once, but takes seconds to refuse.
const CONNECT_TIME: Duration = Duration::from_millis(250);
const HANDSHAKE_TIME: Duration = Duration::from_secs(5);

pub type Stream = TcpStream;

pub struct Listener {
    socket: TcpListener,
    call: String,
    answer: String,
}

pub fn connect(path: &Path) -> io::Result<Stream> {
    let nobody = |_| io::Error::new(ErrorKind::ConnectionRefused, "nobody listens there");
    let (port, call, answer) = read_file(path)?;
    let mut stream = TcpStream::connect_timeout(&(Ipv4Addr::LOCALHOST, port).into(), CONNECT_TIME).map_err(nobody)?;
    stream.write_all(call.as_bytes()).and_then(|()| expect(&stream, &answer)).map_err(nobody)?;
    Ok(stream)
}

/// `connect` has proved it.
pub fn is_own(_stream: &Stream) -> io::Result<bool> {
    Ok(true)
}

pub fn from_tcp(stream: TcpStream) -> Stream {
    stream
}

/// No path is too long here, so no socket lies in a folder that users share.
pub fn is_safe_folder(_folder: &Path) -> io::Result<bool> {
    Ok(true)
}

impl Listener {
    pub fn bind(path: &Path, access: Access) -> io::Result<Self> {
        if access == Access::Anyone {
            return Err(io::Error::other("on Windows, other users need `tcp://HOST:PORT` and a token"));
        }
        if path.metadata().is_ok_and(|file| file.len() > 0) && (read_file(path).is_err() || connect(path).is_ok()) {
            return Err(ErrorKind::AddrInUse.into());
        }
        let (socket, call, answer) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, secret()?, secret()? + "\n");
        // In place, since a file that clients keep reading cannot be renamed over.
        let mut file = files::open_private(File::options().write(true).create(true).truncate(true), path)?;
        file.write_all(format!("{} {call} {answer}", socket.local_addr()?.port()).as_bytes())?;
        Ok(Self { socket, call, answer })
    }

    pub fn incoming(&self) -> impl Iterator<Item = io::Result<Stream>> {
        self.socket.incoming()
    }

    pub fn identify(&self, mut stream: &Stream) -> io::Result<u32> {
        expect(stream, &self.call)?;
        stream.write_all(self.answer.as_bytes()).map(|()| system::own_user())
    }
}

fn read_file(path: &Path) -> io::Result<(u16, String, String)> {
    let text = std::fs::read_to_string(path)?;
    let mut words = text.split(' ');
    let mut parse = || Some((words.next()?.parse().ok()?, words.next()?.to_owned(), words.next()?.to_owned()));
    parse().ok_or_else(|| io::Error::other("it is not a socket"))
}

fn expect(mut stream: &Stream, secret: &str) -> io::Result<()> {
    let mut received = vec![0; secret.len()];
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(HANDSHAKE_TIME))?;
    stream.read_exact(&mut received)?;
    // Every byte is compared, so the time taken tells nothing.
    match received.iter().zip(secret.bytes()).fold(0, |differences, (one, other)| differences | (one ^ other)) {
        0 => stream.set_read_timeout(None),
        _ => Err(io::Error::new(ErrorKind::PermissionDenied, "the caller has not read the socket's file")),
    }
}

fn secret() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(hex::encode(bytes))
}
