//! One file of a log as it was when a query began, and the reading of its lines.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memrchr};
use sealtrail_platform::{Stamp, files};

use super::names;
use super::source::Source;
use crate::error::{Doing, if_present};
use crate::line::{self, Fields};
use crate::{Error, Result};

/// Small enough to stay in a core's cache between the read and the scan.
const BLOCK_BYTES: usize = 128 << 10;
/// 256 times what the specification allows. A longer line is passed on cut, so it is no entry.
const LONGEST_LINE: usize = 16 << 20;
const HEAD_BYTES: u64 = 4096;

pub struct Part {
    pub log: Arc<Path>,
    pub path: PathBuf,
    pub stamp: Stamp,
    /// Only the active file is held open: it may be renamed, and a log can have more files than we may open.
    held: Option<Arc<File>>,
}

/// A line without its newline. Offsets in a gzipped file count unpacked bytes.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub offset: u64,
    pub bytes: &'a [u8],
}

impl<'a> Line<'a> {
    pub fn is_blank(&self) -> bool {
        line::trim(self.bytes).trim_ascii().is_empty()
    }

    /// The lines of a block that starts at `offset`.
    pub fn all(offset: u64, block: &'a [u8]) -> impl Iterator<Item = Self> {
        let unended = block.last().is_some_and(|last| *last != b'\n').then_some(block.len());
        let mut start = 0;
        memchr_iter(b'\n', block).chain(unended).map(move |end| {
            let line = Self { offset: offset + start as u64, bytes: &block[start..end] };
            start = end + 1;
            line
        })
    }
}

impl Part {
    /// The files of a log at one moment, oldest first, whatever its writers are doing.
    pub fn all_of(log: &Path) -> Result<Vec<Self>> {
        let log: Arc<Path> = log.into();
        loop {
            if let Some(parts) = Self::list(&log).doing("read", &log)? {
                return Ok(parts);
            }
        }
    }

    pub fn opens_with_entry(path: &Path) -> bool {
        let head = head(path).unwrap_or_default();
        let is_entry = |line: Line| Fields::parse(line.bytes).is_ok_and(|fields| !fields.version.is_empty());
        let has = |name: &str| memchr::memmem::find(&head, name.as_bytes()).is_some();
        let is_long_entry = || memchr(b'\n', &head).is_none() && has("\"version\"") && has("\"content_id\"");
        Line::all(0, &head).any(is_entry) || is_long_entry()
    }

    /// Whether `packed` is a copy, perhaps unfinished, of `plain`.
    pub fn is_packed_copy(packed: &Path, plain: &Path) -> io::Result<bool> {
        Ok(packed == plain.with_added_extension("gz") && head(plain)?.starts_with(&head(packed)?))
    }

    pub fn is_gzipped(&self) -> bool {
        names::is_gzipped(&self.path)
    }

    /// Where the lines end. For a gzipped file that is not known.
    pub fn end(&self) -> u64 {
        if self.is_gzipped() { u64::MAX } else { self.stamp.len }
    }

    /// Where the last line that has its newline ends.
    pub fn end_of_whole_lines(&self) -> Result<u64> {
        let mut end = self.end();
        while end > 0 && !self.is_gzipped() {
            let start = end.saturating_sub(HEAD_BYTES);
            let mut newline = None;
            self.fetch([(start, (end - start) as u32)], |piece| newline = memrchr(b'\n', piece.bytes))?;
            match newline {
                Some(at) => return Ok(start + at as u64 + 1),
                None => end = start,
            }
        }
        Ok(end)
    }

    /// Bytes as they are on disk, packed or not.
    pub fn stored(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.open().and_then(|file| files::read_exact_at(&file, &mut bytes, range.start)).doing("read", &self.path)?;
        Ok(bytes)
    }

    /// Passes on the lines that start within `range`, many at a time.
    pub fn blocks<E: From<Error>>(
        &self,
        range: Range<u64>,
        mut visit: impl FnMut(u64, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        if range.is_empty() {
            return Ok(());
        }
        // One byte back shows whether a line starts just at the range's start.
        let (mut offset, mut is_mid_line) = (range.start.saturating_sub(1), range.start > 0);
        let mut source = self.source().and_then(|source| source.at(offset)).doing("read", &self.path)?;
        let mut buffer = vec![0; (range.end - offset).saturating_add(512).min(BLOCK_BYTES as u64) as usize];
        let mut filled = 0;
        while offset < range.end {
            let read = source.read(&mut buffer[filled..]).doing("read", &self.path)?;
            filled += read;
            let bytes = &buffer[..filled];
            if offset == 0 && matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
                Err::<(), _>(io::Error::other("it is UTF-16; save it as UTF-8")).doing("read", &self.path)?;
            }
            let used = if is_mid_line {
                let newline = memchr(b'\n', bytes);
                is_mid_line = newline.is_none();
                newline.map_or(filled, |at| at + 1)
            } else if read > 0 && filled >= LONGEST_LINE && memchr(b'\n', bytes).is_none() {
                visit(offset, &bytes[..1])?;
                is_mid_line = true;
                filled
            } else {
                let last_start = usize::try_from(range.end - offset - 1).unwrap_or(usize::MAX).min(filled);
                let last_end = memchr(b'\n', &bytes[last_start..]).map(|at| last_start + at);
                let end = last_end.or_else(|| memrchr(b'\n', bytes).filter(|_| read > 0));
                let used = end.map_or(if read == 0 { filled } else { 0 }, |at| at + 1);
                visit(offset, &bytes[..used])?;
                used
            };
            if filled == 0 {
                break;
            }
            buffer.copy_within(used..filled, 0);
            (offset, filled) = (offset + used as u64, filled - used);
            if filled == buffer.len() {
                buffer.resize((filled * 2).min(LONGEST_LINE), 0);
            }
        }
        Ok(())
    }

    pub fn lines<E: From<Error>>(
        &self,
        range: Range<u64>,
        mut visit: impl FnMut(Line) -> Result<(), E>,
    ) -> Result<(), E> {
        self.blocks(range, |offset, block| Line::all(offset, block).try_for_each(&mut visit))
    }

    /// Passes on the lines at these offsets and of these lengths. The offsets must ascend.
    pub fn fetch(&self, places: impl IntoIterator<Item = (u64, u32)>, mut visit: impl FnMut(Line)) -> Result<()> {
        let mut places = places.into_iter().peekable();
        if places.peek().is_none() {
            return Ok(());
        }
        let (mut source, mut bytes) = (self.source().doing("read", &self.path)?, Vec::new());
        for (offset, len) in places {
            bytes.resize(len as usize, 0);
            source = source.at(offset).doing("read", &self.path)?;
            source.read_exact(&mut bytes).doing("read", &self.path)?;
            visit(Line { offset, bytes: &bytes });
        }
        Ok(())
    }

    /// `None` if a rotation got in the way.
    fn list(log: &Arc<Path>) -> io::Result<Option<Vec<Self>>> {
        let active = if_present(File::open(log))?;
        let mut parts: Vec<Self> = Vec::new();
        for path in names::rotated(log)? {
            let is_copy = parts.last().map_or(Ok(false), |plain| Self::is_packed_copy(&path, &plain.path));
            // One that has gone by now was gzipped, and is read from there.
            let is_other_kind = || path.metadata().is_ok_and(|found| !found.is_file());
            match (if_present(is_copy)?, if_present(Stamp::at(&path))?) {
                (Some(false), Some(stamp)) if !is_other_kind() => {
                    parts.push(Self { log: log.clone(), path, stamp, held: None });
                }
                (Some(_), Some(_)) => {}
                _ if path.is_symlink() => {}
                _ => return Ok(None),
            }
        }
        let stamp = active.as_ref().map(Stamp::of).transpose()?;
        let now_active = if_present(Stamp::at(log))?.map(|stamp| stamp.inode);
        if let (Some(file), Some(stamp)) = (active, stamp) {
            parts.push(Self { log: log.clone(), path: log.to_path_buf(), stamp, held: Some(Arc::new(file)) });
        }
        Ok((stamp.map(|stamp| stamp.inode) == now_active).then_some(parts))
    }

    fn open(&self) -> io::Result<Arc<File>> {
        self.held.clone().map_or_else(|| File::open(&self.path).map(Arc::new), Ok)
    }

    fn source(&self) -> io::Result<Source> {
        match if_present(self.open())? {
            Some(file) => Ok(Source::new(file, self.stamp.len, self.is_gzipped())),
            // It was gzipped after we listed it.
            None => Ok(Source::new(File::open(self.path.with_added_extension("gz"))?.into(), u64::MAX, true)),
        }
    }
}

/// The first unpacked bytes of a file, as far as they can be read.
fn head(path: &Path) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    let _ = Source::new(File::open(path)?.into(), u64::MAX, names::is_gzipped(path))
        .take(HEAD_BYTES)
        .read_to_end(&mut head);
    Ok(head)
}
