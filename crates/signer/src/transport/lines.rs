//! One thread for each connection, answering its lines in order. A slow or broken client holds up only itself.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use sealtrail_platform::socket::Stream;
use sealtrail_protocol::frame::{self, MAX_FRAME_BYTES};
use sealtrail_protocol::{ErrorCode, RpcError};

use crate::access::Caller;
use crate::methods::{answer, refusal};
use crate::{Result, Signer};

pub const MOST_CONNECTIONS: usize = 2048;
/// For sending one whole request, and for taking an answer. Between requests a connection may rest for ever.
pub const TRANSFER_TIME: Duration = Duration::from_secs(10);
const KEPT_BUFFER: usize = 64 << 10;

static CONNECTIONS: AtomicUsize = AtomicUsize::new(0);

pub struct Connection {
    reader: BufReader<Timed>,
    pub line: Vec<u8>,
}

struct Timed {
    stream: Stream,
    deadline: Option<Instant>,
    is_timeout_set: bool,
}

/// Held for as long as a connection is served.
pub struct Seat(());

impl Seat {
    pub fn take() -> Result<Self> {
        let (seat, taken) = (Self(()), CONNECTIONS.fetch_add(1, Ordering::Relaxed));
        match taken < MOST_CONNECTIONS {
            true => Ok(seat),
            false => Err(ErrorCode::QuotaExceeded
                .because(format_args!("the signer serves {MOST_CONNECTIONS} connections already"))
                .retry_after(200)),
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        CONNECTIONS.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Serves every connection that `greet` can put a name to.
pub fn accept_all(
    signer: &Arc<Signer>,
    incoming: impl Iterator<Item = io::Result<Stream>>,
    greet: impl Fn(&Signer, &mut Connection) -> Result<Caller> + Clone + Send + 'static,
) {
    for stream in incoming {
        let Ok(mut connection) = stream.and_then(Connection::new) else {
            // Out of descriptors, most likely. Trying again at once would only spin.
            thread::sleep(Duration::from_millis(10));
            continue;
        };
        let (signer, greet, seat) = (Arc::clone(signer), greet.clone(), Seat::take());
        if let Err(overload) = &seat {
            connection.refuse(overload);
            continue;
        }
        let _ = thread::Builder::new().spawn(move || {
            let _seat = seat;
            if let Err(error) = greet(&signer, &mut connection).and_then(|caller| connection.serve(&signer, &caller)) {
                connection.refuse(&error);
                connection.drain();
            }
        });
    }
}

pub fn too_slow() -> RpcError {
    ErrorCode::InvalidRequest.because(format_args!("a whole request must arrive within {TRANSFER_TIME:?}"))
}

impl Connection {
    pub fn stream(&self) -> &Stream {
        &self.reader.get_ref().stream
    }

    /// Reads the next line into `line`, which must come now.
    pub fn receive(&mut self, most_bytes: usize) -> Result<()> {
        self.reader.get_mut().deadline = Some(Instant::now() + TRANSFER_TIME);
        let read = frame::read_line(&mut self.reader, &mut self.line, most_bytes);
        self.reader.get_mut().deadline = None;
        read.map_err(|error| if error.kind() == io::ErrorKind::FileTooLarge { frame::too_large() } else { too_slow() })
    }

    pub fn send(&self, line: &[u8]) -> io::Result<()> {
        self.stream().write_all(line)
    }

    fn new(stream: Stream) -> io::Result<Self> {
        stream.set_write_timeout(Some(TRANSFER_TIME))?;
        Ok(Self { reader: BufReader::new(Timed { stream, deadline: None, is_timeout_set: false }), line: Vec::new() })
    }

    fn serve(&mut self, signer: &Signer, caller: &Caller) -> Result<()> {
        while self.reader.fill_buf().is_ok_and(|waiting| !waiting.is_empty()) {
            self.receive(MAX_FRAME_BYTES)?;
            if self.send(&answer(signer, caller, &self.line)).is_err() {
                break;
            }
            self.line.clear();
            self.line.shrink_to(KEPT_BUFFER);
        }
        Ok(())
    }

    fn refuse(&self, error: &RpcError) {
        let _ = self.send(&refusal(error));
    }

    /// Closing with unread input would reset the connection before the client has read why.
    fn drain(mut self) {
        self.line = Vec::new();
        let _ = self.stream().shutdown(std::net::Shutdown::Write);
        self.reader.get_mut().deadline = Some(Instant::now() + Duration::from_secs(2));
        let _ = io::copy(&mut self.reader, &mut io::sink());
    }
}

impl Read for Timed {
    /// Nearly every request arrives whole in the read that waited for it, and so costs no timer.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left.is_some() || self.is_timeout_set {
            // A time of zero is an error here, as it should be.
            self.stream.set_read_timeout(left)?;
            self.is_timeout_set = left.is_some();
        }
        self.stream.read(buffer)
    }
}
