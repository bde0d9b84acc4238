//! Counts distinct content ids by their 128-bit hashes, one cache-sized shard at a time.

use foldhash::HashSet;

use crate::{Result, parallel};

const SHARDS: usize = 256;
/// A shard's repeats are only worth removing once all shards together take some tens of megabytes.
const SHARD_GROWTH: usize = 2048;

/// The ids that one thread has met.
#[derive(Default)]
pub struct Distinct<'a> {
    scanned: Vec<Vec<u128>>,
    /// A segment's sorted hashes, and which of them count. `None` is all.
    indexed: Vec<(&'a [u128], Option<Vec<bool>>)>,
}

impl<'a> Distinct<'a> {
    pub fn add(&mut self, hash: u128) {
        self.scanned.resize(SHARDS, Vec::new());
        let shard = &mut self.scanned[shard_of(hash)];
        if shard.len() == shard.capacity() && shard.len() >= SHARD_GROWTH * 2 {
            shard.sort();
            shard.dedup();
            shard.reserve_exact(SHARD_GROWTH.max(shard.len() / 8));
        }
        shard.push(hash);
    }

    pub fn add_sorted(&mut self, hashes: &'a [u128], counted: Option<Vec<bool>>) {
        self.indexed.push((hashes, counted));
    }

    pub fn count(all: &[Self], entries: u64) -> Result<u64> {
        let shards: Vec<_> = (0..SHARDS).collect();
        let counts =
            parallel::fold(&shards, entries > 50_000, <(u64, HashSet<u128>)>::default, |(count, set), shard| {
                set.clear();
                all.iter().for_each(|distinct| distinct.pour(*shard, set));
                *count += set.len() as u64;
                Ok(())
            })?;
        Ok(counts.iter().map(|(count, _)| count).sum())
    }

    fn pour(&self, shard: usize, set: &mut HashSet<u128>) {
        set.extend(self.scanned.get(shard).into_iter().flatten());
        for (hashes, counted) in &self.indexed {
            let [start, end] = [shard, shard + 1].map(|edge| hashes.partition_point(|hash| shard_of(*hash) < edge));
            match counted {
                Some(counted) => set.extend((start..end).filter(|at| counted[*at]).map(|at| hashes[at])),
                None => set.extend(&hashes[start..end]),
            }
        }
    }
}

fn shard_of(hash: u128) -> usize {
    (hash >> 120) as usize
}
