//! Server-sent events: cuts a stream into events as it arrives, keeping their bytes.

use std::borrow::Cow;
use std::io;

use bytes::{Bytes, BytesMut};
use http_body_util::BodyExt;
use hyper::HeaderMap;
use hyper::header::CONTENT_TYPE;

use super::Body;

pub const MEDIA_TYPE: &str = "text/event-stream";

#[derive(Default)]
pub struct Splitter {
    buffer: BytesMut,
    /// How much of the buffer is known to hold no end of an event.
    scanned: usize,
    within_line: bool,
    after_return: bool,
}

/// With the blank line that ends it.
pub struct Event(pub Bytes);

/// The events of a body.
pub struct Events {
    body: Body,
    splitter: Splitter,
}

impl Events {
    pub fn new(body: Body) -> Self {
        Self { body, splitter: Splitter::default() }
    }

    /// An unfinished last event is dropped, as clients do. Nothing is lost if the future is dropped.
    pub async fn next(&mut self) -> io::Result<Option<Event>> {
        loop {
            if let Some(event) = self.splitter.next_event() {
                return Ok(Some(event));
            }
            let Some(frame) = self.body.frame().await else { return Ok(None) };
            self.splitter.push(&frame?.into_data().unwrap_or_default());
        }
    }
}

impl Splitter {
    pub fn push(&mut self, chunk: &[u8]) {
        self.buffer.extend_from_slice(chunk);
    }

    /// The next event that is whole. Joined, the events and [`Splitter::rest`] are the stream.
    pub fn next_event(&mut self) -> Option<Event> {
        while let Some(length) = memchr::memchr2(b'\r', b'\n', &self.buffer[self.scanned..]) {
            let is_return = self.buffer[self.scanned + length] == b'\r';
            let completes_pair = length == 0 && self.after_return && !is_return;
            let is_blank = length == 0 && !self.within_line && !completes_pair;
            self.scanned += length + 1;
            (self.within_line, self.after_return) = (false, is_return);
            if is_blank {
                if is_return && self.buffer.get(self.scanned) == Some(&b'\n') {
                    (self.scanned, self.after_return) = (self.scanned + 1, false);
                }
                return Some(Event(self.buffer.split_to(std::mem::take(&mut self.scanned)).freeze()));
            }
        }
        if self.scanned < self.buffer.len() {
            (self.scanned, self.within_line, self.after_return) = (self.buffer.len(), true, false);
        }
        None
    }

    /// What came after the last whole event.
    pub fn rest(self) -> Bytes {
        self.buffer.freeze()
    }
}

impl Event {
    pub fn of(data: &[u8]) -> Self {
        Self(Bytes::from_static(b"event: message\n\n")).with_data(data)
    }

    /// The `data` lines, joined. Empty if there are none.
    pub fn data(&self) -> Cow<'_, [u8]> {
        let lines: Vec<_> = self.values("data").collect();
        if let [line] = lines[..] { Cow::Borrowed(line) } else { Cow::Owned(lines.join(&b'\n')) }
    }

    /// `event`, `id` or `retry`.
    pub fn field(&self, name: &'static str) -> Option<&str> {
        str::from_utf8(self.values(name).last()?).ok()
    }

    /// The same event with other data.
    pub fn with_data(&self, data: &[u8]) -> Self {
        let mut bytes = Vec::with_capacity(data.len() + 64);
        let others = lines(&self.0).filter(|line| value(line, "data").is_none()).map(|line| (&b""[..], line));
        for (prefix, line) in others.chain(lines(data).map(|line| (&b"data: "[..], line))) {
            [prefix, line, b"\n"].into_iter().for_each(|part| bytes.extend_from_slice(part));
        }
        bytes.push(b'\n');
        Self(bytes.into())
    }

    fn values(&self, name: &'static str) -> impl Iterator<Item = &[u8]> {
        lines(&self.0).filter_map(move |line| value(line, name))
    }
}

pub fn is_stream(headers: &HeaderMap) -> bool {
    let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.as_bytes().get(..MEDIA_TYPE.len()));
    media_type.is_some_and(|media_type| media_type.eq_ignore_ascii_case(MEDIA_TYPE.as_bytes()))
}

/// Those that are not empty.
fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut start = 0;
    let ends = memchr::memchr2_iter(b'\r', b'\n', bytes).chain([bytes.len()]);
    ends.map(move |end| &bytes[std::mem::replace(&mut start, end + 1)..end]).filter(|line| !line.is_empty())
}

fn value<'a>(line: &'a [u8], name: &str) -> Option<&'a [u8]> {
    match line.strip_prefix(name.as_bytes())? {
        [b':', b' ', value @ ..] | [b':', value @ ..] | value @ [] => Some(value),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::{Event, Splitter};

    #[test]
    fn events_are_the_same_for_every_line_ending_and_chunk_size() {
        for ending in ["\n", "\r\n", "\r"] {
            let stream = "\u{feff}data: a\ndata:b\n\n: note\n\nid: 7\ndata: c\n\ndata: torn".replace('\n', ending);
            for size in 1..=stream.len() {
                let (mut splitter, mut events) = (Splitter::default(), Vec::new());
                for chunk in stream.as_bytes().chunks(size) {
                    splitter.push(chunk);
                    events.extend(std::iter::from_fn(|| splitter.next_event()));
                }
                assert_eq!(events.iter().map(Event::data).collect::<Vec<_>>(), [&b"a\nb"[..], b"", b"c"]);
                assert_eq!(events[2].field("id"), Some("7"));
                let bytes: Vec<_> = events.into_iter().map(|event| event.0).chain([splitter.rest()]).collect();
                assert_eq!(bytes.concat(), stream.as_bytes());
            }
        }
    }

    #[test]
    fn new_data_keeps_the_other_fields() {
        assert_eq!(Event("id: 7\r\ndata: old\r\n\r\n".into()).with_data(b"a\nb").0, "id: 7\ndata: a\ndata: b\n\n");
    }
}
