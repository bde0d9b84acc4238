//! Benchmarks: signer.

use super::Bench;

pub const BENCHES: &[Bench] = &[];
