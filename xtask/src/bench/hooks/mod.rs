//! Benchmarks: hooks.

use super::Bench;

pub const BENCHES: &[Bench] = &[];
