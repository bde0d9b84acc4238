//! Benchmarks: capture.

use super::Bench;

pub const BENCHES: &[Bench] = &[];
