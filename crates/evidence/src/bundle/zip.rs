//! The one zip layout that a bundle may have, so that every reader sees the same files.
//!
//! Zip libraries forgive what this must refuse: gaps, extra fields, comments, and headers that disagree.

use std::io::{self, Read, Seek, SeekFrom};

use super::{MAX_FILE_BYTES, MAX_FILES, MAX_TOTAL_BYTES};
use crate::shape::is_word;

const LOCAL: &[u8] = b"PK\x03\x04";
const CENTRAL: &[u8] = b"PK\x01\x02";
const END: &[u8] = b"PK\x05\x06";
const ZIP64_LOCATOR: &[u8] = b"PK\x06\x07";
const END_BYTES: usize = 22;
const MAX_NAME_BYTES: usize = 255;

/// Zip 2.0, the first with deflate, and the newest version that readers know.
const VERSION: u16 = 20;
const NEWEST_VERSION: u16 = 63;
const DEFLATE: u16 = 8;
/// 1980-01-01, the first date that zip has. Records carry the times that matter.
const DATE: u16 = 0x21;

#[derive(Clone, Debug, Default)]
pub(super) struct Entry {
    pub name: String,
    pub deflated: bool,
    pub crc: u32,
    pub packed_size: u32,
    pub size: u32,
    pub header_offset: u32,
}

impl Entry {
    pub fn data_offset(&self) -> u64 {
        u64::from(self.header_offset) + 30 + self.name.len() as u64
    }

    pub fn local_header(&self) -> Vec<u8> {
        [LOCAL, &self.shared_fields(), self.name.as_bytes()].concat()
    }

    /// What both headers of an entry hold, from the version needed to the length of the extra field.
    fn shared_fields(&self) -> Vec<u8> {
        let head = [VERSION, 0, if self.deflated { DEFLATE } else { 0 }, 0, DATE].map(u16::to_le_bytes);
        let sizes = [self.crc, self.packed_size, self.size].map(u32::to_le_bytes);
        [head.as_flattened(), sizes.as_flattened(), &(self.name.len() as u16).to_le_bytes(), &[0, 0]].concat()
    }

    fn from_shared_fields(fields: &[u8], name: &[u8], header_offset: u32) -> io::Result<Self> {
        let name = String::from_utf8_lossy(name).into_owned();
        let (method, crc, packed_size, size) = (short(fields, 4), long(fields, 10), long(fields, 14), long(fields, 18));
        require(is_safe_name(&name), || format!("`{name}` is not a safe file name"))?;
        require(short(fields, 0) <= NEWEST_VERSION && short(fields, 2) == 0 && short(fields, 24) == 0, || {
            format!("`{name}` uses zip flags, extra fields or encryption")
        })?;
        require(method == 0 || method == DEFLATE, || format!("`{name}` is neither stored nor deflated"))?;
        require(size as usize <= MAX_FILE_BYTES, || format!("`{name}` is over the limit of 64 MiB a file"))?;
        Ok(Self { name, deflated: method == DEFLATE, crc, packed_size, size, header_offset })
    }
}

/// The central directory and end record for entries that end at `offset`.
pub(super) fn directory(entries: &[Entry], offset: u32) -> Vec<u8> {
    let header = |entry: &Entry| {
        let (made_by, place) = (VERSION.to_le_bytes(), entry.header_offset.to_le_bytes());
        [CENTRAL, &made_by, &entry.shared_fields(), &[0; 10], &place, entry.name.as_bytes()].concat()
    };
    let mut bytes: Vec<u8> = entries.iter().flat_map(header).collect();
    bytes.extend(end_record(entries.len() as u16, bytes.len() as u32, offset));
    bytes
}

/// The entries of an archive, once every byte outside their data is accounted for.
pub(super) fn entries(source: &mut (impl Read + Seek)) -> io::Result<Vec<Entry>> {
    let (directory, offset, count) = read_directory(source)?;
    let (mut rest, mut entries, mut next_offset) = (&directory[..], Vec::new(), 0);
    while !rest.is_empty() {
        let entry = take_central_header(&mut rest)?;
        require(u64::from(entry.header_offset) == next_offset, || format!("`{}` is out of place", entry.name))?;
        check_local_header(source, &entry)?;
        next_offset = entry.data_offset() + u64::from(entry.packed_size);
        entries.push(entry);
    }
    require(entries.len() == count && next_offset == offset, || "the zip directory does not match the files".into())?;
    let total: u64 = entries.iter().map(|entry| u64::from(entry.size)).sum();
    require(total <= MAX_TOTAL_BYTES, || "the files are over the limit of 512 MiB in all".into())?;
    Ok(entries)
}

pub(super) fn require(holds: bool, problem: impl FnOnce() -> String) -> io::Result<()> {
    if holds { Ok(()) } else { Err(io::Error::new(io::ErrorKind::InvalidData, problem())) }
}

fn end_record(count: u16, size: u32, offset: u32) -> Vec<u8> {
    [END, &[0; 4], &count.to_le_bytes(), &count.to_le_bytes(), &size.to_le_bytes(), &offset.to_le_bytes(), &[0; 2]]
        .concat()
}

fn read_directory(source: &mut (impl Read + Seek)) -> io::Result<(Vec<u8>, u64, usize)> {
    let not_a_zip = || "it is not a zip file, or was cut short or added to".to_owned();
    let length = source.seek(SeekFrom::End(0))?;
    require(length >= END_BYTES as u64, not_a_zip)?;
    let end = read_at(source, length - END_BYTES as u64, END_BYTES)?;
    let (count, size, offset) = (short(&end, 10), long(&end, 12), long(&end, 16));
    let ends_the_file = u64::from(offset) + u64::from(size) + END_BYTES as u64 == length;
    require(end == end_record(count, size, offset) && ends_the_file, not_a_zip)?;
    let (count, size) = (usize::from(count), size as usize);
    require(count <= MAX_FILES && size <= MAX_FILES * (46 + MAX_NAME_BYTES), || "it holds over 10,000 files".into())?;
    let directory = read_at(source, offset.into(), size)?;
    let looks_like_zip64 = directory.last_chunk::<20>().is_some_and(|tail| tail.starts_with(ZIP64_LOCATOR));
    require(!looks_like_zip64, || "it uses zip64".into())?;
    Ok((directory, offset.into(), count))
}

fn take_central_header(rest: &mut &[u8]) -> io::Result<Entry> {
    let header = rest.split_off(..46).filter(|header| header.starts_with(CENTRAL) && long(header, 32) == 0);
    let parts = header.and_then(|header| Some((header, rest.split_off(..usize::from(short(header, 28)))?)));
    let (header, name) = parts.ok_or_else(|| io::Error::other("the zip directory is damaged, or has comments"))?;
    let entry = Entry::from_shared_fields(&header[6..32], name, long(header, 42))?;
    let is_link = short(header, 40) & 0o170_000 == 0o120_000;
    require(!is_link, || format!("`{}` is a symbolic link", entry.name))?;
    Ok(entry)
}

fn check_local_header(source: &mut (impl Read + Seek), entry: &Entry) -> io::Result<()> {
    let expected = entry.local_header();
    let found = read_at(source, entry.header_offset.into(), expected.len())?;
    // All but the version, the time and the date.
    let agrees = [0..4, 6..10, 14..expected.len()].into_iter().all(|field| found[field.clone()] == expected[field]);
    require(agrees, || format!("the two zip headers of `{}` differ", entry.name))
}

fn is_safe_name(name: &str) -> bool {
    let is_safe_segment = |segment: &str| is_word(segment, b"._-") && segment.bytes().any(|byte| byte != b'.');
    name.len() <= MAX_NAME_BYTES && !name.starts_with('.') && name.split('/').all(is_safe_segment)
}

fn read_at(source: &mut (impl Read + Seek), offset: u64, len: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; len];
    source.seek(SeekFrom::Start(offset))?;
    source.read_exact(&mut bytes).map(|()| bytes)
}

fn short(bytes: &[u8], at: usize) -> u16 {
    u16::from_le_bytes([bytes[at], bytes[at + 1]])
}

fn long(bytes: &[u8], at: usize) -> u32 {
    u32::from(short(bytes, at)) | u32::from(short(bytes, at + 2)) << 16
}
