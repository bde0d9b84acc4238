//! Reads what is new since last time, across rotations and gzipping.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::line::Fields;
use crate::logs::Part;
use crate::{Entry, Error, Result};

/// The offset of a file that was read to its end and cannot grow.
const FINISHED: u64 = u64::MAX;
const BATCH_BYTES: usize = 1 << 20;

/// How far each file has been read. The default is the beginning. It can be stored and used again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    /// A file is known by its log and its first entry, which renaming and gzipping leave alone.
    offsets: BTreeMap<String, u64>,
}

impl Cursor {
    pub(super) fn at_end(parts: &[Part]) -> Result<Self> {
        let mut cursor = Self::default();
        for part in parts {
            if let Some(name) = name_of(part)? {
                cursor.offsets.insert(name, end_of_entries(part)?);
            }
        }
        Ok(cursor)
    }

    pub(super) fn advance<E: From<Error>>(
        &mut self,
        parts: &[Part],
        batch: usize,
        mut visit: impl FnMut(Vec<Entry>, &Self) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut entries, mut bytes, mut has_moved) = (Vec::new(), 0, false);
        for part in parts {
            let Some((name, unread)) = self.unread(part)? else { continue };
            part.lines(unread.clone(), |line| {
                entries.extend(Entry::parse(line.bytes, part.log.clone()));
                bytes += line.bytes.len();
                if entries.len() < batch && bytes < BATCH_BYTES {
                    return Ok(());
                }
                bytes = 0;
                self.offsets.insert(name.clone(), (line.offset + line.bytes.len() as u64 + 1).min(unread.end));
                visit(std::mem::take(&mut entries), self)
            })?;
            self.offsets.insert(name, unread.end);
            has_moved = true;
        }
        if has_moved { visit(entries, self) } else { Ok(()) }
    }

    /// The file's name here and its unread lines, unless it is as we left it.
    fn unread(&self, part: &Part) -> Result<Option<(String, Range<u64>)>> {
        let Some(name) = name_of(part)? else { return Ok(None) };
        let (start, end) = (self.offsets.get(&name).copied().unwrap_or_default(), end_of_entries(part)?);
        // A shorter file was cut, and what it still holds has been read.
        Ok((start != end && start != FINISHED).then_some((name, start.min(end)..end)))
    }
}

/// `None` until the file has an entry.
fn name_of(part: &Part) -> Result<Option<String>> {
    let mut name = None;
    // The first line is nearly always one.
    for range in [0..1, 1..part.end()] {
        part.lines(range, |line| -> Result<()> {
            if let (None, Ok(fields)) = (&name, Fields::parse(line.bytes)) {
                let mut hash = Xxh3::new();
                hash.update(part.log.as_os_str().as_encoded_bytes());
                hash.update(fields.line.as_bytes());
                name = Some(format!("{:032x}", hash.digest128()));
            }
            Ok(())
        })?;
        if name.is_some() {
            break;
        }
    }
    Ok(name)
}

/// A last line with no newline is read once it is a whole entry.
fn end_of_entries(part: &Part) -> Result<u64> {
    let mut end = part.end_of_whole_lines()?;
    part.lines(end..part.end(), |line| -> Result<()> {
        if Fields::parse(line.bytes).is_ok() {
            end = part.end();
        }
        Ok(())
    })?;
    Ok(end)
}
