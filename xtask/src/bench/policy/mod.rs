//! Benchmarks: policy.

use super::Bench;

pub const BENCHES: &[Bench] = &[];
