//! Benchmarks: evidence.

use super::Bench;

pub const BENCHES: &[Bench] = &[];
