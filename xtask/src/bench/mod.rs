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

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::Selection;
use crate::workspace::{self, Workspace, caught, shared};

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

/// New for each run, so that nothing can be tuned to the inputs. `BENCH_SEED` repeats an earlier run's.
static SEED: LazyLock<u32> = LazyLock::new(|| {
    let given = std::env::var("BENCH_SEED").ok().and_then(|seed| seed.parse().ok());
    given.unwrap_or_else(|| u32::from_le_bytes(sealtrail_protocol::random()))
});

pub fn run(selection: &Selection) -> Result<()> {
    let workspace = selection.workspace()?;
    let mut failed = Vec::new();
    println!("BENCH_SEED={}", *SEED);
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

/// Writes three servers' TRAIL logs, and `probes.json` with queries that match.
fn generate_logs(folder: &Path, entries: usize) -> Result<()> {
    let mut generator = Command::new("python3");
    workspace::run(
        generator.arg(shared("tools/make_trail.py")?).arg(folder).args([entries.to_string(), SEED.to_string()]),
    )
}

/// Source code of about this many bytes.
fn generate_code(bytes: usize) -> String {
    const NAMES: [&str; 8] = ["total", "price", "count", "items.len()", "order.id", "\"sent\"", "rate_of(day)", "0.5"];
    let line = |number: usize| {
        let dice = sealtrail_evidence::Hash::of_parts(&[&SEED.to_le_bytes(), &number.to_le_bytes()]).0;
        let [one, other] = [0, 1].map(|die| NAMES[usize::from(dice[die]) % NAMES.len()]);
        format!("{}let value_{} = {one} * {other};\n", "    ".repeat(usize::from(dice[2] % 3)), dice[3])
    };
    (0..)
        .map(line)
        .scan(0, |size, line| (std::mem::replace(size, *size + line.len()) < bytes).then_some(line))
        .collect()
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
