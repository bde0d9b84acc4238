//! Undoes a `Content-Encoding` on the copy that is read.

use std::io::{self, Write};

use flate2::write::{MultiGzDecoder, ZlibDecoder};
use hyper::HeaderMap;
use hyper::header::{ACCEPT_ENCODING, CONTENT_ENCODING, HeaderValue};

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Encoding {
    Identity,
    Gzip,
    Deflate,
    Unknown,
}

pub struct Decoder(Kind);

enum Kind {
    Identity(Bounded),
    Gzip(Box<MultiGzDecoder<Bounded>>),
    Deflate(Box<ZlibDecoder<Bounded>>),
    Unknown,
}

/// A few compressed bytes can stand for gigabytes.
struct Bounded {
    bytes: Vec<u8>,
    room: usize,
}

impl Encoding {
    pub fn of(headers: &HeaderMap) -> Self {
        headers.get(CONTENT_ENCODING).map_or(Self::Identity, |name| Self::named(name.as_bytes()))
    }

    /// Those of the client's offers that the gateway can read too.
    pub fn readable_offers(headers: &HeaderMap) -> HeaderValue {
        let lists = headers.get_all(ACCEPT_ENCODING).iter().filter_map(|list| list.to_str().ok());
        let is_readable = |offer: &&str| {
            let name = offer.split(';').next().unwrap_or_default();
            matches!(Self::named(name.as_bytes()), Self::Gzip | Self::Deflate)
        };
        let offers: Vec<_> = lists.flat_map(|list| list.split(',')).map(str::trim).filter(is_readable).collect();
        let offers = HeaderValue::try_from(offers.join(", ")).ok().filter(|offers| !offers.is_empty());
        offers.unwrap_or(HeaderValue::from_static("identity"))
    }

    fn named(name: &[u8]) -> Self {
        match &*name.trim_ascii().to_ascii_lowercase() {
            b"" | b"identity" => Self::Identity,
            b"gzip" | b"x-gzip" => Self::Gzip,
            b"deflate" => Self::Deflate,
            _ => Self::Unknown,
        }
    }
}

impl Decoder {
    /// Fails once it would give more than `largest` bytes in all.
    pub fn new(encoding: Encoding, largest: usize) -> Self {
        let sink = Bounded { bytes: Vec::new(), room: largest };
        let kind = match encoding {
            Encoding::Identity => Kind::Identity(sink),
            Encoding::Gzip => Kind::Gzip(Box::new(MultiGzDecoder::new(sink))),
            Encoding::Deflate => Kind::Deflate(Box::new(ZlibDecoder::new(sink))),
            Encoding::Unknown => Kind::Unknown,
        };
        Self(kind)
    }

    /// What this chunk adds to the content.
    pub fn decode(&mut self, chunk: &[u8]) -> io::Result<Vec<u8>> {
        let feed = |writer: &mut dyn Write| writer.write_all(chunk).and_then(|()| writer.flush());
        let sink = match &mut self.0 {
            Kind::Identity(sink) => feed(sink).map(|()| sink),
            Kind::Gzip(gzip) => feed(gzip).map(|()| gzip.get_mut()),
            Kind::Deflate(deflate) => feed(deflate).map(|()| deflate.get_mut()),
            Kind::Unknown => Err(io::Error::other("its encoding is neither gzip nor deflate")),
        };
        Ok(std::mem::take(&mut sink?.bytes))
    }
}

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.room = self.room.checked_sub(bytes.len()).ok_or_else(|| io::Error::other("it is too large"))?;
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
