//! Times the release binary beside its peers, in the same run.

mod capture;
mod evidence;
mod gateway;
mod hooks;
mod policy;
mod sdk;
mod signer;
mod story;
mod trail;
mod viewer;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::Selection;
use crate::workspace::{Workspace, caught};

pub struct Bench {
    /// `area/what`
    pub name: &'static str,
    pub run: fn(&Workspace) -> Result<()>,
}

const AREAS: &[&[Bench]] = &[
    capture::BENCHES,
    trail::BENCHES,
    signer::BENCHES,
    policy::BENCHES,
    hooks::BENCHES,
    evidence::BENCHES,
    story::BENCHES,
    sdk::BENCHES,
    gateway::BENCHES,
    viewer::BENCHES,
];

pub fn run(selection: &Selection) -> Result<()> {
    let workspace = selection.workspace()?;
    let mut failed = Vec::new();
    for bench in AREAS.iter().copied().flatten().filter(|bench| selection.includes(bench.name)) {
        println!("\n{}", bench.name);
        if let Err(error) = caught(|| (bench.run)(&workspace)) {
            println!("  FAILED: {error:#}");
            failed.push(bench.name);
        }
    }
    ensure!(failed.is_empty(), "these did not finish: {failed:?}");
    Ok(())
}

/// Sorted timings of one operation.
pub struct Timings(Vec<Duration>);

impl Timings {
    pub fn new(mut samples: Vec<Duration>) -> Self {
        samples.sort();
        Self(samples)
    }

    pub fn of(repeats: usize, mut operation: impl FnMut() -> Result<()>) -> Result<Self> {
        let time_once = |_| {
            let started = Instant::now();
            operation().map(|()| started.elapsed())
        };
        (0..repeats).map(time_once).collect::<Result<_>>().map(Self::new)
    }

    pub fn median(&self) -> Duration {
        self.percentile(50)
    }

    pub fn percentile(&self, percent: usize) -> Duration {
        self.0[(self.0.len() - 1) * percent / 100]
    }
}

/// Prints one figure that has no peer.
pub fn figure(measure: &str, value: impl std::fmt::Display) {
    println!("  {measure:<52} {value}");
}

/// Prints our time beside a peer's, and how many times faster we are.
pub fn versus(measure: &str, ours: Duration, peer: &str, theirs: Duration) {
    figure(measure, format_args!("{ours:.2?}, {peer} {theirs:.2?}: {:.1}x", theirs.div_duration_f64(ours)));
}
