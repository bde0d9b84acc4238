//! Either end of an HTTP/1.1 connection, by hand, so that a test decides each byte and when it is sent.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

pub struct Wire(BufReader<TcpStream>);

/// A request or a response.
#[derive(Debug)]
pub struct Message {
    pub head: String,
    pub body: Vec<u8>,
}

/// A server on a free loopback port.
pub struct Stub(TcpListener);

impl Wire {
    /// Takes `http://HOST:PORT`.
    pub fn connect(url: &str) -> io::Result<Self> {
        Self::over(TcpStream::connect(url.trim_start_matches("http://"))?)
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        self.0.get_mut().write_all(bytes.as_ref())
    }

    /// `start` is the first line, and any headers on further lines.
    pub fn send_whole(&mut self, start: &str, body: impl AsRef<[u8]>) -> io::Result<()> {
        let head = format!("{}\r\ncontent-length: {}\r\n\r\n", with_crlf(start), body.as_ref().len());
        self.send([head.as_bytes(), body.as_ref()].concat())
    }

    pub fn begin_chunks(&mut self, start: &str) -> io::Result<()> {
        self.send(format!("{}\r\ntransfer-encoding: chunked\r\n\r\n", with_crlf(start)))
    }

    /// An empty chunk ends the body.
    pub fn send_chunks<'a>(&mut self, chunks: impl IntoIterator<Item = &'a [u8]>) -> io::Result<()> {
        let framed = |chunk: &[u8]| [format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat();
        self.send(chunks.into_iter().map(framed).collect::<Vec<_>>().concat())
    }

    /// The next message, with its body left unread.
    pub fn head(&mut self) -> io::Result<Message> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            head += &self.line()?;
        }
        Ok(Message { head, body: Vec::new() })
    }

    /// Empty at the end of the body.
    pub fn chunk(&mut self) -> io::Result<Vec<u8>> {
        let length = usize::from_str_radix(self.line()?.trim(), 16).map_err(io::Error::other)?;
        let chunk = self.bytes(length)?;
        self.line().map(|_| chunk)
    }

    pub fn remaining_chunks(&mut self) -> io::Result<Vec<u8>> {
        let chunks =
            std::iter::repeat_with(|| self.chunk()).take_while(|chunk| !chunk.as_ref().is_ok_and(Vec::is_empty));
        Ok(chunks.collect::<io::Result<Vec<_>>>()?.concat())
    }

    pub fn message(&mut self) -> io::Result<Message> {
        let message = self.head()?;
        let body = match message.header("transfer-encoding") {
            Some(_) => self.remaining_chunks()?,
            None => self.bytes(message.header("content-length").unwrap_or("0").parse().map_err(io::Error::other)?)?,
        };
        Ok(Message { body, ..message })
    }

    /// Waits for the other end to close.
    pub fn closes(mut self) -> bool {
        self.0.read_to_end(&mut Vec::new()).err().is_none_or(|error| error.kind() == io::ErrorKind::ConnectionReset)
    }

    fn over(stream: TcpStream) -> io::Result<Self> {
        stream.set_nonblocking(false)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(Duration::from_secs(60)))?;
        Ok(Self(BufReader::new(stream)))
    }

    fn line(&mut self) -> io::Result<String> {
        let mut line = String::new();
        if self.0.read_line(&mut line)? == 0 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(line) }
    }

    fn bytes(&mut self, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.0.read_exact(&mut bytes).map(|()| bytes)
    }
}

impl Message {
    /// A request's path, or a response's status.
    pub fn subject(&self) -> &str {
        self.head.split_whitespace().nth(1).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().skip(1).filter_map(|line| line.split_once(':'));
        headers.find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).expect("the body is JSON")
    }
}

impl Stub {
    pub fn bind() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").expect("a free port"))
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.0.local_addr().expect("a bound address"))
    }

    /// A connection that is already waiting.
    pub fn try_accept(&self) -> Option<Wire> {
        self.0.set_nonblocking(true).and_then(|()| Wire::over(self.0.accept()?.0)).ok()
    }

    /// Answers every request from now on, with a thread for each connection. Returns the URL.
    pub fn serve(self, answer: impl Fn(Message, &mut Wire) -> io::Result<()> + Send + Sync + 'static) -> String {
        let (url, answer) = (self.url(), Arc::new(answer));
        std::thread::spawn(move || {
            for mut wire in self.0.incoming().flatten().flat_map(Wire::over) {
                let answer = Arc::clone(&answer);
                std::thread::spawn(
                    move || while wire.message().and_then(|request| answer(request, &mut wire)).is_ok() {},
                );
            }
        });
        url
    }
}

fn with_crlf(lines: &str) -> String {
    lines.trim().replace('\n', "\r\n")
}
