//! What a load balancer and Prometheus ask: whether to send calls here, and how they have gone.

use std::fmt::Write;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::Signer;
use crate::notify::mention;

/// How long a stopping signer still serves, so that a load balancer can notice and send calls elsewhere.
const DRAIN: Duration = Duration::from_secs(5);
/// A signer that nobody has asked for this long is behind no load balancer.
const PROBES_COME_WITHIN: Duration = Duration::from_secs(60);
const BUCKET_MICROSECONDS: [u64; 9] = [250, 500, 1_000, 2_500, 5_000, 10_000, 50_000, 250_000, 1_000_000];

#[derive(Default)]
pub struct Monitor {
    /// The last one is for what is slower than every bound.
    buckets: [AtomicU64; BUCKET_MICROSECONDS.len() + 1],
    microseconds: AtomicU64,
    refusals: AtomicU64,
    is_draining: AtomicBool,
    probed: Mutex<Option<Instant>>,
}

impl Monitor {
    pub fn count(&self, took: Duration, was_refused: bool) {
        let took = took.as_micros() as u64;
        self.buckets[BUCKET_MICROSECONDS.partition_point(|bound| *bound < took)].fetch_add(1, Relaxed);
        self.microseconds.fetch_add(took, Relaxed);
        self.refusals.fetch_add(was_refused.into(), Relaxed);
    }

    pub fn drain(&self) {
        self.is_draining.store(true, Relaxed);
        let probed = *self.probed.lock();
        if probed.is_some_and(|probed| probed.elapsed() < PROBES_COME_WITHIN) {
            mention("draining before the stop");
            std::thread::sleep(DRAIN);
        }
    }
}

/// Anyone may ask, so this says no more than the kind of trouble.
pub fn readiness(signer: &Signer) -> Result<(), &'static str> {
    *signer.monitor.probed.lock() = Some(Instant::now());
    match (signer.monitor.is_draining.load(Relaxed), signer.log.last_error()) {
        (true, _) => Err("draining"),
        (_, Some(_)) => Err("the store is failing"),
        _ => Ok(()),
    }
}

/// In Prometheus's text format.
pub fn metrics(signer: &Signer) -> String {
    let Signer { monitor, log, .. } = signer;
    let mut text = String::new();
    let mut describe = |name: &str, kind: &str, help: &str, samples: &[(String, f64)]| {
        let _ = writeln!(text, "# HELP sealtrail_{name} {help}\n# TYPE sealtrail_{name} {kind}");
        text.extend(samples.iter().map(|(suffix, value)| format!("sealtrail_{name}{suffix} {value}\n")));
    };
    let seconds = |microseconds: u64| microseconds as f64 / 1e6;
    let bounds = BUCKET_MICROSECONDS.map(|bound| seconds(bound).to_string()).into_iter().chain(["+Inf".to_owned()]);
    let (mut histogram, mut count) = (Vec::new(), 0.0);
    for (bound, bucket) in bounds.zip(&monitor.buckets) {
        count += bucket.load(Relaxed) as f64;
        histogram.push((format!("_bucket{{le=\"{bound}\"}}"), count));
    }
    histogram.extend([("_sum".to_owned(), seconds(monitor.microseconds.load(Relaxed))), ("_count".to_owned(), count)]);
    describe("request_seconds", "histogram", "Time to answer a request, waits for approvals included.", &histogram);
    for (name, kind, help, value) in [
        ("refusals_total", "counter", "Requests that got an error.", monitor.refusals.load(Relaxed)),
        ("commits_total", "counter", "Transactions that wrote to the store.", log.commits.load(Relaxed)),
        ("failed_turns_total", "counter", "Transactions that failed.", log.failed_turns.load(Relaxed)),
        ("store_up", "gauge", "Whether the last transaction succeeded.", log.last_error().is_none().into()),
    ] {
        describe(name, kind, help, &[(String::new(), value as f64)]);
    }
    text
}
