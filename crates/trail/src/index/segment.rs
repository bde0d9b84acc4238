//! A segment: the index of one stretch of one file, as columns that are mapped into memory and never change.

use std::fs::File;
use std::io::{self, Write};
use std::ops::{Range, RangeInclusive};

use bytemuck::Pod;
use foldhash::HashSet;
use memmap2::Mmap;
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

use super::manifest::Piece;
use crate::read::filter::Key;
use crate::time::Nanos;

/// The columns, in the file's order. Rows are sorted by time, then by offset.
#[derive(Clone, Copy)]
pub enum Column {
    /// `u32`: where each bucket of `Keys` starts, and where the last ends.
    Buckets,
    /// `u64`, sorted: an id's hash above the row that has it.
    Keys,
    /// `[u32; 2]`: a row's offset from the segment's start, and its length.
    Places,
    /// `i64`: a row's time.
    Times,
    /// `u32`: a row's place in `ShapeTexts`.
    Shapes,
    /// `u32`: a row's place in `ContentHashes`.
    Contents,
    /// `u128`, sorted and distinct.
    ContentHashes,
    /// `[i64; 5]`: a row that has a cost, and the cost.
    Costs,
    /// Six strings for each shape, each followed by [`END_OF_TEXT`].
    ShapeTexts,
}

pub const COLUMNS: usize = Column::ShapeTexts as usize + 1;
/// No UTF-8 has this byte.
pub const END_OF_TEXT: u8 = 0xff;
const ALIGNMENT: usize = 16;

pub struct Segment {
    pub piece: Piece,
    bytes: Mmap,
}

pub fn content_hash(content_id: &str) -> u128 {
    xxh3_128(content_id.as_bytes())
}

pub fn key_hash(field: usize, id: &str) -> u32 {
    xxh3_64_with_seed(id.as_bytes(), field as u64) as u32
}

pub fn bucket_of(hash: u32, buckets: usize) -> usize {
    ((u64::from(hash) * buckets as u64) >> 32) as usize
}

/// Writes the columns, and returns where each lies.
pub fn write(file: &mut File, columns: [&[u8]; COLUMNS]) -> io::Result<[(usize, usize); COLUMNS]> {
    let (mut places, mut start) = ([(0, 0); COLUMNS], 0);
    for (place, column) in places.iter_mut().zip(columns) {
        let padded = column.len().next_multiple_of(ALIGNMENT);
        file.write_all(column)?;
        file.write_all(&[0; ALIGNMENT][..padded - column.len()])?;
        *place = (start, start + column.len());
        start += padded;
    }
    Ok(places)
}

impl Segment {
    pub fn map(file: &File, piece: Piece) -> io::Result<Self> {
        #[expect(unsafe_code, reason = "a segment is ours, and is never written again once a manifest names it")]
        let bytes = unsafe { Mmap::map(file) }?;
        Ok(Self { piece, bytes })
    }

    /// The lines that start within these offsets are indexed.
    pub fn range(&self) -> Range<u64> {
        self.piece.range.clone()
    }

    pub fn content_hashes(&self) -> &[u128] {
        self.column(Column::ContentHashes)
    }

    pub fn rows_within(&self, times: &RangeInclusive<Nanos>) -> Range<usize> {
        let (first, last) = self.piece.times;
        if last < *times.start() || first > *times.end() {
            return 0..0;
        }
        let column: &[Nanos] = self.column(Column::Times);
        let start = if first >= *times.start() { 0 } else { column.partition_point(|time| time < times.start()) };
        let end = if last <= *times.end() { column.len() } else { column.partition_point(|time| time <= times.end()) };
        start..end.max(start)
    }

    /// The offsets and lengths of the lines that have one of these ids, and of a rare few that only share its hash.
    pub fn places<'a>(&'a self, keys: &'a HashSet<Key>) -> impl Iterator<Item = (u64, u32)> + 'a {
        let (buckets, table): (&[u32], &[u64]) = (self.column(Column::Buckets), self.column(Column::Keys));
        keys.iter().flat_map(move |(field, id)| {
            let hash = key_hash(*field, id);
            let bucket = bucket_of(hash, buckets.len() - 1);
            let bucket = &table[buckets[bucket] as usize..buckets[bucket + 1] as usize];
            let start = bucket.partition_point(|key| key >> 32 < u64::from(hash));
            let found = bucket[start..].iter().take_while(move |key| *key >> 32 == u64::from(hash));
            found.map(|key| self.place(*key as u32 as usize))
        })
    }

    pub(super) fn place(&self, row: usize) -> (u64, u32) {
        let [offset, len] = self.column::<[u32; 2]>(Column::Places)[row];
        (self.piece.range.start + u64::from(offset), len)
    }

    pub(super) fn column<T: Pod>(&self, column: Column) -> &[T] {
        let (start, end) = self.piece.columns[column as usize];
        bytemuck::cast_slice(&self.bytes[start..end])
    }
}
