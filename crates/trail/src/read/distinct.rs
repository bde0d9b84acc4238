//! Counts distinct content ids by their 128-bit hashes, one cache-sized shard at a time.

use std::fs::File;
use std::io::{self, Write};

use foldhash::HashSet;
use sealtrail_platform::files::read_exact_at;

use crate::error::Doing;
use crate::{Result, parallel};

const SHARDS: usize = 256;
/// Each time a thread holds this many hashes, they go to a temporary file.
const MOST_HELD: usize = if cfg!(test) { 50 } else { 1 << 20 };

/// The ids that one thread has met.
#[derive(Default)]
pub struct Distinct<'a> {
    /// By shard.
    held: Vec<Vec<u128>>,
    added: usize,
    spilled: Vec<Spill>,
    /// A segment's sorted hashes, and which of them count. `None` is all.
    indexed: Vec<(&'a [u128], Option<Vec<bool>>)>,
}

struct Spill {
    file: File,
    /// How many hashes come before each shard, and how many it has.
    shards: Vec<(usize, usize)>,
}

impl<'a> Distinct<'a> {
    pub fn add(&mut self, hash: u128) {
        self.held.resize(SHARDS, Vec::new());
        let shard = &mut self.held[shard_of(hash)];
        // The steps of one piece of content follow each other closely.
        if shard.last() == Some(&hash) {
            return;
        }
        shard.push(hash);
        self.added += 1;
        // With no room for a file, they stay in memory.
        if self.added.is_multiple_of(MOST_HELD)
            && let Ok(spill) = Spill::new(&self.held)
        {
            self.spilled.push(spill);
            self.held.iter_mut().for_each(Vec::clear);
        }
    }

    pub fn add_sorted(&mut self, hashes: &'a [u128], counted: Option<Vec<bool>>) {
        self.indexed.push((hashes, counted));
    }

    pub fn count(all: &[Self], entries: u64) -> Result<u64> {
        let shards: Vec<_> = (0..SHARDS).collect();
        let count_shard = |(count, set): &mut (u64, HashSet<u128>), shard: &usize| {
            set.clear();
            let poured = all.iter().try_for_each(|distinct| distinct.pour(*shard, set));
            *count += set.len() as u64;
            poured.or_else(|error| Err(error).doing("read a file in", &std::env::temp_dir()))
        };
        let counts = parallel::fold(&shards, entries > 50_000, Default::default, count_shard)?;
        Ok(counts.iter().map(|(count, _)| count).sum())
    }

    fn pour(&self, shard: usize, set: &mut HashSet<u128>) -> io::Result<()> {
        set.extend(self.held.get(shard).into_iter().flatten());
        for (hashes, counted) in &self.indexed {
            let [start, end] = [shard, shard + 1].map(|edge| hashes.partition_point(|hash| shard_of(*hash) < edge));
            match counted {
                Some(counted) => set.extend((start..end).filter(|at| counted[*at]).map(|at| hashes[at])),
                None => set.extend(&hashes[start..end]),
            }
        }
        self.spilled.iter().try_for_each(|spill| spill.shard(shard).map(|hashes| set.extend(hashes)))
    }
}

impl Spill {
    fn new(held: &[Vec<u128>]) -> io::Result<Self> {
        let (mut file, mut shards, mut before) = (tempfile::tempfile()?, Vec::new(), 0);
        for hashes in held {
            file.write_all(bytemuck::cast_slice(hashes))?;
            shards.push((before, hashes.len()));
            before += hashes.len();
        }
        Ok(Self { file, shards })
    }

    fn shard(&self, shard: usize) -> io::Result<Vec<u128>> {
        let (before, count) = self.shards[shard];
        let mut hashes = vec![0; count];
        read_exact_at(&self.file, bytemuck::cast_slice_mut(&mut hashes), (before * size_of::<u128>()) as u64)?;
        Ok(hashes)
    }
}

fn shard_of(hash: u128) -> usize {
    (hash >> 120) as usize
}
