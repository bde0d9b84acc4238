//! Benchmarks: story.

use super::Bench;

pub const BENCHES: &[Bench] = &[];
