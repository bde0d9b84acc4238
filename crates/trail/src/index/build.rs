//! Turns a stretch of a file into segments.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;

use bytemuck::cast_slice;
use foldhash::HashMap;
use sealtrail_platform::Stamp;
use sealtrail_platform::files::open_private;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::manifest::Piece;
use super::segment::{self, END_OF_TEXT, bucket_of, content_hash, key_hash};
use crate::error::Doing;
use crate::line::{Fields, Shape};
use crate::logs::{Line, Part};
use crate::read::filter::ids_of;
use crate::time::Nanos;
use crate::{Cost, Result};

/// These bound the memory of a build, whatever the lines are like.
pub const SEGMENT_BYTES: u64 = if cfg!(test) { 4 << 10 } else { 72 << 20 };
const MOST_ROWS: usize = 1 << 18;
const MOST_SHAPE_BYTES: usize = 2 << 20;
/// A bucket is about half a page, so a lookup touches one or two.
const KEYS_PER_BUCKET: usize = 256;

pub fn build(part: &Part, range: Range<u64>, folder: &Path) -> Result<Vec<Piece>> {
    let (mut pieces, mut builder) = (Vec::new(), Builder { start: range.start, ..Builder::default() });
    part.lines(range.clone(), |line| -> Result<()> {
        if builder.is_full(line.offset) {
            let full = std::mem::replace(&mut builder, Builder { start: line.offset, ..Builder::default() });
            pieces.push(full.write(line.offset, folder).doing("write in", folder)?);
        }
        builder.add(line);
        Ok(())
    })?;
    pieces.push(builder.write(range.end, folder).doing("write in", folder)?);
    Ok(pieces)
}

/// Adds a line to the digest of a segment's lines.
pub fn digest(digest: u64, line: Line) -> u64 {
    xxh3_64_with_seed(line.bytes, digest ^ line.offset)
}

#[derive(Default)]
struct Builder {
    start: u64,
    digest: u64,
    strays: u64,
    rows: Vec<Row>,
    /// By offset, as rows are not yet in their order.
    costs: HashMap<u32, [i64; 4]>,
    shapes: HashMap<Vec<u8>, u32>,
    shape_texts: Vec<u8>,
}

struct Row {
    time: Nanos,
    place: [u32; 2],
    shape: u32,
    content: u128,
    keys: [u32; 4],
    has_key: [bool; 4],
}

impl Builder {
    fn is_full(&self, offset: u64) -> bool {
        offset - self.start > SEGMENT_BYTES || self.rows.len() == MOST_ROWS || self.shape_texts.len() > MOST_SHAPE_BYTES
    }

    fn add(&mut self, line: Line) {
        self.digest = digest(self.digest, line);
        let Ok(fields) = &Fields::parse(line.bytes) else {
            self.strays += u64::from(!line.is_blank());
            return;
        };
        let (figures, ids, offset) = (fields.figures(), ids_of(fields), (line.offset - self.start) as u32);
        if figures.cost != Cost::default() {
            self.costs.insert(offset, figures.cost.pack());
        }
        let row = Row {
            time: fields.time(),
            place: [offset, line.bytes.len() as u32],
            shape: self.number(fields.shape(&figures.platform)),
            content: content_hash(&fields.content_id),
            keys: std::array::from_fn(|field| key_hash(field, &ids[field])),
            has_key: ids.each_ref().map(|id| !id.is_empty()),
        };
        self.rows.push(row);
    }

    fn number(&mut self, Shape { action, requester, server, prefix, tags, platform }: Shape) -> u32 {
        let start = self.shape_texts.len();
        for text in [action, requester, server, prefix, tags, platform] {
            self.shape_texts.extend_from_slice(text.as_bytes());
            self.shape_texts.push(END_OF_TEXT);
        }
        if let Some(&known) = self.shapes.get(&self.shape_texts[start..]) {
            self.shape_texts.truncate(start);
            return known;
        }
        let number = self.shapes.len() as u32;
        self.shapes.insert(self.shape_texts[start..].to_vec(), number);
        number
    }

    fn write(mut self, end: u64, folder: &Path) -> io::Result<Piece> {
        self.rows.sort_unstable_by_key(|row| (row.time, row.place));
        let (content_hashes, contents) = self.contents();
        let (keys, buckets) = self.keys();
        let places: Vec<_> = self.rows.iter().map(|row| row.place).collect();
        let times: Vec<_> = self.rows.iter().map(|row| row.time).collect();
        let shapes: Vec<_> = self.rows.iter().map(|row| row.shape).collect();
        let cost_of =
            |(row, place): (usize, &[u32; 2])| self.costs.get(&place[0]).map(|&[a, b, c, d]| [row as i64, a, b, c, d]);
        let costs: Vec<_> = places.iter().enumerate().filter_map(cost_of).collect();

        let name = format!("{}.segment", uuid::Uuid::now_v7().simple());
        let path = folder.join(&name);
        let mut file = open_private(File::options().write(true).create_new(true), &path)?;
        let columns = segment::write(
            &mut file,
            [
                cast_slice(&buckets),
                cast_slice(&keys),
                cast_slice(&places),
                cast_slice(&times),
                cast_slice(&shapes),
                cast_slice(&contents),
                cast_slice(&content_hashes),
                cast_slice(&costs),
                &self.shape_texts,
            ],
        )?;
        // Or a power cut could leave a manifest that names a file of zeros.
        file.sync_data()?;
        // Windows settles a file's times when it is closed.
        drop(file);
        Ok(Piece {
            name,
            stamp: Stamp::at(&path)?,
            range: self.start..end,
            rows: times.len() as u64,
            times: (times.first().copied().unwrap_or_default(), times.last().copied().unwrap_or_default()),
            strays: self.strays,
            digest: self.digest,
            columns,
        })
    }

    fn contents(&self) -> (Vec<u128>, Vec<u32>) {
        let mut order: Vec<u32> = (0..self.rows.len() as u32).collect();
        order.sort_by_cached_key(|row| self.rows[*row as usize].content);
        let (mut hashes, mut contents) = (Vec::new(), vec![0; self.rows.len()]);
        for row in order {
            let hash = self.rows[row as usize].content;
            if hashes.last() != Some(&hash) {
                hashes.push(hash);
            }
            contents[row as usize] = hashes.len() as u32 - 1;
        }
        (hashes, contents)
    }

    fn keys(&self) -> (Vec<u64>, Vec<u32>) {
        let mut keys = Vec::with_capacity(self.rows.len() * 4);
        for (number, row) in self.rows.iter().enumerate() {
            let hashes = row.keys.iter().zip(row.has_key).filter(|(_, has_key)| *has_key);
            keys.extend(hashes.map(|(hash, _)| u64::from(*hash) << 32 | number as u64));
        }
        keys.sort_unstable();
        let count = keys.len() / KEYS_PER_BUCKET + 1;
        let start_of = |bucket| keys.partition_point(|key| bucket_of((key >> 32) as u32, count) < bucket) as u32;
        let buckets = (0..=count).map(start_of).collect();
        (keys, buckets)
    }
}
