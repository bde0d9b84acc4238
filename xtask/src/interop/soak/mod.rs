//! Twenty minutes of mixed load. One proxy is killed throughout, and the signer in the first half.

mod lanes;

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use rustix::process::Signal;
use sealtrail_protocol::random;
use sealtrail_sandbox::Sandbox;

use self::lanes::Lane;
use super::Check;
use crate::bench::Timings;
use crate::memory::mebibytes;
use crate::workspace::{Workspace, signal};

pub const CHECKS: &[Check] = &[Check { name: "soak", long: true, run: check }];

const WINDOWS: usize = 10;
/// The first in which the signer has run undisturbed.
const SETTLED: usize = WINDOWS / 2 + 1;
const PAUSE: Duration = Duration::from_millis(40);

/// Of one process, at the end of a window.
struct Held {
    mebibytes: f64,
    descriptors: usize,
}

struct Window {
    latency: Duration,
    failures: usize,
    held: Option<Held>,
}

fn check(workspace: &Workspace) -> Result<()> {
    let minutes = std::env::var("SOAK_MINUTES").map_or(Ok(20), |minutes| minutes.parse())?;
    let (sandbox, length) = (workspace.sandbox(), Duration::from_mins(minutes) / WINDOWS as u32);
    // Small, so that pruning is under way, and killed proxies' runs are being closed, long before the end.
    sandbox.write("sealtrail/config.toml", "[signer]\ncontent.max_total_bytes = 1000000\nclose_idle_runs_after = '1m'");
    let (lanes, is_over) = (lanes::all(&sandbox)?, AtomicBool::new(false));
    let started = Instant::now();
    let ends: [_; WINDOWS] = std::array::from_fn(|window| started + length * (window as u32 + 1));
    thread::scope(|scope| {
        let drivers: Vec<_> =
            lanes.into_iter().map(|lane| (lane.name, scope.spawn(|| drive(lane, &ends, &is_over)))).collect();
        let signer = watch_signer(&sandbox, &ends);
        is_over.store(true, Ordering::Relaxed);
        let signer = is_flat("signer", &signer?[SETTLED], &signer_held(&sandbox)?);
        let judged = drivers
            .into_iter()
            .map(|(name, driver)| judge(name, &driver.join().map_err(|_| anyhow!("{name} panicked"))?.context(name)?));
        judged.fold(signer, Result::and)
    })?;
    every_run_verifies(&sandbox)
}

fn drive(mut lane: Lane<'_>, ends: &[Instant], is_over: &AtomicBool) -> Result<Vec<Window>> {
    let window = |end: &Instant| {
        let (mut samples, mut failures) = (Vec::new(), 0);
        while Instant::now() < *end && !is_over.load(Ordering::Relaxed) {
            let started = Instant::now();
            match (lane.call)() {
                Ok(()) => samples.push(started.elapsed()),
                Err(_) => failures += 1,
            }
            thread::sleep(PAUSE);
        }
        ensure!(!samples.is_empty(), "no call succeeded in a whole window");
        Ok(Window { latency: Timings::new(samples).median(), failures, held: lane.pid.map(held).transpose()? })
    };
    ends.iter().map(window).collect()
}

fn watch_signer(sandbox: &Sandbox, ends: &[Instant]) -> Result<Vec<Held>> {
    let (mut samples, mut kills) = (Vec::new(), 0);
    for (window, end) in ends.iter().enumerate() {
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            thread::sleep(left.min(Duration::from_millis(u64::from(random::<1>()[0]) * 60)));
            if window < WINDOWS / 2 {
                kills += usize::from(signal(signer_pid(sandbox)?, Signal::KILL).is_ok());
            }
        }
        samples.push(signer_held(sandbox).unwrap_or(Held { mebibytes: 0.0, descriptors: 0 }));
    }
    println!("        the signer was killed {kills} times");
    Ok(samples)
}

fn judge(name: &str, windows: &[Window]) -> Result<()> {
    let (first, settled, last) = (&windows[0], &windows[SETTLED], &windows[WINDOWS - 1]);
    let failures = |windows: &[Window]| windows.iter().map(|window| window.failures).sum::<usize>();
    println!(
        "        {name}: median {:.2?}, then {:.2?}; {} calls failed",
        first.latency,
        last.latency,
        failures(windows)
    );
    if let Some((settled, last)) = settled.held.as_ref().zip(last.held.as_ref()) {
        is_flat(name, settled, last)?;
        ensure!(failures(&windows[SETTLED..]) == 0, "{name} failed while nothing was killed");
    }
    ensure!(last.latency < 2 * first.latency, "{name} has slowed down");
    Ok(())
}

fn is_flat(name: &str, settled: &Held, last: &Held) -> Result<()> {
    let [before, after] =
        [settled, last].map(|held| format!("{:.1} MiB and {} descriptors", held.mebibytes, held.descriptors));
    println!("        {name}: {before}, then {after}");
    ensure!(
        last.mebibytes < settled.mebibytes * 1.1 + 1.0 && last.descriptors < settled.descriptors + 8,
        "{name} has grown"
    );
    Ok(())
}

fn held(pid: u64) -> Result<Held> {
    Ok(Held {
        mebibytes: mebibytes(pid, "RssAnon")?,
        descriptors: std::fs::read_dir(format!("/proc/{pid}/fd"))?.count(),
    })
}

fn signer_held(sandbox: &Sandbox) -> Result<Held> {
    held(signer_pid(sandbox)?)
}

fn signer_pid(sandbox: &Sandbox) -> Result<u64> {
    sandbox.json(&["up"])["pid"].as_u64().context("no signer")
}

fn every_run_verifies(sandbox: &Sandbox) -> Result<()> {
    let store = sandbox.json(&["signer", "fsck"]);
    sandbox.json(&["trust", "-o", "trust.json"]);
    let listed = sandbox.json(&["runs", "--limit", "10000"]);
    let runs = listed["runs"].as_array().context("no runs")?;
    for run in runs {
        sandbox.json(&["export", run["run_id"].as_str().context("no id")?, "-o", "run.tkb"]);
        sandbox.json(&["verify", "run.tkb", "--trust", "trust.json"]);
    }
    println!("        {} records; {} runs verified", store["records"], runs.len());
    Ok(())
}
