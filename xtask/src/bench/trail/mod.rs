//! Benchmarks: trail.

use super::Bench;

pub const BENCHES: &[Bench] = &[];
