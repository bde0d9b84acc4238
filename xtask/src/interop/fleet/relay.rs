//! A relay in front of the database that cuts a connection, on demand, during a commit.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

/// A turn's other round trips are shorter than this.
const SHORTEST_WRITE: usize = 600;

#[derive(Default)]
pub struct Cuts {
    /// The next write never arrives.
    pub before: AtomicBool,
    /// The next commit is durable, and its signer never hears so.
    pub after: AtomicBool,
}

/// Gives the relay's port.
pub fn start(database: u16, cuts: Arc<Cuts>) -> io::Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let port = listener.local_addr()?.port();
    let relay = move |signer: TcpStream| -> io::Result<()> {
        let database = TcpStream::connect(("127.0.0.1", database))?;
        let (from, to, own) = (signer.try_clone()?, database.try_clone()?, Arc::clone(&cuts));
        thread::spawn(move || pass(from, to, &own.before, |bytes| bytes.len() > SHORTEST_WRITE));
        let (own, is_commit) = (Arc::clone(&cuts), |bytes: &[u8]| bytes.array_windows().any(|tag| tag == b"COMMIT\0"));
        thread::spawn(move || pass(database, signer, &own.after, is_commit));
        Ok(())
    };
    thread::spawn(move || listener.incoming().flatten().for_each(|signer| drop(relay(signer))));
    Ok(port)
}

fn pass(mut from: TcpStream, mut to: TcpStream, is_due: &AtomicBool, is_the_moment: fn(&[u8]) -> bool) {
    let (mut buffer, _) = ([0; 1 << 16], to.set_nodelay(true));
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        let is_cut = is_the_moment(&buffer[..length]) && is_due.swap(false, Ordering::Relaxed);
        if is_cut || to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
}
