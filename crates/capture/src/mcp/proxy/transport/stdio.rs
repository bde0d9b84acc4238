//! The client's side when it speaks stdio. With a stdio server too, this is threads and blocking pipes alone.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sealtrail_platform::process::raw_stdout;

use super::child::Child;
use super::{Exit, on_signal};
use crate::mcp::proxy::call::Loss;
use crate::mcp::proxy::session::{Route, Session, Step};
use crate::mcp::proxy::{Proxy, ProxyError};
use crate::mcp::wire::{Frame, Id, Lines, as_line};

/// How long the requests in flight have once the client has closed our input. A script may still read the answers.
const LAST_ANSWERS: Duration = Duration::from_secs(60);

/// Sends a frame to the server.
pub type Send = Arc<dyn Fn(&str) + std::marker::Send + Sync>;

pub struct Client {
    pub session: Arc<Session>,
    stdout: Mutex<BufWriter<File>>,
}

pub fn relay_to_child(proxy: &Arc<Proxy>, command: &[OsString]) -> Result<Exit, ProxyError> {
    let (client, started) = (Client::new(proxy)?, Arc::new(OnceLock::<Arc<Child>>::new()));
    let signalled = Arc::clone(&started);
    on_signal(move |signal| _ = signalled.wait().terminate(signal))?;
    let (child, mut output) = Child::start(command)?;
    let child = started.get_or_init(|| child);

    let (sender, receiver) = (Arc::clone(&client), Arc::clone(child));
    let send: Send = Arc::new(move |text| {
        if let Err(loss) = receiver.send(text) {
            sender.lose(&Frame::parse(text).map(|frame| frame.request_ids()).unwrap_or_default(), &loss);
        }
    });
    let (reader, stopped) = (Arc::clone(&client), Arc::clone(child));
    thread::spawn(move || {
        reader.read_input(&send, false);
        stopped.close_input();
        reader.await_last_answers();
        stopped.stop();
    });

    while let Ok(Some(line)) = output.read() {
        client.deliver(line);
    }
    client.end(&Loss::unknown("the server ended before it answered"));
    Ok(child.stop().into())
}

impl Client {
    pub fn new(proxy: &Arc<Proxy>) -> io::Result<Arc<Self>> {
        let stdout = raw_stdout()?;
        Ok(Arc::new(Self {
            session: Session::new(proxy),
            stdout: Mutex::new(BufWriter::with_capacity(64 << 10, stdout)),
        }))
    }

    /// Relays until stdin closes and no call is held any more.
    pub fn read_input(self: &Arc<Self>, send: &Send, mirrors_params: bool) {
        let route = Route { headers: None, mirrors_params, send: &**send };
        let (mut lines, mut holds) = (Lines::from_client(io::stdin()), Vec::new());
        while let Ok(Some(line)) = lines.read() {
            let step = Frame::from_client(line)
                .map_or_else(Step::Answer, |frame| self.session.take_from_client(&frame, &route));
            if let Some(hold) = self.perform(step, send) {
                holds.retain(|hold: &JoinHandle<()>| !hold.is_finished());
                holds.push(hold);
            }
        }
        self.session.stop_holding();
        holds.into_iter().for_each(|hold| _ = hold.join());
    }

    /// Takes a frame from the server, which must be on one line.
    pub fn deliver(&self, frame: &[u8]) {
        if let Some(bytes) = self.session.take_from_server(frame) {
            self.write(&bytes);
        }
    }

    pub fn lose(&self, ids: &[Id], loss: &Loss) {
        self.session.lose(ids, loss).iter().for_each(|response| self.tell(response));
    }

    pub fn await_last_answers(&self) {
        let deadline = Instant::now() + LAST_ANSWERS;
        while self.session.is_busy() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn end(&self, loss: &Loss) {
        self.session.end(loss).iter().for_each(|response| self.tell(response));
        self.session.proxy().close();
    }

    fn perform(self: &Arc<Self>, step: Step, send: &Send) -> Option<JoinHandle<()>> {
        match step {
            Step::Forward(text) => send(&text),
            Step::Answer(response) => self.tell(&response),
            Step::Both { forward, answer } => {
                send(&forward);
                self.tell(&answer);
            }
            Step::Hold(hold) => {
                let (client, send) = (Arc::clone(self), Arc::clone(send));
                return Some(thread::spawn(move || {
                    _ = client.perform(hold.wait(|notice| client.tell(&notice)), &send)
                }));
            }
            Step::Nothing => {}
        }
        None
    }

    fn tell(&self, message: &str) {
        self.write(as_line(message.as_bytes()).trim_ascii_end());
    }

    /// A client that has stopped reading is about to close our input, which is what ends the relay.
    fn write(&self, line: &[u8]) {
        let mut stdout = self.stdout.lock();
        let _ = stdout.write_all(line).and_then(|()| stdout.write_all(b"\n")).and_then(|()| stdout.flush());
    }
}
